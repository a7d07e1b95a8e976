from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import expit

from hero_data.detector import decoding
from hero_data.detector.decoding import ScoredSpan, decode_spans, find_best_path, pool_token_logits
from hero_data.detector.segmentation import Sentence


def build_logits(*runs):
    """Each of `runs` is a token count and the log-odds of the machine class."""
    return np.array([[0, log_odds] for count, log_odds in runs for _ in range(count)], float).reshape(-1, 2)


@pytest.mark.parametrize("seed", range(20))
def test_find_best_path_matches_exhaustive_search(seed):
    evidence = np.random.default_rng(seed).normal(0, 1.5 * decoding.SWITCH_PENALTY, seed % 8).tolist()

    def score_path(path):
        return np.dot(evidence, path) - decoding.SWITCH_PENALTY * sum(a != b for a, b in pairwise(path))

    assert tuple(find_best_path(evidence)) == max(
        product([False, True], repeat=len(evidence)), key=score_path
    )


@pytest.mark.parametrize("token_count", [1, 63, 64, 5000])
def test_pool_token_logits_is_independent_of_length(token_count):
    assert pool_token_logits(build_logits((token_count, -2)))[1] == pytest.approx(expit(-2))


def test_pool_token_logits_responds_to_one_passage_but_not_to_one_token():
    assert pool_token_logits(build_logits((1000, -6), (130, 6), (1000, -6)))[1] > 0.9
    assert pool_token_logits(build_logits((1000, -6), (1, 20), (1000, -6)))[1] < 0.01
    assert pool_token_logits(build_logits()).tolist() == [0.5, 0.5]


def test_decode_spans_merges_sentences_and_ignores_weak_evidence():
    sentences = [Sentence(10 * index, 10 * index + 9, "text") for index in range(7)]
    logits = build_logits((20, -8), (20, 0.5), (20, -8), (20, 8), (20, -0.5), (20, 7.5), (20, -8))
    spans = decode_spans(sentences, [20] * 7, logits, ["human", "machine"], ["machine"])
    assert spans == [ScoredSpan(30, 59, "machine", pytest.approx(expit(5)))]
    assert decoding.compute_machine_fraction(sentences, spans) == pytest.approx(3 / 7)


def test_decode_spans_returns_only_flagged_classes():
    sentences, logits = (
        [Sentence(0, 4, "text"), Sentence(5, 9, "text")],
        np.repeat(9 * np.eye(3)[1:], 30, axis=0),
    )
    spans = decode_spans(sentences, [30, 30], logits, ["human", "edited", "generated"], ["generated"])
    assert [(span.start, span.end, span.label) for span in spans] == [(5, 9, "generated")]
