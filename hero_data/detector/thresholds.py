"""The thresholds of a model of either head."""

from collections.abc import Sequence

import pyarrow as pa

from hero_data.detector.artifact import ModelMetadata
from hero_data.detector.calibration import fit_thresholds
from hero_data.detector.span_calibration import fit_span_thresholds


def fit_model_thresholds(
    metadata: ModelMetadata, calibration: pa.Table, flagged_classes: Sequence[str], fpr: float
) -> dict[int, float]:
    """Return a threshold by the lower bound of each length bin. It is empty if `fpr` needs more rows."""
    fit = fit_span_thresholds if metadata.recipe.head == "token" else fit_thresholds
    return fit(calibration, metadata.classes, flagged_classes, fpr)
