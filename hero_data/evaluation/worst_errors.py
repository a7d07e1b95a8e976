"""The rows on which a detector is most wrong. metrics.json has their ids, and the report their texts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hero_data.corpus.queries import build_membership_filter, iter_batches
from hero_data.evaluation.bootstrap import Results
from hero_data.evaluation.decisions import list_span_pairs
from hero_data.evaluation.scores import Scores
from hero_data.evaluation.selection import Selection
from hero_data.evaluation.span_metrics import Offsets, build_mask, count_characters, select_machine_offsets
from hero_data.labels import HUMAN


class Segment(NamedTuple):
    text: str
    is_machine: bool
    is_predicted: bool


def find_worst_errors(scores: Scores, machine_scores: np.ndarray, count: int) -> dict[str, list[Results]]:
    """Return up to `count` rows of each type of error, the worst first."""
    is_human, pairs = scores.get_column("label") == HUMAN, list_span_pairs(scores)
    wrong_counts = np.zeros(len(scores.rows))
    for index, pair in pairs.items():
        overlap, actual_count, predicted_count = count_characters(*pair)
        wrong_counts[index] = actual_count + predicted_count - 2 * overlap

    def describe_row(index: int) -> Results:
        columns = ("id", "source", "label", "generator")
        return {name: scores.rows[name][index].as_py() for name in columns} | {
            "machine_score": float(machine_scores[index]),
            "actual_spans": list(map(list, select_machine_offsets(scores.rows["spans"][index].as_py()))),
            "predicted_spans": list(map(list, pairs[index][1])) if pairs else None,
        }

    def select_worst(mask: np.ndarray, losses: np.ndarray) -> list[Results]:
        indices = np.flatnonzero(mask & scores.is_standard)
        return [describe_row(int(i)) for i in indices[np.argsort(-losses[indices], stable=True)[:count]]]

    return {
        "human": select_worst(is_human, machine_scores),
        "machine": select_worst(~is_human, -machine_scores),
        "spans": select_worst(scores.is_mixed & (wrong_counts > 0), wrong_counts),
    }


def read_error_segments(selection: Selection, errors: dict[str, list[Results]]) -> dict[str, list[Segment]]:
    """Return the text of each row of `errors` by its id, split at every actual and predicted boundary."""
    rows = {row["id"]: row for group in errors.values() for row in group}
    row_filter = build_membership_filter("id", list(rows))
    return {
        id: split_text(text, rows[id]["actual_spans"], rows[id]["predicted_spans"] or [])
        for batch in iter_batches(selection.corpus, selection.split, ["id", "text"], row_filter)
        for id, text in zip(batch["id"], batch["text"], strict=True)
    }


def split_text(text: str, actual: Offsets, predicted: Offsets) -> list[Segment]:
    is_machine, is_predicted = build_mask(actual, len(text)), build_mask(predicted, len(text))
    bounds = sorted({0, len(text)}.union(*actual, *predicted))
    return [Segment(text[i:j], bool(is_machine[i]), bool(is_predicted[i])) for i, j in pairwise(bounds)]
