"""Changes to a text, in a form from which the new offset of every character follows."""

from collections.abc import Iterable
from typing import NamedTuple

# What each character of a text becomes. The concatenation is the changed text.
type Replacements = list[str]


class Edit(NamedTuple):
    """The replacement of the non-empty range `text[start:end]`."""

    start: int
    end: int
    replacement: str


def expand_edits(text: str, edits: Iterable[Edit]) -> Replacements:
    """Apply `edits`, which must not overlap. A replacement belongs to the first character of its range."""
    replacements = list(text)
    for start, end, replacement in edits:
        replacements[start:end] = [replacement, *[""] * (end - start - 1)]
    return replacements
