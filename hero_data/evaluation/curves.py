"""The ROC and calibration curves of the machine score."""

import numpy as np

from hero_data import metrics
from hero_data.evaluation.bootstrap import Results, View
from hero_data.labels import HUMAN

# A fixed grid keeps metrics.json small for any number of rows.
ROC_FPRS = np.union1d(np.geomspace(0.001, 1, 61).round(5), [0.05]).tolist()
CALIBRATION_BIN_COUNT = 10


def compute_roc_curve(labels: np.ndarray, machine_scores: np.ndarray) -> Results | None:
    """Return the best TPR at each of `ROC_FPRS`, with `labels` weighted equally, or None if undefined."""
    ranking = metrics.Ranking(labels != HUMAN, machine_scores, metrics.compute_balanced_weights(labels))
    tprs = np.concatenate([ranking.compute_tpr(fpr) for fpr in ROC_FPRS])
    return None if np.isnan(tprs).any() else {"fpr": ROC_FPRS, "tpr": tprs.tolist()}


def compute_calibration(view: View, mask: np.ndarray) -> Results | None:
    """Return the non-empty score bins of the rows in `mask`, and their expected calibration error.

    The detector's classes are weighted equally, as in training. Return None unless the scores are
    probabilities and there are both human and machine rows.
    """
    targets, scores = view.targets[mask], view.machine_scores[mask]
    is_machine = targets != view.classes.index(HUMAN)
    if is_machine.all() or not is_machine.any() or scores.min() < 0 or scores.max() > 1 + 1e-4:
        return None
    weights = metrics.compute_balanced_weights(targets)[:, 0]
    bin_indices = np.minimum(scores * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    bins, error = [], 0.0
    for index in np.unique(bin_indices):
        rows = bin_indices == index
        score, fraction = (float(np.average(x[rows], weights=weights[rows])) for x in (scores, is_machine))
        bins.append({"score": score, "machine_fraction": fraction, "rows": int(rows.sum())})
        error += abs(score - fraction) * float(weights[rows].sum() / weights.sum())
    return {"ece": error, "bins": bins}
