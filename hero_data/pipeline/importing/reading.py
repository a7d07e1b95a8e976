"""Reading of a labelled data set, up to the records of a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from upath import UPath

from hero_data.corpus.directory import MARKER_FILE, METADATA_FILE
from hero_data.corpus.schema import CorpusRecord
from hero_data.corpus.verify import verify_corpus
from hero_data.manifest.source import Source
from hero_data.pipeline.importing.annotations import SPAN_COLUMNS
from hero_data.pipeline.importing.classes import LabelResolver, parse_class_declarations, read_corpus_labels
from hero_data.pipeline.importing.importer import Importer, ImportSettings
from hero_data.pipeline.importing.layouts import CORPUS, LAYOUTS, RAID, Layout, detect_layout
from hero_data.pipeline.importing.records import COLUMNS, LabelledRecord, parse_record
from hero_data.runtime.redaction import extract_file_name
from hero_data.runtime.storage import Location, resolve_location
from hero_data.sources.formats import create_config, read_records
from hero_data.sources.record import Record, Records, Unreadable, normalize_column_name
from hero_data.sources.spool import Spool

TEXT_COLUMNS = ("text", RAID.text)


@contextmanager
def read_labelled_data(
    path: Location,
    format: str | None,
    *,
    splits: Mapping[str, float] | None,
    hold_out: Sequence[str],
    labels: dict[str, str],
    classes: Mapping[str, str],
    match_lengths: bool,
    attacks: Sequence[str],
    per_generator: int | None,
    seed: int,
    text_column: str | None,
    **reader_options: Any,
) -> Iterator[tuple[Iterator[CorpusRecord], dict[str, Any]]]:
    """Yield the records of the corpus and its provenance. The parameters are those of `import_corpus`."""
    location, declared_labels = resolve_location(path), parse_class_declarations(classes)
    file_name = extract_file_name(str(location))
    if _is_corpus_directory(location):
        path = verify_corpus(location).directory / "data"
    name = file_name.split(".")[0].strip("*") or "imported"
    text_column = text_column and normalize_column_name(text_column)
    expected_columns = (text_column,) if text_column else TEXT_COLUMNS
    has_offsets = False
    if layout := LAYOUTS.get(format or ""):
        format = None
    else:
        fields = _read_first_fields(read_records(path, format, expect=expected_columns, **reader_options))
        layout = None if text_column else detect_layout(fields)
        has_offsets = any(name in fields for name in SPAN_COLUMNS)
    if layout is CORPUS or text_column == "raw_text":
        declared_labels = read_corpus_labels(location) | declared_labels
    resolver = LabelResolver(layout.select_overrides(labels) if layout else labels, declared_labels)
    if layout:
        text_column, splits = text_column or layout.text, splits or layout.splits
        per_generator = layout.per_generator if per_generator is None else per_generator
        expected_columns = (text_column,)
    # Converting a cell's line endings would shift its offsets.
    verbatim = bool(layout) or has_offsets
    records = read_records(path, format, expect=expected_columns, verbatim=verbatim, **reader_options)
    fractions = {split: float(fraction) for split, fraction in splits.items()} if splits else None
    source = create_config(Source, path, None, {"name": "imported", "splits": fractions})
    settings = ImportSettings(
        hold_out=list(hold_out),
        verbatim=bool(layout),
        match_lengths=match_lengths and not layout,
        attacks=attacks,
        per_generator=per_generator or 0,
        seed=seed,
    )
    with Spool[LabelledRecord]() as labelled, Spool[Unreadable]() as unreadable:
        importer = Importer(labelled, unreadable, source, settings, resolver)
        importer.load_records(_parse_records(records, layout, text_column or "text", name, resolver))
        inputs = {"file": file_name, "layout": layout and layout.name, "labels": labels}
        provenance = {
            "name": name,
            "note": "Imported. Its labels are those of the original data set.",
            "labels": resolver.infos,
            "imported": inputs
            | {"splits": source.splits}
            | vars(settings)
            | {"verbatim": not importer.has_cleaned_text},
            "ledger": importer.record_counts,
        }
        yield importer.iter_corpus_records(name), provenance


def _read_first_fields(records: Records) -> dict[str, Any]:
    return next((record.fields for record in records if isinstance(record, Record)), {})


def _is_corpus_directory(location: UPath) -> bool:
    """A published copy has no marker file."""
    if location.protocol in ("http", "https") or not location.is_dir():
        return False
    has_metadata = (location / METADATA_FILE).is_file() and (location / "data").is_dir()
    return has_metadata or (location / MARKER_FILE).exists()


def _parse_records(
    records: Records, layout: Layout | None, text_column: str, default_source: str, resolver: LabelResolver
) -> Iterator[LabelledRecord | Unreadable]:
    columns, validated_files = COLUMNS | {"text": (text_column,)}, set()
    for record in records:
        if isinstance(record, Unreadable):
            yield record
        elif layout:
            if record.file not in validated_files:
                layout.validate_columns(record, text_column)
                validated_files.add(record.file)
            yield layout.parse_record(record, columns, resolver)
        else:
            yield parse_record(record, columns, default_source, resolver)
