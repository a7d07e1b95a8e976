"""The checks that a response must pass before it becomes a row or the input of the next request.

A gate returns the `detail` of a reject, or None. One failed passage rejects a complete round trip, so each
gate accepts defects that the original also has, and has a tolerance for short texts.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from hero_data.manifest.gates import Gates, Reason
from hero_data.text import similarity
from hero_data.text.alignment import Alignment, Embedder, align_texts
from hero_data.text.language import (
    CORPUS_LANGUAGE,
    LANGUAGE_SAMPLES,
    compute_relative_language_probability,
    detect_language,
)
from hero_data.text.numbers import find_changed_numbers
from hero_data.text.phrases.failures import INABILITY, PLACEHOLDER, REFUSAL, list_commentary_patterns
from hero_data.text.seams import find_instruction_phrase, find_repeated_sentence
from hero_data.text.sentences import has_sentence_ending, truncate_to_tokens
from hero_data.text.tokens import count_tokens

# What a step does with its input. `translate_back` is any translation into the language of the corpus.
Mode = Literal["generate", "edit", "translate", "translate_back"]
TRANSLATION_MODES = ("translate", "translate_back")
ALIGNED_MODES = ("edit", "translate_back")

_PREFIX_LENGTH, _TOKEN_TOLERANCE, _MIN_CONTENT_WORDS = 400, 4, 8
# A rewrite is expected to change words, and an article from a title has only an approximate target length.
_REWRITE_FIDELITY_FACTOR, _GENERATED_LENGTH_FACTOR = 0.6, 2
_DEFAULT_ROUND_TRIP_FIDELITY = 0.4
_TOKEN_RATIOS = {
    code: count_tokens(sample) / count_tokens(LANGUAGE_SAMPLES[CORPUS_LANGUAGE])
    for code, sample in LANGUAGE_SAMPLES.items()
}
_LENGTH_DETAIL = "{} tokens where about {} were expected"
_QUOTATION = re.compile(r'"[^"]*"?|“[^”]*”?|«[^»]*»?')
_INCOMPLETE_ENDING = re.compile(r"(?:,|\b(?:an?|the|and|or|but|of|to|with|that|his|their|its|my))$")
_NON_LATIN_SCRIPT = re.compile("[\u0400-\u1249\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+")


@dataclass(frozen=True, slots=True)
class Candidate:
    mode: Mode
    text: str  # unwrapped
    finish: str  # one of FINISH_REASONS
    language: str  # the code of the requested language
    input_text: str  # the text in the prompt
    original: str  # the English text that `text` should match in length and content
    is_window_full: bool = False  # whether `max_tokens` truncated it after at least `window_tokens`
    has_replacement_character: bool = False  # whether the response has U+FFFD, which unwrapping removes
    context: str = ""  # the human text around `text` in a mixed document
    instruction: str = ""  # the prompt's template, if there is `context`
    pivot_languages: tuple[str, ...] = ()  # of the task
    alignment: Alignment | None = None  # of `text` with `original`


@dataclass(frozen=True, slots=True)
class GateFailure:
    reason: str
    detail: str


def align_candidate(candidate: Candidate, embed: Embedder) -> Candidate:
    """Return `candidate` with its alignment and trimmed text, if it has an English reference."""
    if candidate.mode not in ALIGNED_MODES:
        return candidate
    alignment = align_texts(candidate.text, candidate.original, embed, is_prefix=candidate.is_window_full)
    return replace(candidate, text=alignment.text, alignment=alignment)


def run_gates(candidate: Candidate, limits: Gates) -> Iterator[tuple[Reason, str | None]]:
    """Yield the name of each enabled gate, with the detail of its failure or None."""
    return (
        (reason, gate(candidate, limits)) for reason, gate in GATES.items() if reason not in limits.disabled
    )


def find_first_failure(candidate: Candidate, limits: Gates) -> GateFailure | None:
    return next(
        (GateFailure(reason, detail) for reason, detail in run_gates(candidate, limits) if detail), None
    )


def check_empty(candidate: Candidate, limits: Gates) -> str | None:
    return None if any(map(str.isalnum, candidate.text)) else "no words are left after unwrapping"


def check_refusal(candidate: Candidate, limits: Gates) -> str | None:
    if not (match := REFUSAL.search(_QUOTATION.sub("", candidate.text[:_PREFIX_LENGTH]))):
        return None
    # The narrator of the original may also state an inability.
    original = "" if candidate.mode == "generate" else candidate.original
    prefix = _QUOTATION.sub("", original[: 2 * _PREFIX_LENGTH])
    return None if INABILITY.search(prefix) or REFUSAL.search(prefix) else f'says "{match[0]}"'


def check_looping(candidate: Candidate, limits: Gates) -> str | None:
    if candidate.finish == "repetition":
        return "the engine stopped it for repeating itself"
    fraction, limit = similarity.compute_repetition(candidate.text), limits.max_repetition
    is_looping = fraction > limit and fraction - similarity.compute_repetition(candidate.original) > limit
    return f"{fraction:.0%} of its 8-grams are repeated" if is_looping else None


def check_damage(candidate: Candidate, limits: Gates) -> str | None:
    is_new = candidate.has_replacement_character and "\ufffd" not in candidate.input_text
    return "has U+FFFD, the result of an incomplete UTF-8 sequence" if is_new else None


def check_untranslated(candidate: Candidate, limits: Gates) -> str | None:
    if candidate.mode not in TRANSLATION_MODES:
        return None
    # English that the forward step left in the pivot text is correctly copied by the backward step.
    exempt_text = candidate.original if candidate.mode == "translate_back" else ""
    fraction = similarity.compute_copied_fraction(
        candidate.text, candidate.input_text, excluded_text=exempt_text
    )
    is_untranslated = fraction > limits.max_untranslated
    return f"{fraction:.0%} of it is copied from the text to translate" if is_untranslated else None


def check_language(candidate: Candidate, limits: Gates) -> str | None:
    text, language, limit = candidate.text, candidate.language, limits.min_language_confidence
    if (
        compute_relative_language_probability(text, language)
        < limit
        <= compute_relative_language_probability(candidate.original, CORPUS_LANGUAGE)
    ):
        actual_language = detect_language(text)
        # Names, scores and credits are identified as English in every language.
        if (
            actual_language != CORPUS_LANGUAGE
            or sum(word.islower() for word in text[:_PREFIX_LENGTH].split()) > 2
        ):
            return f"it is in {actual_language}, not {language}"
    match = limit and language == CORPUS_LANGUAGE and _NON_LATIN_SCRIPT.search(text)
    if match and not _NON_LATIN_SCRIPT.search(candidate.original):
        return f'has "{match[0][:20]}" in its English'
    return None


def check_truncation(candidate: Candidate, limits: Gates) -> str | None:
    if candidate.is_window_full:
        return None
    if candidate.finish == "length":
        return "it reached `max_tokens`"
    is_incomplete = candidate.language == CORPUS_LANGUAGE and _INCOMPLETE_ENDING.search(candidate.text[-10:])
    if is_incomplete and has_sentence_ending(candidate.original):
        return f'stops in mid-sentence, at "{candidate.text[-30:]}"'
    return None


def check_commentary(candidate: Candidate, limits: Gates) -> str | None:
    """Detect commentary on the task in the body of the text, where unwrapping cannot remove it."""
    if candidate.mode == "translate" or (candidate.mode == "generate" and not candidate.context):
        return None
    text, original = candidate.text.lower(), f"{candidate.original} {candidate.context}".lower()
    # An insertion has no reference to be aligned with, but commentary on the task uses the prompt's words.
    if candidate.instruction and (phrase := find_instruction_phrase(text, candidate.instruction, original)):
        return f'has task commentary: "{phrase}"'
    for subject, commentary in list_commentary_patterns(candidate.pivot_languages):
        if subject.search(text) and not subject.search(original) and (match := commentary.search(text)):
            return f'has task commentary: "{match[0]}"'
    return None


def check_copy(candidate: Candidate, limits: Gates) -> str | None:
    # An accurate round trip may reproduce a passage exactly. The executor checks the complete text.
    if candidate.mode in TRANSLATION_MODES:
        return None
    if candidate.mode == "generate" and (
        sentence := find_repeated_sentence(candidate.text, candidate.context)
    ):
        return f'repeats the text around it: "{sentence[:60]}"'
    fraction = similarity.compute_copied_fraction(candidate.text, candidate.original)
    return f"{fraction:.0%} of it is copied from the original" if fraction > limits.max_copied else None


def check_min_length(candidate: Candidate, limits: Gates) -> str | None:
    actual, expected, factor = _measure_lengths(candidate)
    is_short = actual + _TOKEN_TOLERANCE < expected * limits.min_length_ratio / factor
    return _LENGTH_DETAIL.format(actual, expected) if is_short and not candidate.is_window_full else None


def check_max_length(candidate: Candidate, limits: Gates) -> str | None:
    actual, expected, factor = _measure_lengths(candidate)
    is_long = actual - _TOKEN_TOLERANCE > expected * limits.max_length_ratio * factor
    return _LENGTH_DETAIL.format(actual, expected) if is_long and not candidate.is_window_full else None


def check_placeholders(candidate: Candidate, limits: Gates) -> str | None:
    matches = PLACEHOLDER.findall(candidate.text)
    # An editorial insertion in the original, such as "[the city]", may be reworded.
    allowed_count = 0 if candidate.mode == "generate" else sum(map(candidate.original.count, "[{"))
    return f"has {matches[-1]}" if len(matches) > allowed_count + limits.max_placeholders else None


def check_fidelity(candidate: Candidate, limits: Gates) -> str | None:
    if (alignment := candidate.alignment) is None or limits.min_fidelity == 0:
        return None
    if alignment.invented_fraction > limits.max_invented:
        return f"{alignment.invented_fraction:.0%} of it has no counterpart in the original"
    if alignment.missing_fraction > limits.max_missing:
        return f"an estimated {alignment.missing_fraction:.0%} of the original is missing"
    return _check_numbers(candidate, limits) or _check_content_words(candidate, limits)


def _check_numbers(candidate: Candidate, limits: Gates) -> str | None:
    changes, number_count = find_changed_numbers(candidate.text, candidate.original)
    if len(changes) <= limits.max_changed_numbers * number_count:
        return None
    dropped, added = changes[0]
    return f'changes {len(changes)} of {number_count} numbers: it lacks "{dropped}" and has "{added}"'


def _check_content_words(candidate: Candidate, limits: Gates) -> str | None:
    """A round trip should restore the words too. A rewrite is checked only if `min_fidelity` is set."""
    if candidate.mode == "translate_back":
        limit = limits.min_fidelity or _DEFAULT_ROUND_TRIP_FIDELITY
    elif limits.min_fidelity:
        limit = limits.min_fidelity * _REWRITE_FIDELITY_FACTOR
    else:
        return None
    original = candidate.original
    if candidate.is_window_full:
        original = truncate_to_tokens(original, count_tokens(candidate.text))
    fidelity = similarity.compute_fidelity(candidate.text, original)
    is_low = fidelity < limit and len(similarity.extract_content_words(original)) >= _MIN_CONTENT_WORDS
    return f"keeps {fidelity:.0%} of the content words, and needs {limit:.0%}" if is_low else None


def _measure_lengths(candidate: Candidate) -> tuple[int, int, int]:
    """Return the actual and the expected token count, and the factor that widens the length limits."""
    actual = count_tokens(candidate.text)
    # With no ratio for a pivot language, the length is checked only after the translation back.
    ratio = _TOKEN_RATIOS.get(candidate.language)
    expected = actual if ratio is None else round(count_tokens(candidate.original) * ratio)
    return actual, expected, _GENERATED_LENGTH_FACTOR if candidate.mode == "generate" else 1


# A cause precedes its symptoms: a loop is also truncated, and a refusal is also short.
GATES: dict[Reason, Callable[[Candidate, Gates], str | None]] = {
    "empty": check_empty,
    "refusal": check_refusal,
    "looping": check_looping,
    "damaged": check_damage,
    "untranslated": check_untranslated,
    "wrong_language": check_language,
    "cut_off": check_truncation,
    "commentary": check_commentary,
    "copy": check_copy,
    "too_short": check_min_length,
    "too_long": check_max_length,
    "placeholder": check_placeholders,
    "low_fidelity": check_fidelity,
}
