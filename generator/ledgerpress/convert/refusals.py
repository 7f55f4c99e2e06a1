"""Why files could not be converted, as one error that says each thing once."""

from collections.abc import Iterator

from ledgerpress.convert.account import counted
from ledgerpress.convert.inputs import InputFile
from ledgerpress.errors import InputError
from ledgerpress.leaks import redact_value

_NAMED = 10


class Refusals:
    def __init__(self) -> None:
        self._by_fault: dict[str, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_fault)

    def add(self, file: InputFile, message: str) -> None:
        named = message.replace(str(file.path), file.label) if file.is_stream else message
        self._by_fault.setdefault(message.replace(str(file.path), ""), []).append(named)

    def error(self) -> InputError:
        return InputError(redact_value("\n".join(self._lines()), keep_home_paths=True))

    def _lines(self) -> Iterator[str]:
        faults = list(self._by_fault.values())
        for first, *others in faults[:_NAMED]:
            yield first
            if others:
                yield f"The same holds for {counted(len(others), 'more file')}."
        if rest := sum(map(len, faults[_NAMED:])):
            yield f"And {counted(rest, 'more file')} cannot be read."
