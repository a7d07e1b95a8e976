"""The surface features that the shortcut audit tests, and the maximum AUROC of each probe."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from hero_data.text.tokens import count_tokens

CHANCE_AUROC = 0.5
MIN_ARTICLES_PER_CLASS = 10
FOLD_COUNT = 5
_MAX_NGRAM_WORDS = 3
_TYPOGRAPHY_PATTERN = re.compile(r"""[^\w .,;:?!'"()\-%$&/]|_| (?= )""")
_WHITESPACE_NAMES = {" ": "double space", "\n": "line break", "\t": "tab"}

type RowValues = Mapping[str, Any]
type Features = Mapping[str, float]


def extract_length_features(text: str) -> Features:
    # One-hot bins let a linear model also separate a class in the middle of the range.
    log_length = math.log2(1 + count_tokens(text))
    return {"octaves": log_length, f"step {round(4 * log_length)}": 1}


def extract_typography_features(text: str) -> Features:
    counts = Counter(_TYPOGRAPHY_PATTERN.findall(text))
    return {_format_character(character): 1 + math.log(count) for character, count in counts.items()}


def _format_character(character: str) -> str:
    glyph = character if character.isprintable() else ""
    return _WHITESPACE_NAMES.get(character) or f"{glyph} U+{ord(character):04X}".strip()


def extract_prefix_features(text: str) -> Features:
    words = text.split(maxsplit=_MAX_NGRAM_WORDS)[:_MAX_NGRAM_WORDS]
    return {f'starts "{" ".join(words[: end + 1])[:60]}"': 1 for end in range(len(words))}


def extract_suffix_features(text: str) -> Features:
    words = text.rsplit(maxsplit=_MAX_NGRAM_WORDS)[-_MAX_NGRAM_WORDS:]
    features = {f'ends "{" ".join(words[start:])[-60:]}"': 1 for start in range(len(words))}
    return features | {"ends unpunctuated": "".join(words)[-1:].isalnum()}


# Word n-grams partly reflect the writing itself, so their probes have a higher maximum.
PROBES: dict[str, tuple[Callable[[str], Features], float]] = {
    "length": (extract_length_features, 0.6),
    "typography": (extract_typography_features, 0.6),
    "first words": (extract_prefix_features, 0.75),
    "last words": (extract_suffix_features, 0.75),
}
