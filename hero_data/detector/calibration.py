"""Decision thresholds, fitted on validation rows for a target false-positive rate.

The distribution of scores depends on length: short texts are less reliable, and a long text has more windows
that can score high. So each length bin, from one of `CALIBRATION_LENGTHS` to the next, has its own threshold.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from hero_data import metrics
from hero_data.detector.artifact import ModelMetadata
from hero_data.detector.inputs import MIN_TOKENS
from hero_data.errors import InputError
from hero_data.labels import HUMAN

DEFAULT_FPR = 0.05
CALIBRATION_LENGTHS = (MIN_TOKENS, 128, 256, 512, 1024, 2048, 4096)
# Added to a threshold's log-odds, since the device, the dtype and a batch's padding shift a score slightly.
ROUNDING_MARGIN = 0.05
# The values of `input`: a raw text as `detect` scores it, its prefix, or a row as `evaluate` scores it.
COMPLETE, PREFIX, EVALUATION = "complete", "prefix", "evaluation"
CALIBRATION_SCHEMA = pa.schema(
    {
        "label": pa.string(),
        "class": pa.string(),
        "source": pa.string(),  # null where the rows of a label are pooled
        "input": pa.string(),
        "length": pa.int32(),
        "probabilities": pa.list_(pa.float64()),
    }
)
FULL_LENGTH = 2**31 - 1  # the `length` of a complete text in format 1


def get_flagged_classes(metadata: ModelMetadata) -> list[str]:
    """Return the classes flagged by default. Paraphrase and translation are benign uses (figure 1)."""
    if metadata.recipe.by_generator:
        return [name for name in metadata.classes if name != HUMAN]
    labels = [label for label, kind in metadata.kinds.items() if kind == "generated"]
    classes = {metadata.recipe.labels.get(label) for label in labels} - {HUMAN}
    return [name for name in metadata.classes if name in classes]


def compute_machine_scores(probabilities: np.ndarray, classes: list[str]) -> np.ndarray:
    """Return 1 − p(human) as the sum of the other classes, since the subtraction can round to 0."""
    return np.delete(probabilities, classes.index(HUMAN), axis=-1).sum(axis=-1)


def compute_flag_scores(
    probabilities: np.ndarray, classes: list[str], flagged_classes: Sequence[str]
) -> np.ndarray:
    return probabilities[..., [*map(classes.index, flagged_classes)]].sum(axis=-1).clip(max=1)


def list_human_lengths(calibration: pa.Table) -> list[int]:
    """Return the token counts of the human validation texts, longest first."""
    return sorted(_select_human_rows(calibration, COMPLETE)["length"].to_pylist(), reverse=True)


def fit_thresholds(
    calibration: pa.Table, classes: list[str], flagged_classes: Sequence[str], fpr: float
) -> dict[int, float]:
    """Return a threshold by lower bound, for each length bin that enough human texts reach for `fpr`.

    It is the highest of the thresholds for each source of each label whose class is not flagged.
    """
    table = select_negative_rows(calibration, flagged_classes)
    scores = compute_flag_scores(get_probabilities(table, classes), classes, flagged_classes)
    labels, inputs, lengths = (table[name].to_numpy() for name in ("label", "input", "length"))
    groups, min_count = index_groups(table), metrics.compute_min_negative_count(fpr)

    def fit_range(mask: np.ndarray, min_length: int, max_length: int) -> float:
        """With under `min_count` rows in the range, use their maximum or the nearest lengths' threshold."""
        distances = np.maximum(min_length - lengths[mask], lengths[mask] - max_length).clip(min=0)
        nearest = distances <= np.sort(distances)[:min_count][-1]
        return max(_fit_negatives(scores[mask][rows], fpr) for rows in (distances == 0, nearest))

    def fit_group(group: int, length: int) -> float:
        is_prefix, is_complete = ((groups == group) & (inputs == kind) for kind in (PREFIX, COMPLETE))
        thresholds = [fit_range(is_prefix, bound, bound) for bound in (length, 2 * length)]
        # Short texts can differ in kind from the prefixes of long ones, which would outnumber them in a pool.
        complete_count = np.count_nonzero(is_complete & (length <= lengths) & (lengths < 2 * length))
        if complete_count >= (1 if labels[is_complete][0] == HUMAN else min_count):
            thresholds.append(fit_range(is_complete, length, 2 * length - 1))
        return max(thresholds)

    human_lengths = lengths[(labels == HUMAN) & (inputs == COMPLETE)]
    return {
        length: add_rounding_margin(max(fit_group(group, length) for group in set(groups)))
        for length in CALIBRATION_LENGTHS
        if np.count_nonzero(human_lengths >= length) >= min_count
    }


