from collections import Counter
from random import Random

import pytest

from hero_data.text.length_matching import find_short_outliers, match_lengths
from hero_data.text.tokens import count_tokens
from tests.text.synthetic_text import make_text


def test_match_lengths_truncates_at_nearest_sentence_boundary():
    texts = match_lengths([make_text(11, 10), make_text(30, 26), make_text(50, 7)])
    assert [count_tokens(text) for text in texts] == [100, 104, 98]


def test_match_lengths_drops_last_sentence_of_shortest_text():
    assert match_lengths([f"{make_text(3, 4)} So it ends.", make_text(9, 4)]) == [make_text(3, 4)] * 2
    assert match_lengths([make_text(2, 4), make_text(9, 4)]) == [make_text(1, 4)] * 2


def test_match_lengths_retains_every_conclusion_when_no_text_needs_truncation():
    texts = [make_text(5, 10), make_text(4, 12)]
    assert match_lengths(texts) == texts


def test_match_lengths_ignores_single_and_empty_texts():
    assert match_lengths([make_text(3, 5)]) == [make_text(3, 5)]
    assert match_lengths(["", make_text(4, 5), make_text(9, 5)]) == ["", make_text(3, 5), make_text(3, 5)]


def test_match_lengths_lets_a_short_text_set_only_its_quantile():
    texts = [make_text(count, 10) for count in (31, 11, 41, 21, 51)]
    labels = ["human", "generated", "generated", "humanized", "humanized"]
    assert list(map(count_tokens, match_lengths(texts, labels, 0.2))) == [100, 100, 300, 100, 300]
    assert list(map(count_tokens, match_lengths(texts, labels, 0.7))) == [300, 100, 300, 100, 300]


@pytest.mark.parametrize("seed", range(10))
def test_match_lengths_gives_every_class_the_same_distribution(seed):
    rng = Random(seed)
    labels = [label for label in "abc" for _ in range(rng.randint(1, 3))]
    # Class "a" is systematically shorter.
    texts = [f"{make_text(rng.randint(1, 8 if label == 'a' else 16), 5)} So it ends." for label in labels]
    distributions = {label: Counter() for label in labels}
    for step in range(6):  # every class size divides 6, so these draws cover the quantiles evenly
        for label, text in zip(labels, match_lengths(texts, labels, (step + 0.5) / 6), strict=True):
            distributions[label][count_tokens(text), text.endswith("ends.")] += 6 // labels.count(label)
    assert distributions["a"] == distributions["b"] == distributions["c"]


@pytest.mark.parametrize(
    ("token_counts", "expected"),
    [
        ([400, 100, 100, 400, 400], [1, 2]),
        ([400, 200, 400, 400], []),
        ([2000, 400, 2000, 2000], []),  # fills most of a detector's input
        ([400, 100], []),  # no majority
        ([100, 100, 400, 400, 400], []),  # the human text limits the length anyway
        ([], []),
    ],
)
def test_find_short_outliers_selects_machine_texts_far_below_the_majority(token_counts, expected):
    texts = [make_text(count // 10, 10) for count in token_counts]
    labels = ["generated" if index else "human" for index in range(len(texts))]
    assert list(find_short_outliers(texts, labels)) == expected
