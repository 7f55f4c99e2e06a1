"""The lines in which secrets were found, and the message that lists them without their values."""

from collections.abc import Callable, Iterable

from ledgerpress.leaks.text import Secret
from ledgerpress.model.display import counted

_LINES_LISTED = 20
_SECRETS_A_LINE = 3

NOT_PUBLISHED = ", so nothing is published"
REVOKE = "Revoke each secret first: one that was ever committed or pushed is still in git history."


class Sightings:
    def __init__(self) -> None:
        self.lines = 0
        self._listed: list[tuple[int, list[Secret]]] = []

    def add(self, line: int, secrets: Iterable[Secret]) -> None:
        distinct = list({secret.fingerprint: secret for secret in secrets}.values())
        if distinct:
            self.lines += 1
            if len(self._listed) < _LINES_LISTED:
                self._listed.append((line, distinct))

    def extend(self, later: "Sightings") -> None:
        self.lines += later.lines
        self._listed = (self._listed + later._listed)[:_LINES_LISTED]

    def listing(self, place: Callable[[int], str]) -> list[str]:
        """Returns a line of text for each secret. `place` turns a ledger's line number into FILE:LINE."""
        listing = []
        for line, secrets in self._listed:
            listing += [
                f'  {place(line)}: {secret.rule} (fingerprint "{secret.fingerprint}")'
                for secret in secrets[:_SECRETS_A_LINE]
            ]
            if len(secrets) > _SECRETS_A_LINE:
                listing.append(f"  {place(line)}: and {len(secrets) - _SECRETS_A_LINE:,} more")
        if self.lines > len(self._listed):
            listing.append(f"  and {counted(self.lines - len(self._listed), 'line')} more")
        return listing

    def refusal(self, place: Callable[[int], str], consequence: str, remedy: str, allow: str) -> str:
        return "\n".join(
            [
                f"{counted(self.lines, 'line holds', 'lines hold')} what looks like a secret{consequence}:",
                *self.listing(place),
                REVOKE,
                remedy,
                "For a false alarm, add its fingerprint to allowed_secrets = [...] in the settings.",
                f"If all are false alarms, '{allow}' adds them all.",
            ]
        )
