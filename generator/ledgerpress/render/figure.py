"""What templates see of figures.json. Every value knows its address, so none is printed without it."""

from collections.abc import Iterator
from typing import Any

from ledgerpress.model.display import shown
from ledgerpress.model.pointer import child_pointer


class Figure:
    """`figure.rows` and `figure[name]` go down a level; a loop visits the children, each with its `key`."""

    __slots__ = ("_kind", "key", "pointer", "source", "value")

    def __init__(
        self, value: Any, pointer: str = "", key: str | int = "", kind: str = "", source: str | None = None
    ) -> None:
        """`source` is the file that `pointer` is into, from the site's root, unless that is figures.json."""
        self.source = source
        self.value = value
        self.pointer = pointer
        self.key = key
        self._kind = kind or str(key)

    def __getitem__(self, key: "str | int | Figure") -> "Figure":
        if isinstance(key, Figure):
            return self[key.value]
        kind = key if isinstance(key, str) else self._kind
        return Figure(self.value[key], child_pointer(self.pointer, key), key, kind, self.source)

    def __getattr__(self, key: str) -> "Figure":
        if isinstance(self.value, dict) and key in self.value:
            return self[key]
        raise AttributeError(key)

    def __iter__(self) -> Iterator["Figure"]:
        return map(self.__getitem__, self.value if isinstance(self.value, dict) else range(len(self.value)))

    def __contains__(self, key: object) -> bool:
        return (key.value if isinstance(key, Figure) else key) in self.value

    def __len__(self) -> int:
        return len(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        return bool(self.value == (other.value if isinstance(other, Figure) else other))

    def __str__(self) -> str:
        return shown(self._kind, self.value)
