import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, confusion_matrix, f1_score, roc_auc_score, roc_curve
from sklearn.utils.class_weight import compute_sample_weight

from hero_data import metrics


@settings(derandomize=True, deadline=None, max_examples=25)
@given(seed=st.integers(0, 2**32), row_count=st.integers(4, 150), level_count=st.sampled_from([2, 5, 10**9]))
def test_ranking_metrics_match_scikit_learn_with_ties_and_weights(seed, row_count, level_count):
    random = np.random.default_rng(seed)
    is_positive = np.r_[True, False, random.random(row_count - 2) < 0.4]
    scores = random.integers(level_count, size=row_count) + is_positive * (level_count // 3)
    weights = random.integers(4, size=(row_count, 2)) * 1.0
    weights[:2] = 1
    precision, tprs = metrics.compute_ranking_metrics(is_positive, scores, weights)
    ranking = metrics.Ranking(is_positive, scores, weights)
    for sample, column in enumerate(weights.T):
        fpr, tpr, _ = roc_curve(is_positive, scores, sample_weight=column, drop_intermediate=False)
        assert tprs[sample] == pytest.approx(tpr[fpr <= 0.05].max())
        assert ranking.compute_tpr(0.01)[sample] == pytest.approx(tpr[fpr <= 0.01].max())
        expected_auroc = roc_auc_score(is_positive, scores, sample_weight=column)
        assert ranking.compute_auroc()[sample] == pytest.approx(expected_auroc)
        assert precision[sample] == pytest.approx(
            average_precision_score(is_positive, scores, sample_weight=column)
        )


@pytest.mark.parametrize("seed", range(5))
def test_class_metrics_match_scikit_learn_with_balanced_weights(seed):
    random = np.random.default_rng(seed)
    targets, scores = random.choice([0, 1, 3], 90, p=[0.1, 0.6, 0.3]), random.random((90, 4))
    weights, predicted = compute_sample_weight("balanced", targets), scores.argmax(axis=1)
    assert metrics.compute_balanced_weights(targets)[:, 0] == pytest.approx(weights)
    expected = [average_precision_score(targets == c, scores[:, c], sample_weight=weights) for c in (0, 1, 3)]
    assert metrics.compute_mean_average_precision(targets, scores) == pytest.approx(np.mean(expected))
    matrix = metrics.compute_confusion_matrix(targets, scores, weights[:, None])
    assert matrix[..., 0] == pytest.approx(confusion_matrix(targets, predicted, sample_weight=weights))
    f1 = f1_score(targets, predicted, labels=[0, 1, 3], average="macro", sample_weight=weights)
    assert metrics.compute_mean(metrics.compute_class_f1(matrix))[0] == pytest.approx(f1)


@pytest.mark.parametrize("row_count", [0, 3])
def test_metrics_are_undefined_below_two_classes(row_count):
    targets, scores = np.zeros(row_count, int), np.ones((row_count, 2))
    assert metrics.compute_mean_average_precision(targets, scores) is None
    assert np.isnan(
        metrics.compute_ranking_metrics(targets == 0, scores[:, 0], np.ones((row_count, 1)))
    ).all()
    assert np.isnan(
        metrics.compute_class_f1(metrics.compute_confusion_matrix(targets, scores, np.ones((row_count, 1))))
    ).all()


@pytest.mark.parametrize(("fpr", "min_count"), [(0.05, 59), (0.01, 299), (0.001, 2995)])
def test_conservative_threshold_requires_min_negatives(fpr, min_count):
    assert metrics.compute_min_negative_count(fpr) == min_count
    assert metrics.fit_conservative_threshold(np.arange(min_count - 1), fpr) is None
    assert metrics.fit_conservative_threshold(np.arange(min_count), fpr) == min_count - 1


def test_conservative_threshold_holds_fpr_with_95_percent_confidence():
    random = np.random.default_rng(0)
    actual_fprs = np.array(
        [1 - metrics.fit_conservative_threshold(random.random(400), 0.05) for _ in range(1000)]
    )
    assert 0.01 < np.mean(actual_fprs > 0.05) <= 0.05


def test_interval_is_centred_on_estimate_and_clipped():
    samples = np.r_[np.linspace(0.5, 0.7, 201), np.nan]
    assert metrics.compute_interval(samples, 0.5) == pytest.approx([0.405, 0.595])
    assert metrics.compute_interval(samples, 0.99)[1] == 1
    assert metrics.compute_interval(samples[-1:], np.nan) is None
