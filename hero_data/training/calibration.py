"""Scores of held-out texts, on which a model's thresholds are fitted."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hero_data.corpus.queries import build_label_filter
from hero_data.detector.artifact import CALIBRATION_FILE, METADATA_FILE, Model, ModelMetadata
from hero_data.detector.calibration import (
    CALIBRATION_LENGTHS,
    CALIBRATION_SCHEMA,
    COMPLETE,
    EVALUATION,
    PREFIX,
    get_flagged_classes,
)
from hero_data.detector.inputs import EncodedText
from hero_data.detector.recipe import Head
from hero_data.detector.scorer import Scorer, load_scorer
from hero_data.detector.thresholds import fit_model_thresholds
from hero_data.labels import HUMAN
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import compute_checksum, resolve_location, write_json
from hero_data.training.plan import TrainingPlan

MAX_CALIBRATION_ROWS = 5000  # per label and corpus
RECORDED_FPRS = (0.05, 0.01, 0.001)
COLUMNS = ["text", "raw_text", "title", "title_inferred", "source"]

type Record = dict[str, Any]  # a row of `CALIBRATION_SCHEMA`, without `label` and `class`


def score_calibration_rows(plan: TrainingPlan, model: Model, device: str) -> pa.Table:
    """Score the validation rows of unflagged classes as `detect` does, and human ones as `evaluate` does."""
    scorer, recipe = load_scorer(model, device), model.metadata.recipe
    row_limit = min(model.metadata.limit or MAX_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS)
    negative_classes = set(plan.classes) - set(get_flagged_classes(model.metadata))
    negative_labels = {label: name for label, name in recipe.labels.items() if name in negative_classes}
    records = []
    with Progress("Fitting thresholds", unit="texts") as progress:
        for label, name in negative_labels.items():
            for batch in plan.held_out.narrow_rows(build_label_filter([label]), row_limit).iter_batches(
                COLUMNS
            ):
                sources = batch["source"] if recipe.head == "token" else [None] * len(batch["source"])
                scored_inputs = list(score_texts(scorer, _encode_raw_texts(scorer, batch), sources))
                if label == HUMAN:
                    scored_inputs += _score_corpus_texts(scorer, batch["text"], recipe.head)
                records += [{"label": label, "class": name} | record for record in scored_inputs]
                progress.advance(len(sources))
    return pa.Table.from_pylist(records, CALIBRATION_SCHEMA)


def score_texts(
    scorer: Scorer, texts: Sequence[EncodedText], sources: Sequence[str | None]
) -> Iterator[Record]:
    """Yield the scores of each of `texts` that `detect` accepts, and of its prefixes."""
    records: list[Record] = []
    sequences = []
    for text, source in zip(texts, sources, strict=True):
        if not text.exclusion_reason:
            token_count = min(len(text.token_ids), CALIBRATION_LENGTHS[-1])
            inputs = [
                *((PREFIX, n) for n in CALIBRATION_LENGTHS if n <= token_count),
                (COMPLETE, token_count),
            ]
            records += [{"source": source, "input": kind, "length": length} for kind, length in inputs]
            sequences += [text.token_ids] * len(inputs)
    probabilities = scorer.score_truncations(sequences, [record["length"] for record in records])
    return (record | {"probabilities": scores} for record, scores in zip(records, probabilities, strict=True))


def write_calibration(directory: Path, metadata: ModelMetadata, table: pa.Table) -> None:
    """Write `table`, then `metadata` with the table's checksum and thresholds."""
    pq.write_table(table, path := directory / CALIBRATION_FILE)
    metadata.checksums[CALIBRATION_FILE] = compute_checksum(resolve_location(path))
    for fpr in RECORDED_FPRS:
        thresholds = fit_model_thresholds(metadata, table, get_flagged_classes(metadata), fpr)
        metadata.thresholds[str(fpr)] = {str(length): value for length, value in thresholds.items()} or None
    write_json(resolve_location(directory / METADATA_FILE), metadata.model_dump())


def _encode_raw_texts(scorer: Scorer, batch: dict[str, list[Any]]) -> list[EncodedText]:
    """A user's text corresponds to `raw_text`: a window or length matching has truncated `text`."""
    titles = zip(batch["title"], batch["title_inferred"], strict=True)
    explicit_titles = ["" if is_inferred else title or "" for title, is_inferred in titles]
    return scorer.encode_raw_texts(batch["raw_text"], explicit_titles)


def _score_corpus_texts(scorer: Scorer, texts: list[str], head: Head) -> list[Record]:
    """In `evaluate`, a span model reads the full text, and a whole-text model a prefix."""
    if head == "token":
        sequences = [text.token_ids for text in scorer.encode_raw_texts(texts, [""] * len(texts))]
        probabilities = [scores for scores, _ in scorer.score_sequences(sequences)]
    else:
        sequences = scorer.tokenizer.encode_texts(texts, scorer.lengths[-1])
        probabilities = list(scorer.score_prefixes(sequences).mean(axis=1))
    return [
        {"input": EVALUATION, "length": len(ids), "probabilities": scores}
        for ids, scores in zip(sequences, probabilities, strict=True)
    ]
