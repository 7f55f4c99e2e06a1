"""The templates that this process has compiled, or has asked a worker to compile. None is kept on disk."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from jinja2 import Environment
from jinja2.bccache import Bucket, BytecodeCache

Code = dict[str, bytes]


class _Compiled(BytecodeCache):
    """Jinja checks the source of each template, so one that is edited during a preview is compiled again."""

    def __init__(self) -> None:
        self.code: Code = {}
        self._awaited: deque[str] = deque()
        self._arriving: Iterator[Code] = iter(())

    @contextmanager
    def awaiting(self, names: Iterable[str], arriving: Iterator[Code]) -> Iterator[None]:
        """Within this block, the named templates are taken from `arriving`, which has them in that order."""
        self._awaited, self._arriving = deque(names), arriving
        try:
            yield
        finally:
            self._awaited.clear()

    def get_bucket(self, environment: Environment, name: str, filename: str | None, source: str) -> Bucket:
        # Jinja compiles in what `finalize` makes of a constant, so each has its own code.
        finalize = environment.finalize
        assert finalize is not None
        key = f"{finalize.__module__}.{finalize.__name__} {name} {filename}"
        while key not in self.code and name in self._awaited:
            self._awaited.popleft()
            self.code |= next(self._arriving)
        bucket = Bucket(environment, key, self.get_source_checksum(source))
        self.load_bytecode(bucket)
        return bucket

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self.code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.code[bucket.key] = bucket.bytecode_to_string()


COMPILED = _Compiled()
