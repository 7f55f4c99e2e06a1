PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed

.PHONY: site serve test test-fast test-windows lint bench clean

site: $(INSTALLED)-runtime
	$(BIN)/ledgerpress build

serve: $(INSTALLED)-runtime
	$(BIN)/ledgerpress serve

test: $(INSTALLED)-dev
	$(BIN)/python -m pytest -n auto $(PYTEST_ARGS)

test-fast: $(INSTALLED)-dev
	LEDGERPRESS_TEST_NO_SITES=1 $(BIN)/python -m pytest -n auto -q -rfE \
		-m "not (browser or workflow or packaging or kill or slow)" $(PYTEST_ARGS)

test-windows: $(INSTALLED)-dev
	tests/under_wine.sh $(PYTEST_ARGS)

lint: $(INSTALLED)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

bench: $(INSTALLED)-runtime
	$(BIN)/python benchmarks/run.py $(BENCH_ARGS)

clean:
	rm -rf .venv build dist benchmarks/work

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

$(INSTALLED)-runtime: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(INSTALLED)-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ $(INSTALLED)-runtime