def add_rounding_margin(threshold: float) -> float:
    return float(expit(logit(threshold) + ROUNDING_MARGIN))


def select_negative_rows(calibration: pa.Table, flagged_classes: Sequence[str]) -> pa.Table:
    """Return the rows that were scored as `detect` does, and whose class is not in `flagged_classes`."""
    is_flagged = pc.field("class").isin(pa.array(flagged_classes, pa.string()))
    return migrate_table(calibration).filter((pc.field("input") != EVALUATION) & ~is_flagged)


def index_groups(calibration: pa.Table) -> np.ndarray:
    """Return an integer per row, which is the same for rows of one label and source."""
    keys = pc.binary_join_element_wise(calibration["label"], calibration["source"].fill_null(""), "/")
    return np.unique(keys.to_numpy(), return_inverse=True)[1]


def select_threshold(token_count: int, thresholds: dict[int, float]) -> float:
    return thresholds[max(length for length in thresholds if length <= token_count)]


def fit_machine_threshold(calibration: pa.Table, classes: list[str], fpr: float) -> float | None:
    """Return the `machine_score` that at most `fpr` of human rows reach in `evaluate`, at 95% confidence."""
    probabilities = get_probabilities(_select_human_rows(calibration, EVALUATION), classes)
    threshold = metrics.fit_conservative_threshold(compute_machine_scores(probabilities, classes), fpr)
    return None if threshold is None else float(np.nextafter(threshold, np.inf))


def _fit_negatives(negatives: np.ndarray, fpr: float) -> float:
    threshold = metrics.fit_conservative_threshold(negatives, fpr)
    return float(negatives.max(initial=0)) if threshold is None else threshold


def _select_human_rows(calibration: pa.Table, kind: str) -> pa.Table:
    return migrate_table(calibration).filter((pc.field("label") == HUMAN) & (pc.field("input") == kind))


def get_probabilities(calibration: pa.Table, classes: list[str]) -> np.ndarray:
    values = calibration["probabilities"].combine_chunks().flatten().to_numpy()
    if not np.isfinite(values).all():
        raise InputError("The model's calibration.parquet has non-finite scores. Train the model again.")
    return values.reshape(-1, len(classes))


def migrate_table(calibration: pa.Table) -> pa.Table:
    """Convert format 1, which has four rows per text: at 64, 128, 256 tokens and `FULL_LENGTH`.

    It has no token counts, but a row that did not truncate the text has exactly the complete text's scores.
    """
    if "input" in calibration.column_names:
        return pa.concat_tables([CALIBRATION_SCHEMA.empty_table(), calibration], promote_options="default")
    rows, records = calibration.to_pylist(), []
    for *prefixes, complete in zip(*(rows[index::4] for index in range(4)), strict=True):
        prefixes[1:] = [row for row in prefixes[1:] if row["probabilities"] != complete["probabilities"]]
        complete["length"] = prefixes[-1]["length"]  # a lower bound
        records += [row | {"input": PREFIX} for row in prefixes]
        records += [complete | {"input": kind} for kind in (COMPLETE, EVALUATION)]
    return pa.Table.from_pylist([row | {"label": row["class"]} for row in records], CALIBRATION_SCHEMA)
