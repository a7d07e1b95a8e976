import time
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data.runtime.storage import compute_digest
from hero_data.text import sentences
from hero_data.text.cleaning import clean_unwrapped_text
from hero_data.text.normalization import normalize_text
from hero_data.text.sentences import (
    drop_first_sentence,
    drop_unfinished_sentence,
    split_sentences,
    truncate_to_tokens,
)
from tests.text.synthetic_text import make_text

HARD_CASES = yaml.safe_load(Path(__file__).with_name("sentence_cases.yaml").read_text("utf-8"))
# The starts of the cases that the refined rules get wrong.
KNOWN_FAILURES = (
    "He lacks",
    "Exports go",
    "It ran in",
    "They sell nails, glue, etc. |",
    "She loves",
    "That made",
    "It was .",
    "I think",
    "पुल",
)
SEGMENTS = [
    *" \n.,!?\"'()。",
    *[
        "It fell. ",
        "Mr. ",
        "U.S. ",
        "The ",
        "A. ",
        "a (",
        "Rom. ",
        "5:3",
        "ms. ",
        '?" ',
        "Tom asked",
        "x" * 40,
    ],
]
texts = st.lists(st.sampled_from(SEGMENTS) | st.characters(), max_size=30).map("".join)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. Li met Dr. Roe at 5 p.m. on Jan. 3. ", "They talked."],
        ["She left the U.S. ", "The U.S. Senate did not mind."],
        ["J. R. Roe joined Acme Inc. in May. ", "He was No. 2 there."],
        ['"Why?" she asked. ', '"Because." ', "He left."],
        ["It rose 3.5 percent (see example.org). ", "Well... perhaps."],
        ["Is it? ", "It is! ", "Yahoo! wrote it in lower case. ", "so was this."],
        ["A heading\n", "The text starts.\n\n", "It ends"],
        ["This line was wrapped by a mail program at a fixed width in the\nNorth Sea. ", "Next."],
        ["1. Rebuild the wall.\n", "2. Pay for it."],
        ["他走了。", "“真的吗？”", "是的。"],
        ["« Il est parti. » ", "Elle aussi."],
        ["\n Он ушёл. ", "Она осталась.\n"],
    ],
)
@pytest.mark.parametrize("refined", [False, True])
def test_split_sentences_finds_boundaries(sentences, refined):
    assert split_sentences("".join(sentences), refined=refined) == sentences


@pytest.mark.parametrize("kind", HARD_CASES)
def test_refined_rules_split_hard_cases(kind):
    cases = [case for case in HARD_CASES[kind] if not case.startswith(KNOWN_FAILURES)]
    assert ["|".join(split_sentences(case.replace("|", ""), refined=True)) for case in cases] == cases


def test_default_boundaries_are_stable_because_prompts_depend_on_them():
    boundaries = [split_sentences(case.replace("|", "")) for cases in HARD_CASES.values() for case in cases]
    assert compute_digest(boundaries) == "cc653795fb51229cfbf7f58e237342c7"


@pytest.mark.parametrize(
    "first_sentence",
    [
        "The town voted to rebuild the pier.",
        'The mayor said "we will rebuild."',
        "She read one verse (Rom. 5:3) as the council met. ",
        "She read Rom. 5:3 as the council met. ",
        "J. A. Roe chaired the meeting. ",
        '"Who pays?" Nora asked. ',
    ],
)
def test_cleaning_drops_exactly_the_first_sentence(first_sentence):
    remainder = "The work will start in May. It takes a year."
    assert clean_unwrapped_text(first_sentence + remainder) == remainder


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(texts, st.booleans())
def test_sentences_concatenate_to_input_and_do_not_split_again(text, refined):
    assert "".join(split_sentences(text, refined=refined)) == text
    # Only on one line: whether a line break is a hard wrap depends on the text before the sentence.
    for sentence in split_sentences(normalize_text(text), refined=refined):
        assert split_sentences(sentence, refined=refined) == [sentence]


@pytest.mark.parametrize("segment", [*' \n.("', "Mr. ", "a (b. ", 'pier."A', "ab.Cd", '?" Tom '])
def test_splitting_hostile_input_stays_far_below_quadratic_cost(segment):
    text = f"It fell{segment * (100_000 // len(segment))}x"
    start = time.process_time()
    for variant in (text, normalize_text(text)):
        assert "".join(split_sentences(variant, refined=True)) == variant
    assert time.process_time() - start < 10  # about 0.1 s; a quadratic scan takes 5e9 steps


def test_drop_first_sentence_returns_remainder_or_empty_string():
    assert drop_first_sentence("Dr. Roe left. She came back.") == "She came back."
    assert drop_first_sentence("Dr. Roe left.") == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It fell. Then it", "It fell."),
        ("It fell. So said Mr.", "It fell."),
        ('"It fell."', '"It fell."'),
        ("It", ""),
    ],
)
def test_drop_unfinished_sentence_keeps_complete_sentences(text, expected):
    assert drop_unfinished_sentence(text) == expected


def test_truncate_to_tokens_keeps_at_least_one_complete_sentence():
    assert truncate_to_tokens(make_text(5, 10), 29) == make_text(2, 10)
    assert truncate_to_tokens(make_text(5, 10), 3) == make_text(1, 10)
    assert truncate_to_tokens(make_text(5, 10), 50) == make_text(5, 10)


@settings(derandomize=True, max_examples=300)
@given(
    st.sampled_from(["The", "the", "THE", "I", "A", "Smith", "etc", "7", "В", "İt", "However"])
    | st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=4),
    st.sampled_from(["", ",", "."]),
)
def test_shortcut_after_abbreviation_agrees_with_punkt(word, suffix):
    expected = sentences._load_punkt().text_contains_sentbreak(f"etc. {word}{suffix}")
    assert sentences._is_boundary_after_abbreviation(word + suffix) == expected
