"""Refitting a model's thresholds on the user's own human texts."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hero_data import metrics
from hero_data.detection.predictor import CHUNK_SIZE
from hero_data.detection.records import InputRecord, read_input_records
from hero_data.detector import artifact
from hero_data.detector.artifact import CALIBRATION_FILE, FORMAT_VERSION, METADATA_FILE, Model
from hero_data.detector.calibration import (
    CALIBRATION_SCHEMA,
    COMPLETE,
    DEFAULT_FPR,
    EVALUATION,
    migrate_table,
)
from hero_data.detector.inputs import MIN_TOKENS
from hero_data.errors import HeroError, InputError
from hero_data.labels import HUMAN
from hero_data.runtime import output_directory
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import Location, list_locations, make_directory, resolve_location
from hero_data.sources.documents import Document

log = logging.getLogger(__name__)
STAGING_DIRECTORY = ".unfinished-calibration"


def calibrate_detector(
    model: Location,
    paths: Location | Sequence[Location],
    format: str | None = None,
    *,
    device: str | None = None,
    **reader_options: Any,
) -> Model:
    """Refit the thresholds of `model` on the human texts in `paths`, and replace it atomically.

    Each path is a source, and the thresholds hold for the worst one. The weights do not change.
    """
    artifact.require_torch()
    from hero_data.training.calibration import write_calibration

    previous = artifact.open_model(model)
    streams = [read_input_records([path], format, reader_options) for path in list_locations(paths)]
    user_rows = _score_sources(previous, streams, device)
    directory, names = resolve_location(previous.directory), [CALIBRATION_FILE, METADATA_FILE]
    with output_directory.lock_output_directory(directory):
        if artifact.read_model_metadata(previous.directory) != previous.metadata:
            raise HeroError(f"{directory}: another process replaced the model. Run the same command again.")
        is_retained = (pc.field("label") != HUMAN) | (pc.field("input") == EVALUATION)
        retained_rows = migrate_table(previous.read_table(CALIBRATION_FILE)).filter(is_retained)
        metadata = previous.metadata.model_copy(update={"format_version": FORMAT_VERSION}, deep=True)
        try:
            make_directory(directory / STAGING_DIRECTORY)
            table = pa.concat_tables([retained_rows, user_rows])
            write_calibration(previous.directory / STAGING_DIRECTORY, metadata, table)
            output_directory.commit_result(directory / STAGING_DIRECTORY, names, names)
        finally:
            output_directory.discard_staged_result(directory / STAGING_DIRECTORY)
    return Model(previous.directory, metadata)


def _score_sources(model: Model, streams: list[Iterator[InputRecord]], device: str | None) -> pa.Table:
    """Return the calibration rows. Sources with too few texts for a threshold are pooled."""
    from hero_data.detector.scorer import load_scorer
    from hero_data.training.calibration import score_texts

    scorer, min_count = load_scorer(model, device), metrics.compute_min_negative_count(DEFAULT_FPR)
    records: list[dict[str, Any]] = []
    record_count = 0
    with Progress("Fitting thresholds", unit="texts") as progress:
        for path_number, stream in enumerate(streams, 1):
            for chunk in batched(stream, CHUNK_SIZE, strict=False):
                if error := next((entry.error for entry in chunk if entry.error), None):
                    raise error
                documents = [entry.record for entry in chunk if isinstance(entry.record, Document)]
                texts = scorer.encode_raw_texts([d.text for d in documents], [d.title for d in documents])
                records += score_texts(scorer, texts, [f"path {path_number}"] * len(texts))
                record_count += len(chunk)
                progress.advance(len(chunk))
    text_counts = Counter(record["source"] for record in records if record["input"] == COMPLETE)
    if text_counts.total() < min_count:
        raise InputError(
            f"Calibration needs {min_count} English texts of at least {MIN_TOKENS} tokens, and "
            f"{text_counts.total():,} of these {record_count:,} records qualify. The model was not modified."
        )
    log.info(f"Calibrating on {text_counts.total():,} of {record_count:,} records")
    for record in records:
        source = record["source"] if text_counts[record["source"]] >= min_count else None
        record |= {"label": HUMAN, "class": HUMAN, "source": source}
    return pa.Table.from_pylist(records, CALIBRATION_SCHEMA)
