import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit, logit

from hero_data.detector.calibration import CALIBRATION_SCHEMA, COMPLETE, PREFIX
from hero_data.detector.span_calibration import fit_span_thresholds


def fit_thresholds(fpr=0.05, **log_odds_by_source):
    """Every text has 64 tokens."""
    rows = [
        {"label": "human", "class": "human", "source": source, "input": kind, "length": 64}
        | {"probabilities": expit([-log_odds, log_odds])}
        for source, values in log_odds_by_source.items()
        for log_odds in values
        for kind in (PREFIX, COMPLETE)
    ]
    return fit_span_thresholds(
        pa.Table.from_pylist(rows, CALIBRATION_SCHEMA), ["human", "machine"], ["machine"], fpr
    )


def test_thresholds_hold_for_small_source_with_high_scores():
    rng = np.random.default_rng(0)
    news, essays = rng.normal(-6, 1, 3000), rng.normal(0, 1, 60)
    assert np.mean(expit(essays) > fit_thresholds(pooled=[*news, *essays])[64]) > 0.9
    assert np.mean(expit(essays) > fit_thresholds(news=news, essays=essays)[64]) <= 0.05


@pytest.mark.parametrize("passage_count", [1, 4, 16, 64])
def test_thresholds_hold_for_documents_longer_than_validation_texts(passage_count):
    rng = np.random.default_rng(0)
    thresholds = fit_thresholds(news=rng.normal(-6, 2.5, 2000))
    log_odds = np.log(np.exp(rng.normal(-6, 2.5, (5000, passage_count))).mean(axis=1))
    assert 0.001 < np.mean(log_odds > logit(thresholds[64 * passage_count])) <= 0.05


def test_thresholds_require_enough_texts():
    assert not fit_thresholds(news=np.zeros(58)) and fit_thresholds(news=np.zeros(30), essays=np.zeros(29))
