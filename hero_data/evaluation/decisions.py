"""Metrics of the flags and spans that `detect` gives the rows of a corpus."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.stats import binomtest

from hero_data.evaluation.bootstrap import Results
from hero_data.evaluation.scores import Scores
from hero_data.evaluation.span_metrics import Offsets, measure_spans, select_machine_offsets
from hero_data.labels import HUMAN


def measure_false_positives(scores: Scores) -> Results | None:
    """Return the fraction of unattacked human rows that are flagged, or None if none has a decision."""
    mask = scores.is_standard & (scores.get_column("label") == HUMAN)
    flags, sources = scores.decisions["flagged"].filter(mask), scores.get_column("source")[mask]
    if flags.null_count == len(flags):
        return None
    by_source = {name: _measure_flags(flags.filter(sources == name)) for name in np.unique(sources)}
    return _measure_flags(flags) | {"by_source": by_source}


def _measure_flags(flags: pa.ChunkedArray) -> Results:
    """The interval is exact (Clopper–Pearson), since a bootstrap gives 0 to 0 if no row is flagged."""
    decided = flags.drop_null().to_pylist()
    test = binomtest(sum(decided), len(decided)) if decided else None
    return {
        "fpr": test and float(test.statistic),
        "intervals": {"fpr": test and list(map(float, test.proportion_ci()))},
        "flagged": sum(decided),
        "rows": len(decided),
        "undecided": flags.null_count,
    }


def list_span_pairs(scores: Scores) -> dict[int, tuple[Offsets, Offsets]]:
    """Return the actual and predicted machine offsets by row index. Whole-text detectors give none."""
    if scores.decisions["machine_fraction"].null_count == len(scores.rows):
        return {}
    indices = np.flatnonzero(scores.is_standard)
    columns = (table["spans"].take(indices).to_pylist() for table in (scores.rows, scores.decisions))
    return {
        int(index): (select_machine_offsets(actual), select_machine_offsets(predicted or []))
        for index, actual, predicted in zip(indices, *columns, strict=True)
    }


def measure_span_breakdowns(scores: Scores, sample_count: int) -> Results | None:
    """Return the span metrics of all rows, of the mixed classes together, and of each mixed class."""
    if not (pairs := list_span_pairs(scores)):
        return None
    labels, source_ids = scores.get_column("label"), scores.get_column("source_id")
    mixed_labels = np.unique(labels[scores.is_mixed & scores.is_standard]).tolist()

    def measure_labels(selected_labels: Sequence[str]) -> Results:
        indices = [index for index in pairs if labels[index] in selected_labels]
        actual, predicted = zip(*map(pairs.__getitem__, indices), strict=True)
        return measure_spans(actual, predicted, source_ids[indices].tolist(), sample_count)

    return measure_labels(np.unique(labels).tolist()) | {
        "mixed": measure_labels(mixed_labels) if mixed_labels else None,
        "by_class": {label: measure_labels([label]) for label in mixed_labels},
    }
