"""Comparison of the numbers in two English texts, by value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

_SMALL_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_SMALL_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = (
    {word: value for words in (_SMALL_CARDINALS, _SMALL_ORDINALS) for value, word in enumerate(words.split())}
    | {f"{word}th": value for value, word in enumerate(_SMALL_CARDINALS.split()) if value > 12}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
    | {f"{word[:-1]}ieth": 10 * value for value, word in enumerate(_TENS.split(), start=2)}
)
_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_SUFFIX_SCALES = _SCALES | {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_NUMERAL = re.compile(
    r"(?P<digits>[0-9]{1,30}+(?:,[0-9]{3}(?![0-9])){0,9}+(?:\.[0-9]{1,30}+)?+)"
    rf"(?:[ -]?(?P<scale>{'|'.join(_SUFFIX_SCALES)})\b|(?::[0-5][0-9])? ?(?P<afternoon>p\.?m\b))?"
)
_NUMBER_WORDS = _WORD_VALUES.keys() | _SCALES.keys()
_DIGIT, _WORD = re.compile("[0-9]"), re.compile(r"[a-z]+|[^a-z\s-]")
_MAX_WORDS_PER_NUMBER = 12


@dataclass(frozen=True, slots=True)
class _Number:
    text: str
    values: frozenset[Decimal]  # every reading: "5m" is 5 metres or 5 million
    is_numeral: bool
    short_year: Decimal | None = None  # as in "2016-17" and "the '90s"


def find_changed_numbers(text: str, reference: str) -> tuple[list[tuple[str, str]], int]:
    """Return pairs of a number only in `reference` and one only in `text`, and the count in `reference`.

    A number that is only dropped or only added is not a change: a rewrite may say "several" or "both".
    """
    reference_numbers = _extract_numbers(reference)
    numbers = _extract_numbers(text) if reference_numbers else []
    dropped, added = _find_unmatched(reference_numbers, numbers), _find_unmatched(numbers, reference_numbers)
    return list(zip(dropped, added, strict=False)), sum(map(_is_quantity, reference_numbers))


def _find_unmatched(numbers: list[_Number], other_numbers: list[_Number]) -> list[str]:
    values = {value for number in other_numbers for value in number.values}
    all_values = values | {number.short_year for number in other_numbers}
    return [
        number.text
        for number in filter(_is_quantity, numbers)
        if all_values.isdisjoint(number.values) and number.short_year not in values
    ]


def _is_quantity(number: _Number) -> bool:
    """Exclude "one", "two", "first" and "second", which rewrites add and drop as ordinary words."""
    return number.is_numeral or max(number.values) > 2


def _extract_numbers(text: str) -> list[_Number]:
    text = text.lower()
    numerals = list(_iter_numerals(text)) if _DIGIT.search(text) else []
    words = _WORD.findall(_NUMERAL.sub("0", text) if numerals else text)
    number_words = () if _NUMBER_WORDS.isdisjoint(words) else _iter_number_words(words)
    return list(dict.fromkeys([*numerals, *number_words]))


def _iter_numerals(text: str) -> Iterator[_Number]:
    for match in _NUMERAL.finditer(text):
        value = Decimal(match["digits"].replace(",", ""))
        values = {value * _SUFFIX_SCALES.get(match["scale"], 1)}
        if match["scale"] not in _SCALES:
            values.add(value)
        if match["afternoon"]:
            values.add(value + 12)
        short_year = value % 100 if len(match["digits"]) == 4 and 1000 <= value < 2100 else None
        yield _Number(match[0], frozenset(values), is_numeral=True, short_year=short_year)


def _iter_number_words(all_words: list[str]) -> Iterator[_Number]:
    words: list[str] = []
    for word in [*all_words, "."]:
        if len(words) < _MAX_WORDS_PER_NUMBER and word in _NUMBER_WORDS:
            words.append(word)
        elif words and not (word == "and" and words[-1] in _SCALES):
            yield _Number(" ".join(words), frozenset(map(Decimal, _parse_words(words))), is_numeral=False)
            words = []


def _parse_words(words: list[str]) -> set[int]:
    """Return the value of `words`. Without a scale, each word may be a number: "two five-year terms"."""
    total = group = 0
    for word in words:
        if word in _WORD_VALUES:
            group += _WORD_VALUES[word]
        elif _SCALES[word] <= 100:
            group = max(group, 1) * _SCALES[word]
        else:
            total, group = total + max(group, 1) * _SCALES[word], 0
    is_compound = words[0] in _TENS.split() or any(word in _SCALES for word in words)
    return {total + group} if is_compound else {_WORD_VALUES[word] for word in words}
