import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from hero_data.evaluation.bootstrap import create_view
from hero_data.evaluation.curves import compute_calibration, compute_roc_curve


def calibrate_scores(labels, scores):
    view = create_view(["human", "machine"], labels, np.column_stack([1 - scores, scores]))
    return compute_calibration(view, np.ones(len(labels), bool))


@pytest.fixture
def labelled_scores():
    labels, rng = np.array(["human", "machine"] * 200), np.random.default_rng(0)
    return labels, np.where(labels == "machine", rng.beta(3, 1, 400), rng.beta(1, 3, 400))


def test_roc_curve_matches_scikit_learn(labelled_scores):
    labels, scores = labelled_scores
    fprs, tprs, _ = roc_curve(labels == "machine", scores, drop_intermediate=False)
    curve = compute_roc_curve(labels, scores)
    assert curve["tpr"] == pytest.approx([tprs[fprs <= fpr].max() for fpr in curve["fpr"]])
    assert {0.01, 0.05, 1} <= set(curve["fpr"])


def test_calibration_matches_scikit_learn(labelled_scores):
    labels, scores = labelled_scores
    fractions, means = calibration_curve(labels == "machine", scores, n_bins=10, strategy="uniform")
    results = calibrate_scores(labels, scores)
    assert [entry["machine_fraction"] for entry in results["bins"]] == pytest.approx(fractions)
    assert [entry["score"] for entry in results["bins"]] == pytest.approx(means)
    counts = [entry["rows"] for entry in results["bins"]]
    assert results["ece"] == pytest.approx(np.average(abs(fractions - means), weights=counts))


def test_calibration_weights_classes_equally():
    results = calibrate_scores(["human"] + ["machine"] * 9, np.full(10, 0.5))
    assert results["ece"] == pytest.approx(0)


def test_curves_are_null_when_undefined():
    assert compute_roc_curve(np.array(["machine"] * 3), np.ones(3)) is None
    assert calibrate_scores(["machine"] * 2, np.ones(2)) is None
    assert calibrate_scores(["human", "machine"], np.array([-3.0, 8.0])) is None
