"""Tells a value that a machine made up from a placeholder, a name or a path that a person wrote."""

import re
from itertools import pairwise

_WORD = r"(?:[A-Z]?[a-z]{1,14}+|[A-Z]{1,14}+)"
_WORDS = rf"{_WORD}[0-9]{{0,3}}+(?:[_.-](?:{_WORD}[0-9]{{0,3}}+|[0-9]{{1,10}}+))*+\.?"


def is_placeholder(value: str) -> bool:
    """Returns whether a value is a vendor's documented example, or is masked with X's."""
    return "EXAMPLE" in value or value.lower().endswith("x" * 16)


def is_words(value: str) -> bool:
    """Returns whether a value is only words and short numbers, such as `test-token` or `fake_key_123`."""
    return bool(re.fullmatch(_WORDS, value))


def looks_random(value: str) -> bool:
    """Judges by how often the kind of character changes, and by how few of the letters are vowels.

    In random letters and digits, two neighbours in five differ in kind, and one letter in five is a vowel.
    In names such as `getAccessTokenFromEnv`, it is one neighbour in five and two letters in five.
    """
    if re.search(r"(?=[a-f]{0,23}+[0-9])[0-9a-f]{24}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-", value, re.IGNORECASE):
        return not value.startswith(("/", "./", "~/")) and len(set(value)) > 5
    if is_words(value) or re.search("Key|Token|Secret|Password", value):
        return False
    kinds = [_kind(character) for character in value]
    # A capital before a small letter is how any word starts, and a separator parts words.
    changes = sum(a != b and "-" not in (a, b) and (a, b) != ("A", "a") for a, b in pairwise(kinds))
    letters = [character for character in value.lower() if character.isalpha()]
    has_few_vowels = sum(letter in "aeiou" for letter in letters) < 0.28 * len(letters)
    return changes >= max(3, (0.12 if has_few_vowels else 0.3) * len(value))


def _kind(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "0" if character.isdigit() else "-" if character in "-_./=" else "#"
