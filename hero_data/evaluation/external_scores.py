"""Scores from a file that another detector wrote."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Json, ValidationError

from hero_data.detector.recipe import load_bundled_recipe
from hero_data.errors import InputError
from hero_data.evaluation.scores import DECISION_SCHEMA, Scores
from hero_data.evaluation.selection import Selection
from hero_data.labels import HUMAN, MACHINE, LabelInfo
from hero_data.runtime.storage import Location
from hero_data.sources.formats import read_records
from hero_data.sources.record import Unreadable, normalize_column_name
from hero_data.text.spans import Span


class Decision(BaseModel):
    """The optional fields of a record, as `detect` prints them."""

    flagged: bool | None = None
    machine_fraction: float | None = None
    spans: list[Span] | Json[list[Span]] | None = None


def read_external_scores(path: Location, selection: Selection) -> Scores:
    """Read records with a row's `id`, and `probabilities`, a `p_<class>` per class, or one `score`."""
    rows, infos = selection.rows, selection.corpus.labels
    scores_by_id: dict[str, dict[str, float]] = {}
    decisions_by_id: dict[str, dict[str, Any]] = {}
    classes: list[str] = []
    for record in read_records(path, expect=("id",)):
        if isinstance(record, Unreadable):
            raise InputError(f"{record.location}: {record.detail}.")
        scores = _parse_record(record.fields, record.location)
        classes = classes or list(scores)
        if scores.keys() != set(classes):
            raise InputError(f"{record.location}: expected the first record's classes: {', '.join(classes)}.")
        if scores_by_id.setdefault(str(record.fields["id"]), scores) is not scores:
            raise InputError(f"{record.location}: duplicate id `{record.fields['id']}`.")
        decisions_by_id[str(record.fields["id"])] = _parse_decision(record.fields, record.location)
    ids = rows["id"].to_pylist()
    if missing_ids := [id for id in ids if id not in scores_by_id]:
        raise InputError(
            f"{path}: has no score for {len(missing_ids):,} of the {len(ids):,} rows, such as "
            f"`{missing_ids[0]}`. Score every row of the split, under its `id` in the corpus."
        )
    values = np.array([[scores_by_id[id][name] for name in classes] for id in ids])
    for id, spans in zip(ids, rows["spans"].to_pylist(), strict=True):
        length = spans[-1]["end"] if spans else math.inf
        if not all(0 <= s["start"] <= s["end"] <= length for s in decisions_by_id[id]["spans"] or []):
            raise InputError(f"{path}: the `spans` of `{id}` are not within that row's `text`.")
    decisions = pa.Table.from_pylist([decisions_by_id[id] for id in ids], DECISION_SCHEMA)
    labels = _resolve_label_map("distilbert", infos)
    # Readers normalize column names, so `p_<class>` may have lost its case.
    generators = set(rows["generator"].drop_null().unique().to_pylist()) - {*labels, MACHINE}
    names = [*generators, *labels]
    aliases = {normalize_column_name(name): name for name in names} | {name: name for name in names}
    classes = [aliases.get(name, name) for name in classes]
    if HUMAN in classes and generators.intersection(classes):
        return Scores(
            rows, classes, _resolve_label_map("leidos-mc", infos), values, decisions, by_generator=True
        )
    return Scores(rows, classes, _infer_label_map(classes, infos, path), values, decisions)


def _parse_decision(fields: Mapping[str, Any], location: str) -> dict[str, Any]:
    values = {name: fields[name] for name in Decision.model_fields if fields.get(name) not in (None, "")}
    if "machine_fraction" not in values:
        values.pop("spans", None)  # it may be the corpus's own column
    try:
        return Decision.model_validate(values).model_dump()
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise InputError(f"{location}: `{name}` is not as `detect` prints it.") from error


def _parse_record(fields: Mapping[str, Any], location: str) -> dict[str, float]:
    class_scores = fields.get("probabilities") or {k[2:]: v for k, v in fields.items() if k.startswith("p_")}
    score = fields.get("score", fields.get("machine_score"))
    if "id" not in fields or not isinstance(class_scores, dict) or not (class_scores or score is not None):
        raise InputError(f"{location}: expected an `id`, and `probabilities`, `p_<class>` or `score`.")
    if class_scores:
        return {name: _parse_score(value, location) for name, value in class_scores.items()}
    return {HUMAN: 1 - _parse_score(score, location), MACHINE: _parse_score(score, location)}


def _parse_score(value: Any, location: str) -> float:
    with suppress(TypeError, ValueError):
        if math.isfinite(score := float(value)):
            return score
    raise InputError(f"{location}: the score `{value}` is not a finite number.")


def _resolve_label_map(recipe_name: str, infos: Mapping[str, LabelInfo]) -> dict[str, str | None]:
    return load_bundled_recipe(recipe_name).resolve_labels(infos).labels


def _infer_label_map(
    classes: list[str], infos: Mapping[str, LabelInfo], path: Location
) -> dict[str, str | None]:
    label_maps = [_resolve_label_map(name, infos) for name in ("distilbert", "distilbert-4", "leidos-bc")]
    for label_map in label_maps:
        if HUMAN in classes and len(classes) > 1 and set(classes) <= set(label_map.values()):
            return label_map
    alternatives = "; or ".join(", ".join(dict.fromkeys(map(str, m.values()))) for m in label_maps)
    raise InputError(
        f"{path}: has the classes {', '.join(classes)}. Expected `human` and others of {alternatives}; "
        "or human and generators."
    )
