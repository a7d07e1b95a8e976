"""Homoglyph tables, and the detector preprocessing that reverses character-level attacks."""

import re
import unicodedata
from typing import Literal

from hero_data.text.normalization import INVISIBLE

_TO_CYRILLIC = dict(zip("aceiopxyABCEHIKMOPTX", "асеіорхуАВСЕНІКМОРТХ", strict=True))
_TO_GREEK = dict(zip("ABEHIKMNOPTXZ", "ΑΒΕΗΙΚΜΝΟΡΤΧΖ", strict=True))
# The attack samples from these values, so changing them or their order changes the rows for a given seed.
RAID_HOMOGLYPHS = {c: _TO_CYRILLIC.get(c, "") + _TO_GREEK.get(c, "") for c in _TO_CYRILLIC | _TO_GREEK}
_TO_LATIN: dict[int, str | int] = {ord(glyph): c for c, glyphs in RAID_HOMOGLYPHS.items() for glyph in glyphs}
_TO_LATIN |= str.maketrans("УјЈѕЅԁһԛԝӏΥο", "YjJsSdhqwlYo")  # Folded, but not used by the attack.
_GREEK_OR_CYRILLIC = re.compile("[\u0370-\u052f\u1f00-\u1fff]")
_CYRILLIC = re.compile("[\u0400-\u052f]")
_LATIN = re.compile("[A-Za-zÀ-ɏ]")
_WORD = re.compile(r"([^\W\d_]+)")

type Script = Literal["latin", "foreign"] | None


def detector_input(text: str) -> str:
    """Fold homoglyphs, drop invisible characters and collapse whitespace. Keep Russian and Greek words."""
    return fold_homoglyphs(" ".join(unicodedata.normalize("NFKC", INVISIBLE.sub("", text)).split()))


def fold_homoglyphs(text: str) -> str:
    """Fold homoglyphs and drop invisible characters. Keep line breaks, which unwrapping depends on."""
    text = INVISIBLE.sub("", text)
    if not _GREEK_OR_CYRILLIC.search(text):
        return text
    segments = _WORD.split(text)
    segments[1::2] = _fold_words(segments[1::2])
    return unicodedata.normalize("NFC", "".join(segments))


def _fold_words(words: list[str]) -> list[str]:
    """Fold `words`. One that has only homoglyphs, such as "а" or "сор", takes its neighbours' script."""
    scripts = [_detect_script(word) for word in words]
    folded = [word.translate(_TO_LATIN) for word in words]
    is_attacked = any(script == "latin" and folded[i] != words[i] for i, script in enumerate(scripts))
    preceding, following = _fill_forward(scripts), _fill_forward(scripts[::-1])[::-1]
    for index, word in enumerate(words):
        # A single Greek letter, as in a formula, has script None, so it is not a foreign context.
        context = {preceding[index], following[index]} - {None}
        if context == {"foreign"} or ("foreign" in context and not is_attacked):
            folded[index] = word
    return folded


def _detect_script(word: str) -> Script:
    unambiguous = "".join(letter for letter in word if ord(letter) not in _TO_LATIN)
    if _CYRILLIC.search(unambiguous):
        return "foreign"
    if _LATIN.search(unambiguous):
        return "latin"
    return "foreign" if len(word) > 1 and _GREEK_OR_CYRILLIC.search(unambiguous) else None


def _fill_forward(scripts: list[Script]) -> list[Script]:
    previous: Script = None
    return [previous := script or previous for script in scripts]
