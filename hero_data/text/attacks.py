"""The RAID attacks that need no generator (Dugan et al., 2024), at RAID's perturbation rates.

An attack returns one string for each character of its input, so that span offsets can be mapped exactly.
It never sees the spans, and so treats a seam like any other position.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from random import Random

from hero_data.text.edits import Edit, Replacements, expand_edits
from hero_data.text.homoglyphs import RAID_HOMOGLYPHS
from hero_data.text.sentences import split_sentences
from hero_data.text.spans import Spans, map_spans
from hero_data.text.spelling import find_british_spellings

type AttackFunction = Callable[[str, Random], Replacements]


def replace_with_homoglyphs(text: str, rng: Random) -> Replacements:
    return [rng.choice(RAID_HOMOGLYPHS[char]) if char in RAID_HOMOGLYPHS else char for char in text]


def insert_zero_width_spaces(text: str, rng: Random) -> Replacements:
    return [f"{character}\u200b" for character in text]


def insert_spaces(text: str, rng: Random) -> Replacements:
    return _replace_sampled_matches(text, r"(?<=\S) ", 0.2, rng, lambda _: "  ")


def swap_initial_case(text: str, rng: Random) -> Replacements:
    return _replace_sampled_matches(text, r"(?<![\w'’])[A-Za-z]", 0.05, rng, str.swapcase)


def replace_numbers(text: str, rng: Random) -> Replacements:
    def replace_digits(number: str) -> str:
        return re.sub("[0-9]", lambda _: rng.choice("0123456789"), number)

    return _replace_sampled_matches(text, r"[0-9]+(?:[.,][0-9]+)*", 0.5, rng, replace_digits)


def delete_articles(text: str, rng: Random) -> Replacements:
    return _replace_sampled_matches(text, r"(?<![\w'’.&/-])(?:[Aa]n?|[Tt]he) (?=\S)", 0.5, rng, lambda _: "")


def insert_paragraph_breaks(text: str, rng: Random) -> Replacements:
    sentences = split_sentences(text)
    ends = list(accumulate(map(len, sentences)))
    edits = []
    for index in _sample_indices(range(len(sentences) - 1), 0.5, rng):
        # Replace existing whitespace only: a break elsewhere would split one word of `detector_input`.
        if space_count := len(sentences[index]) - len(sentences[index].rstrip()):
            edits.append(Edit(ends[index] - space_count, ends[index], "\n\n"))
    return expand_edits(text, edits)


def convert_to_british(text: str, rng: Random) -> Replacements:
    return expand_edits(text, find_british_spellings(text))


# The keys are manifest values and parts of row ids, so they must not change.
ATTACKS: dict[str, AttackFunction] = {
    "homoglyph": replace_with_homoglyphs,
    "zero_width_space": insert_zero_width_spaces,
    "whitespace": insert_spaces,
    "upper_lower": swap_initial_case,
    "number": replace_numbers,
    "article_deletion": delete_articles,
    "insert_paragraphs": insert_paragraph_breaks,
    "alternative_spelling": convert_to_british,
}
# `engine.attack_models` loads these. They are not in "all", which must need no download.
LOCAL_MODEL_ATTACKS = ("perplexity_misspelling", "synonym")
MODEL_ATTACKS = (*LOCAL_MODEL_ATTACKS, "paraphrase")


def apply_attack(
    name: str, text: str, rng: Random, spans: Spans = (), functions: Mapping[str, AttackFunction] = ATTACKS
) -> tuple[str, Spans]:
    """Return `text` after the attack `name`, and `spans` with their offsets in that text."""
    replacements = functions[name](text, rng)
    text = "".join(replacements)
    return text, map_spans(spans, lambda offset: sum(map(len, replacements[:offset])), len(text))


def resolve_attack_names(names: Sequence[str]) -> tuple[str, ...]:
    """Deduplicate `names` and expand "all". Raise `ValueError` for an unknown or unavailable attack."""
    valid_names = "all", *ATTACKS, *LOCAL_MODEL_ATTACKS
    for name in names:
        if name not in valid_names:
            cause = f"attack `{name}` needs a build" if name in MODEL_ATTACKS else f"unknown attack `{name}`"
            raise ValueError(f"{cause}; use all, or any of {', '.join(valid_names[1:])}")
    expanded_names = [*ATTACKS, *names] if "all" in names else names
    return tuple(name for name in dict.fromkeys(expanded_names) if name != "all")


def _replace_sampled_matches(
    text: str, pattern: str, fraction: float, rng: Random, replace: Callable[[str], str]
) -> Replacements:
    matches = list(re.finditer(pattern, text))
    sample = [matches[index] for index in sorted(_sample_indices(range(len(matches)), fraction, rng))]
    return expand_edits(text, (Edit(*match.span(), replace(match[0])) for match in sample))


def _sample_indices(indices: Sequence[int], fraction: float, rng: Random) -> list[int]:
    """Sample `fraction` of `indices`, rounded up so that a short text is also attacked."""
    return rng.sample(indices, math.ceil(fraction * len(indices)))
