"""Scores for RAID's unlabelled test file, in the format of its leaderboard."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import batched, chain, tee
from pathlib import Path
from typing import IO, Any

import orjson

from hero_data.detection.predictor import CHUNK_SIZE
from hero_data.detector.artifact import Model, require_torch
from hero_data.detector.calibration import compute_machine_scores
from hero_data.detector.preprocessing_pool import map_chunks
from hero_data.detector.pretrained import open_detector
from hero_data.errors import HeroError, InputError
from hero_data.pipeline.importing.layouts import RAID
from hero_data.runtime import storage
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import Location, compute_digest
from hero_data.sources.formats import read_records
from hero_data.sources.record import Unreadable, format_cell, normalize_column_name

log = logging.getLogger(__name__)
type Rows = Iterator[tuple[str, str]]  # id and text


def write_submission(
    model: Location,
    path: Location,
    out: Location,
    *,
    human_label: str | None = None,
    device: str | None = None,
    overwrite: bool = False,
    **reader_options: Any,
) -> int:
    """Write `[{"id", "score"}]` to the file `out`, and return the row count. An interrupted call resumes."""
    require_torch()
    output_path = storage.resolve_location(out)
    if not storage.is_local(output_path) or output_path.is_dir():
        raise InputError(f"{out}: the output must be a local file, such as predictions.json.")
    if output_path.exists() and not overwrite:
        raise InputError(f"{out}: exists, so it was not modified. Choose another name, or pass --overwrite.")
    detector = open_detector(model, human_label)
    # Reading is much faster than scoring, so an invalid last row is reported now and not hours later.
    row_count = _count_rows(_read_rows(path, reader_options))
    storage.make_directory(output_path.parent)
    model_digest = compute_digest(detector.metadata.run_digest, detector.metadata.checksums)
    journal_path = Path(f"{output_path.path}.{model_digest[:8]}.partial")
    conflict_error = HeroError(f"{out}: another process is writing it. Wait, or choose another name.")
    with storage.lock_file(f"{journal_path}.lock", conflict_error), journal_path.open("a+b") as journal:
        completed_count, remaining_rows = _resume_journal(journal, _read_rows(path, reader_options))
        if completed_count:
            log.info(f"Resuming after {completed_count:,} texts")
        _score_rows(detector, remaining_rows, row_count - completed_count, journal, device)
        journal.seek(0)
        with storage.write_atomically(output_path) as file:
            for index, (id, _, score) in enumerate(map(orjson.loads, journal)):
                file.write((b",\n" if index else b"[") + orjson.dumps({"id": id, "score": score}))
            file.write(b"]\n")
        journal_path.unlink()
        Path(f"{journal_path}.lock").unlink(missing_ok=True)
    return row_count


def _read_rows(path: Location, reader_options: dict[str, Any]) -> Rows:
    text_column = normalize_column_name(reader_options.get("text_column") or RAID.text)
    for record in read_records(path, expect=(text_column,), verbatim=True, **reader_options):
        if isinstance(record, Unreadable):
            raise InputError(f"{record.location}: {record.detail}. RAID needs a score for every row.")
        id, text = format_cell(record.fields.get("id")), record.fields.get(text_column)
        if not id or not isinstance(text, str):
            raise InputError(
                f"{record.location}: has no `{text_column if id else 'id'}`. Every row needs one."
            )
        yield id, text


def _count_rows(rows: Rows) -> int:
    ids: set[str] = set()
    has_text = False
    with Progress("Reading", unit="texts") as progress:
        for id, text in rows:
            if id in ids:
                raise InputError(f"Duplicate id `{id}`: the leaderboard accepts one score per id.")
            ids.add(id)
            has_text = has_text or bool(text.strip())
            progress.advance()
    if not has_text:
        raise InputError("The file has no rows to score, or the text of every row is empty.")
    return len(ids)


def _resume_journal(journal: IO[bytes], rows: Rows) -> tuple[int, Rows]:
    """Truncate `journal` at its first incomplete or stale line. Return its line count and the other rows."""
    line_count = offset = journal.seek(0)
    for id, text in rows:
        line, stored_key = journal.readline(), None
        with suppress(orjson.JSONDecodeError):
            stored_key = orjson.loads(line)[:2]
        if stored_key != [id, compute_digest(text)] or not line.endswith(b"\n"):
            rows = chain([(id, text)], rows)
            break
        line_count, offset = line_count + 1, offset + len(line)
    journal.truncate(offset)
    return line_count, rows


def _score_rows(model: Model, rows: Rows, row_count: int, journal: IO[bytes], device: str | None) -> None:
    """Score the prefix of each text, as `evaluate` does."""
    from hero_data.detector.scorer import load_scorer

    scorer = load_scorer(model, device)
    chunks, copies = tee(batched(rows, CHUNK_SIZE, strict=False))
    encode = partial(scorer.preprocessor.encode_prefixes, max_length=scorer.lengths[-1])
    encoded_chunks = map_chunks(
        encode, ([text for _, text in chunk] for chunk in copies), scorer.worker_count
    )
    with Progress("Scoring", row_count, "texts") as progress:
        for sequences, chunk in zip(encoded_chunks, chunks, strict=True):
            scores = compute_machine_scores(scorer.score_prefixes(sequences).mean(axis=1), scorer.classes)
            for (id, text), score in zip(chunk, scores.tolist(), strict=True):
                journal.write(orjson.dumps([id, compute_digest(text), min(1.0, score)]) + b"\n")
            journal.flush()
            progress.advance(len(chunk))
