"""A model's scores for the selected rows, and their cache in a Parquet file."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError
from upath import UPath

from hero_data.corpus.schema import ROW_SCHEMA
from hero_data.detector.artifact import Model
from hero_data.evaluation.selection import ROW_COLUMNS, Selection
from hero_data.labels import HUMAN
from hero_data.runtime.storage import write_atomically

EXPERT_COLUMN = "expert_{expert}_at_{length}"
# These fields of a prediction. `machine_fraction` is null for a whole-text detector.
DECISION_SCHEMA = pa.schema(
    {"flagged": pa.bool_(), "machine_fraction": pa.float64(), "spans": ROW_SCHEMA.field("spans").type}
)


class CacheMetadata(BaseModel):
    """The keys of a scores file's metadata that the model does not supply."""

    key: str
    lengths: list[int]


@dataclass(frozen=True)
class Scores:
    rows: pa.Table
    classes: list[str]
    labels: dict[str, str | None]  # each corpus label's class
    probabilities: np.ndarray  # by row and class
    decisions: pa.Table  # of DECISION_SCHEMA
    expert_lengths: list[int] = field(default_factory=list)
    by_length: dict[int, np.ndarray] = field(default_factory=dict)  # by row, expert and class
    by_generator: bool = False  # a machine row's class is its generator

    @cached_property
    def row_classes(self) -> list[str | None]:
        classes = [self.labels.get(label) for label in self.get_column("label")]
        if not self.by_generator:
            return classes
        return [c and (name or c) for c, name in zip(classes, self.get_column("generator"), strict=True)]

    @cached_property
    def is_standard(self) -> np.ndarray:
        """Whether each row is neither attacked nor partly paraphrased."""
        return self.rows["attack"].is_null().to_numpy() & ~(self.get_column("extent") < 1)

    @cached_property
    def is_mixed(self) -> np.ndarray:
        """Whether each row has both human and machine spans."""
        span_lists = self.rows["spans"].to_pylist()
        return np.array([len({span["label"] == HUMAN for span in spans}) == 2 for spans in span_lists])

    def get_column(self, name: str) -> np.ndarray:
        """Null becomes None in a string column, and NaN in a numeric one."""
        return self.rows[name].to_numpy()


def create_model_scores(
    model: Model,
    selection: Selection,
    probabilities: np.ndarray,
    decisions: pa.Table,
    by_length: dict[int, np.ndarray],
) -> Scores:
    classes, recipe = model.metadata.classes, model.metadata.recipe
    labels, experts = recipe.labels, recipe.lengths if by_length else []
    return Scores(
        selection.rows, classes, labels, probabilities, decisions, experts, by_length, recipe.by_generator
    )


def write_scores(path: UPath, scores: Scores, cache_key: str) -> None:
    """`cache_key` identifies the model, rows and settings for which the file may be reused."""
    columns: dict[str, Any] = {name: scores.rows[name] for name in ROW_COLUMNS}
    columns |= {f"p_{c}": p for c, p in zip(scores.classes, scores.probabilities.T, strict=True)}
    columns |= {name: scores.decisions[name] for name in DECISION_SCHEMA.names}
    for length, values in scores.by_length.items():
        for expert, probabilities in zip(scores.expert_lengths, values.swapaxes(0, 1), strict=True):
            column = pa.FixedSizeListArray.from_arrays(probabilities.ravel(), len(scores.classes))
            columns[EXPERT_COLUMN.format(expert=expert, length=length)] = column
    metadata = {
        "key": cache_key,
        "classes": scores.classes,
        "labels": scores.labels,
        "experts": scores.expert_lengths,
        "by_generator": scores.by_generator,
        "lengths": list(scores.by_length),
    }
    with write_atomically(path) as file:
        pq.write_table(pa.table(columns, metadata={"hero_data": json.dumps(metadata)}), file)


def is_scores_file(path: UPath) -> bool:
    """Return whether `write_scores` wrote `path`."""
    if not path.is_file():
        return False
    with path.open("rb") as file, suppress(OSError, pa.ArrowInvalid):
        return b"hero_data" in (pq.read_schema(file).metadata or {})
    return False


def read_cached_scores(path: UPath, cache_key: str, model: Model, selection: Selection) -> Scores | None:
    """Return None if the file is missing or corrupt, or has the scores of other rows or another model."""
    classes, recipe = model.metadata.classes, model.metadata.recipe

    def read_column(expert: int, length: int) -> np.ndarray:
        column = table[EXPERT_COLUMN.format(expert=expert, length=length)]
        return column.combine_chunks().flatten().to_numpy().reshape(len(table), -1)

    try:
        with path.open("rb") as file:
            table = pq.read_table(file)
        metadata = CacheMetadata.model_validate_json((table.schema.metadata or {})[b"hero_data"])
        if metadata.key != cache_key:
            return None
        means = np.column_stack([table[f"p_{c}"].to_numpy() for c in classes])
        decisions = table.select(DECISION_SCHEMA.names)
        by_length = {n: np.stack([read_column(e, n) for e in recipe.lengths], 1) for n in metadata.lengths}
    except OSError, pa.ArrowInvalid, KeyError, ValidationError:
        return None
    if not np.isfinite(means).all() or (recipe.head == "text" and recipe.lengths[-1] not in by_length):
        return None
    return create_model_scores(model, selection, means, decisions, by_length)
