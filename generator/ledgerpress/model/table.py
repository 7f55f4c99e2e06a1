"""Typed access to a table of settings, from TOML or JSON, with errors that name the key."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NoReturn, TypeVar, cast

from ledgerpress.errors import InputError
from ledgerpress.model.display import one_line

Choice = TypeVar("Choice", bound=str)


def suggestion(word: str, choices: Iterable[str]) -> str:
    # Only a mistake needs it, and `record` reads its settings through this module.
    import difflib

    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."


class Table:
    def __init__(self, values: dict[str, Any], source: str, prefix: str = "") -> None:
        self.values = values
        self._source = source
        self._prefix = prefix

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise InputError(one_line(f"{self._source}: '{self._prefix}{key}' {problem}"))

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                self.refuse(key, f"is not known. {suggestion(key, keys)}")

    def _typed(self, key: str, kinds: tuple[type, ...], wanted: str) -> Any:
        value = self.values.get(key)
        if value is not None and type(value) not in kinds:
            self.refuse(key, f"must be {wanted}.")
        return value

    def text(self, key: str) -> str | None:
        value: str | None = self._typed(key, (str,), "text in quotes")
        if value is not None and not value.strip():
            self.refuse(key, "is empty. Give it a value, or remove it.")
        return value

    def required_text(self, key: str) -> str:
        return self.text(key) or self.refuse(key, "is missing. Add it.")

    def choice(self, key: str, choices: Collection[Choice]) -> Choice:
        value = self.required_text(key)
        if value not in choices:
            self.refuse(key, f"cannot be '{value}'. {suggestion(value, choices)}")
        return cast(Choice, value)

    def texts(self, key: str) -> tuple[str, ...] | None:
        wanted = "text in quotes, or a list of such"
        value = self._typed(key, (str, list), wanted)
        if value is None:
            return None
        items = [value] if isinstance(value, str) else value
        if not items or not all(isinstance(item, str) and item for item in items):
            self.refuse(key, f"must be {wanted}.")
        return tuple(items)

    def distinct_texts(self, key: str) -> tuple[str, ...]:
        items = () if self.values.get(key) == [] else self.texts(key) or ()
        for item, times in Counter(items).items():
            if times > 1:
                self.refuse(key, f"has '{item}' twice. Keep one.")
        return items

    def text_pairs(self, key: str) -> tuple[tuple[str, str], ...]:
        wanted = 'a list of pairs of different names, such as [["before", "after"]]'
        pairs = self._typed(key, (list,), wanted) or []
        for pair in pairs:
            is_pair = isinstance(pair, list) and [type(name) for name in pair] == [str, str]
            if not is_pair or not all(pair) or pair[0] == pair[1]:
                self.refuse(key, f"must be {wanted}.")
        return tuple(dict.fromkeys(map(tuple, pairs)))

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, (bool,), "true or false, without quotes"))

    def number(self, key: str, *, whole: bool, most: float) -> float:
        wanted = f"a {'whole ' if whole else ''}number above 0 and at most {most:,}"
        value: float | None = self._typed(key, (int,) if whole else (int, float), f"{wanted}, without quotes")
        if value is None or not 0 < value <= most:
            self.refuse(key, f"must be {wanted}.")
        return value

    def table(self, key: str) -> "Table":
        values = self._typed(key, (dict,), f"a table, headed [{self._prefix}{key}]")
        return Table(values or {}, self._source, f"{self._prefix}{key}.")

    def tables(self, key: str) -> list["Table"]:
        wanted = f"a list of tables, each headed [[{self._prefix}{key}]]"
        items = self._typed(key, (list,), wanted) or []
        if not all(isinstance(item, dict) for item in items):
            self.refuse(key, f"must be {wanted}.")
        return [Table(item, self._source, f"{self._prefix}{key}[{n}].") for n, item in enumerate(items, 1)]
