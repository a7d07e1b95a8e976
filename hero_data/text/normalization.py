"""Typography normalization, identical for every class. Letter case and wording are preserved."""

import re
import unicodedata
from itertools import islice

from hero_data.text.sentence_spacing import insert_sentence_spaces

# Controls, format characters, variation selectors, fillers, lone surrogates and the replacement character.
INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffd\U000e0000-\U000e0fff]"
)

_NON_SPACE = re.compile("[^ ]")
_DASH = "‒–—―⸺⸻"

# NFKC would turn 1½ into 11/2 and 10² into 102.
_PRE_NFKC_RULES = {r"(?<=\d)(?=[¼-¾⅐-⅞])": " ", "(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])": "^", "´": "'", "[™®℠]": ""}
_UNICODE_RULES = {
    "[•‣▪●◦\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]": " ",  # bullets and emoji
    "[‘’‚‛′‹›ʼ]": "'",
    r"(?<!\s)\s*+»": '"',
    r"«\s*|[“”„‟「」]": '"',
    "[‐‑−]|(?<=\\w)[‒–](?=\\w)": "-",
    "⁄": "/",
    "(?<=[A-Za-z])。": ". ",
}
_SPACING_RULES = {
    "[`']{2,}": '"',
    "`": "'",
    r"-(?<=\w-)\r?\n(?=[a-z])": "-",  # a hard wrap inside a compound
    rf"""(?<=\w)[-{_DASH}]++(?=["'](?!\w))""": "-",  # interrupted speech
    rf"[-{_DASH}](?:[-{_DASH}]++|(?<!-))": " - ",
}
_PUNCTUATION_RULES = {r" (?=[,;:!?.]++(?: |$))": "", r"\.(?: ?\.){2,}+": "..."}


def normalize_text(text: str) -> str:
    """Return `text` on one line, with ASCII quotes, dashes and spaces. Idempotent."""
    text = INVISIBLE.sub("", text)
    if not text.isascii():
        text = apply_rules(_UNICODE_RULES, unicodedata.normalize("NFKC", apply_rules(_PRE_NFKC_RULES, text)))
    text = " ".join(apply_rules(_SPACING_RULES, text).split())
    return apply_rules(_PUNCTUATION_RULES, insert_sentence_spaces(text))


def map_normalized_offset(text: str, normalized_text: str, offset: int) -> int:
    """Return where `text[offset:]` starts in `normalized_text`, skipping any space there.

    Only the spacing of a normalized prefix depends on what follows it, so its other characters are counted.
    """
    prefix = normalize_text(text[:offset])
    characters = islice(_NON_SPACE.finditer(normalized_text), len(prefix) - prefix.count(" "), None)
    return next((character.start() for character in characters), len(normalized_text))


def apply_rules(rules: dict[str, str], text: str) -> str:
    """Apply `rules`, which map a regular expression to its replacement, in order."""
    for pattern, replacement in rules.items():
        text = re.sub(pattern, replacement, text)
    return text
