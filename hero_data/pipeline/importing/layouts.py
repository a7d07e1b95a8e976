"""The layouts that are imported verbatim: a hero-data corpus, RAID and COLING 2025 Task 1.

The splits and sample sizes of the last two are the Leidos paper's.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from hero_data.corpus.schema import ROW_SCHEMA, Row
from hero_data.errors import InputError
from hero_data.labels import HUMAN
from hero_data.manifest.sampling import RAID_GRID
from hero_data.pipeline.importing.annotations import AnnotationError, parse_nested_cell
from hero_data.pipeline.importing.classes import LabelResolver, find_bundled_class
from hero_data.pipeline.importing.records import LabelledRecord, create_malformed_record, parse_record
from hero_data.sources.record import Columns, Record, Unreadable, format_cell
from hero_data.text.attacks import ATTACKS, MODEL_ATTACKS
from hero_data.text.spans import build_spans

RAID_TRAINING_ROWS = 5_615_820
_PENALTY_SUFFIXES = {"no": "", "false": "", "yes": "_penalty", "true": "_penalty"}
_ROW_ADAPTER = TypeAdapter(Row)
_ROW_FIELDS = [(field.name, field.type == pa.string(), field.nullable) for field in ROW_SCHEMA]


@dataclass(frozen=True)
class Layout:
    name: str
    text: str  # the name of the text column
    other_columns: Columns
    parse_record: Callable[[Record, dict[str, Columns], LabelResolver], LabelledRecord | Unreadable]
    splits: Mapping[str, float] | None = None
    per_generator: int = 0

    def select_overrides(self, labels: Mapping[str, str]) -> Mapping[str, str]:
        """Return the mapping from the file's labels to classes, given the user's in `labels`."""
        if self is COLING:
            return {"0": HUMAN, "1": find_bundled_class("document", None), **labels}
        return {} if self is RAID else labels

    def validate_columns(self, record: Record, text_column: str) -> None:
        required_columns = text_column, *self.other_columns
        if missing := [name for name in required_columns if name not in record.fields]:
            hint = " For RAID's unlabelled test file, use `hero-data submission`."
            raise InputError(
                f"{record.file}: has no column `{missing[0]}`. The format `{self.name}` requires "
                f"{', '.join(required_columns)}.{hint if self is RAID and 'model' in missing else ''}"
            )


def detect_layout(fields: Mapping[str, object]) -> Layout | None:
    """Recognize a layout by the `fields` of a file's first record."""
    if "text" not in fields:
        return RAID if RAID.text in fields else None
    if fields.keys() >= set(CORPUS.other_columns):
        return CORPUS
    return COLING if fields.keys() >= {"sub_source", *COLING.other_columns} else None


def _parse_corpus_record(
    record: Record, columns: dict[str, Columns], resolver: LabelResolver
) -> LabelledRecord | Unreadable:
    """Accept a shard's row, also after conversion to a format that has no null or no types."""
    try:
        return _parse_row(record, columns, resolver)
    except AnnotationError as error:
        return create_malformed_record(record, str(error), record.fields.get("text"))


def _parse_row(
    record: Record, columns: dict[str, Columns], resolver: LabelResolver
) -> LabelledRecord | Unreadable:
    entries = parse_nested_cell(record.fields.get("spans"), "spans")
    # A single span covers the text even if that was edited after it was exported.
    is_single_span = isinstance(entries, list) and len(entries) == 1
    record = replace(record, fields=record.fields | {"spans": None if is_single_span else entries})
    labelled = parse_record(record, columns, "corpus", resolver)
    if isinstance(labelled, Unreadable):
        return labelled
    spans = build_spans([(len(labelled.text), labelled.label)]) if is_single_span else labelled.spans
    values: dict[str, object] = {"title": None}
    for name, is_string, is_nullable in _ROW_FIELDS:
        cell = record.fields.get(name)
        if format_cell(cell) or (is_string and not is_nullable):
            values[name] = format_cell(cell) if is_string and not isinstance(cell, str) else cell
    values |= {"text": labelled.text, "label": labelled.label, "split": None, "spans": spans}
    try:
        row = _ROW_ADAPTER.validate_python(values | {"metadata": _parse_metadata(record)})
    except ValidationError as error:
        detail = f"its `{error.errors()[0]['loc'][0]}` is missing or invalid"
        return create_malformed_record(record, detail, labelled.text)
    labelled = replace(labelled, article_key=labelled.source_id, source_id="", related_id="")
    return replace(labelled, id=row.id, attack=row.attack, row=row)


def _parse_metadata(record: Record) -> object:
    """Return a mapping if the cell is one, or is a list of its entries as in a shard."""
    entries = parse_nested_cell(record.fields.get("metadata"), "metadata")
    if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
        return {format_cell(entry.get("key")): entry.get("value") for entry in entries}
    return entries


def _parse_coling_record(
    record: Record, columns: dict[str, Columns], resolver: LabelResolver
) -> LabelledRecord | Unreadable:
    return parse_record(record, columns, "coling", resolver)


def _parse_raid_record(
    record: Record, columns: dict[str, Columns], resolver: LabelResolver
) -> LabelledRecord | Unreadable:
    names = "model", "attack", "decoding", "repetition_penalty"
    model, attack, strategy, penalty = (format_cell(record.fields.get(name)).lower() for name in names)
    label = model and (HUMAN if model == HUMAN else find_bundled_class("document", None))
    columns = columns | {"source": ("domain",), "generator": ("model",)}
    labelled = parse_record(
        replace(record, fields=record.fields | {"label": label}), columns, "raid", resolver
    )
    if isinstance(labelled, Unreadable):
        return labelled
    if attack not in (attacks := ("none", *ATTACKS, *MODEL_ATTACKS)):
        raise InputError(f"{record.location}: unknown attack `{attack[:100]}`. Use {', '.join(attacks)}.")
    decoding = None if label == HUMAN else strategy + _PENALTY_SUFFIXES.get(penalty, "?")
    if decoding is not None and decoding not in RAID_GRID:
        raise InputError(
            f"{record.location}: unknown decoding setting `{strategy[:100]}` with `repetition_penalty` "
            f"`{penalty[:100]}`. Expected greedy or sampling, with yes or no."
        )
    row_id = format_cell(record.fields.get("id")) or None
    return replace(labelled, id=row_id, decoding=decoding, attack=None if attack == "none" else attack)


# The paper's counts as fractions, so that a source text has the same split in each of RAID's files.
_VALIDATION, _TEST = 50_000 / RAID_TRAINING_ROWS, 400_000 / RAID_TRAINING_ROWS
_RAID_SPLITS = {"train": 1 - _VALIDATION - _TEST, "validation": _VALIDATION, "test": _TEST}
_RAID_COLUMNS = "id", "source_id", "model", "decoding", "repetition_penalty", "attack", "domain"
RAID = Layout("raid", "generation", _RAID_COLUMNS, _parse_raid_record, _RAID_SPLITS)
COLING = Layout("coling", "text", ("source", "model", "label"), _parse_coling_record, {"test": 1.0}, 10_000)
CORPUS = Layout(
    "corpus", "text", ("id", "source_id", "original_id", "source", "label", "raw_text"), _parse_corpus_record
)
LAYOUTS = {layout.name: layout for layout in (RAID, COLING)}
