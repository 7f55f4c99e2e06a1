"""JSON Pointers (RFC 6901): the address of every figure."""

import re
from typing import Any

_INDEX = re.compile("0|[1-9][0-9]{0,17}")


def child_pointer(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"


def tokens_of(pointer: str) -> list[str]:
    return [token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:]]


def resolve(document: Any, pointer: str) -> Any:
    """The value at `pointer`. Raises KeyError when there is none."""
    if pointer and not pointer.startswith("/"):
        raise KeyError(pointer)
    value = document
    for key in tokens_of(pointer):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and _INDEX.fullmatch(key) and int(key) < len(value):
            value = value[int(key)]
        else:
            raise KeyError(pointer)
    return value
