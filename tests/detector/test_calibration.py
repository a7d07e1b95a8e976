import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit, logit

from hero_data.detector import calibration
from hero_data.detector.calibration import CALIBRATION_LENGTHS, CALIBRATION_SCHEMA, FULL_LENGTH
from hero_data.errors import InputError

CLASSES = ["human", "generated", "translated"]


def create_rows(count, length, score, label="human", prefix_scores=None, class_name=None):
    """Return the rows of `count` equal texts. `prefix_scores` overrides `score` by prefix length."""
    scores = {("prefix", n): (prefix_scores or {}).get(n, score) for n in CALIBRATION_LENGTHS if n <= length}
    return count * [
        {
            "label": label,
            "class": class_name or label,
            "input": kind,
            "length": n,
            "probabilities": [1 - p, p, 0],
        }
        for (kind, n), p in (scores | {("complete", length): score}).items()
    ]


def fit_without_margin(rows, schema=CALIBRATION_SCHEMA):
    thresholds = calibration.fit_thresholds(pa.Table.from_pylist(rows, schema), CLASSES, ["generated"], 0.05)
    return {n: round(expit(logit(value) - calibration.ROUNDING_MARGIN), 6) for n, value in thresholds.items()}


def test_fit_thresholds_uses_both_bounds_of_bin():
    rows = create_rows(59, 600, 0.1, prefix_scores={64: 0.6, 512: 0.3})
    thresholds = fit_without_margin(rows)
    assert thresholds == {64: 0.6, 128: 0.1, 256: 0.3, 512: 0.3}
    assert [calibration.select_threshold(n, thresholds) for n in (64, 127, 128, 9000)] == [0.6, 0.6, 0.1, 0.3]


def test_fit_thresholds_omits_lengths_that_too_few_texts_reach():
    assert list(fit_without_margin(create_rows(58, 600, 0.1) + create_rows(100, 200, 0.1))) == [64, 128]
    assert fit_without_margin(create_rows(58, 600, 0.1)) == fit_without_margin([]) == {}


def test_fit_thresholds_does_not_pool_short_texts_with_prefixes():
    assert fit_without_margin(create_rows(1000, 300, 0.1) + create_rows(10, 100, 0.7))[64] == 0.7


def test_fit_thresholds_protects_label_with_few_rows_at_every_length():
    rows = create_rows(59, 300, 0.1) + create_rows(2, 100, 0.4, "translated")
    assert fit_without_margin(rows) == {64: 0.4, 128: 0.4, 256: 0.4}


def test_fit_thresholds_does_not_pool_labels_of_one_class():
    other_rows = create_rows(2000, 100, 0.1, "paraphrased", class_name="human")
    assert fit_without_margin(create_rows(59, 100, 0.5) + other_rows) == {64: 0.5}
    assert fit_without_margin(other_rows) == {}


@pytest.mark.parametrize("score", [1e-6, 0.5, 0.999])
def test_fit_thresholds_leaves_margin_for_rounding(score):
    table = pa.Table.from_pylist(create_rows(59, 100, score), CALIBRATION_SCHEMA)
    threshold = calibration.fit_thresholds(table, CLASSES, ["generated"], 0.05)[64]
    assert 0.04 < logit(threshold) - logit(score) < 0.2


def test_fit_thresholds_accepts_zero():
    assert fit_without_margin(create_rows(500, 100, 0.0) + create_rows(1, 100, 0.9)) == {64: 0}


def test_fit_thresholds_rejects_non_finite_scores():
    with pytest.raises(InputError, match="non-finite"):
        fit_without_margin(create_rows(59, 100, np.nan))


def test_fit_thresholds_infers_lengths_in_format_1():
    """These texts have under 256 tokens, since their scores at 256 tokens are the complete scores."""
    scores = {64: 0.6, 128: 0.1, 256: 0.2, FULL_LENGTH: 0.2}
    rows = [{"class": "human", "length": n, "probabilities": [1 - p, p, 0]} for n, p in scores.items()] * 59
    assert fit_without_margin(rows, schema=None) == {64: 0.6, 128: 0.2}
    assert calibration.fit_machine_threshold(pa.Table.from_pylist(rows), CLASSES, 0.05) == pytest.approx(0.2)
