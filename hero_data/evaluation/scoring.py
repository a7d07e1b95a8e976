"""Running a model on the selected rows."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from hero_data.corpus.queries import IS_STANDARD_ROW, iter_batches
from hero_data.detection.predictor import Detector
from hero_data.detector.artifact import Model, require_torch
from hero_data.evaluation.scores import DECISION_SCHEMA, Scores, create_model_scores
from hero_data.evaluation.selection import Selection
from hero_data.labels import HUMAN
from hero_data.runtime.progress import Progress
from hero_data.sources.documents import Document


def compute_scores(model: Model, selection: Selection, lengths: Sequence[int], device: str | None) -> Scores:
    """As in the paper, a whole-text model reads a prefix of each row. A span model reads the full text."""
    require_torch()
    has_spans, has_thresholds = model.metadata.recipe.head == "token", any(model.metadata.thresholds.values())
    by_length = _score_prefixes(model, selection, lengths, device) if lengths or not has_spans else {}
    detector = Detector(model.directory, device=device) if has_spans or has_thresholds else None
    if detector and has_spans:
        probabilities, decisions = _predict_spans(detector, selection)
    else:
        probabilities = by_length[max(by_length)].mean(axis=1)
        decisions = pa.Table.from_pylist([{}] * len(selection.rows), DECISION_SCHEMA)
    if detector and has_thresholds:
        flags = {p.id: p.flagged for p in detector.predict_texts(_iter_human_documents(selection))}
        column = pa.array(map(flags.get, selection.rows["id"].to_pylist()), pa.bool_())
        decisions = decisions.set_column(DECISION_SCHEMA.get_field_index("flagged"), "flagged", column)
    return create_model_scores(model, selection, probabilities, decisions, by_length)


def _predict_spans(detector: Detector, selection: Selection) -> tuple[np.ndarray, pa.Table]:
    """Return probabilities by row and class, and the spans in each row's `text`."""
    probabilities, records = [], []
    with Progress("Finding spans", len(selection.rows), "texts") as progress:
        for batch in iter_batches(selection.corpus, selection.split, ["text"], selection.row_filter):
            for prediction in detector.predict(batch["text"], cleaned=True):
                assert prediction.probabilities, "a corpus has no empty text"
                probabilities.append(list(prediction.probabilities.values()))
                spans = list(map(asdict, prediction.spans))
                records.append({"machine_fraction": prediction.machine_fraction or 0, "spans": spans})
            progress.advance(len(batch["text"]))
    return np.array(probabilities), pa.Table.from_pylist(records, DECISION_SCHEMA)


def _score_prefixes(
    model: Model, selection: Selection, lengths: Sequence[int], device: str | None
) -> dict[int, np.ndarray]:
    """Score the prefix of each row with every expert, at each of `lengths` and at the maximum length."""
    from hero_data.detector.scorer import load_scorer
    from hero_data.detector.tokenization import truncate_sequence

    scorer, rows, recipe = load_scorer(model, device), selection.rows, model.metadata.recipe
    max_length = recipe.lengths[-1]
    lengths = sorted({length for length in lengths if length < max_length} | {max_length})
    chunks = []
    with Progress("Scoring", len(rows), "texts") as progress:
        for batch in iter_batches(selection.corpus, selection.split, ["text"], selection.row_filter):
            sequences = scorer.tokenizer.encode_texts(batch["text"], max_length)
            chunks.append(
                scorer.score_prefixes([truncate_sequence(s, n) for s in sequences for n in lengths])
            )
            progress.advance(len(sequences))
    values = np.concatenate(chunks).reshape(len(rows), len(lengths), len(recipe.lengths), -1)
    return dict(zip(lengths, values.swapaxes(0, 1), strict=True))


def _iter_human_documents(selection: Selection) -> Iterator[Document]:
    """A user's text corresponds to `raw_text`: a window or length matching has truncated `text`."""
    row_filter = selection.row_filter & IS_STANDARD_ROW & (ds.field("label") == HUMAN)
    columns = ["id", "title", "title_inferred", "raw_text"]
    with Progress("Measuring false positives", unit="texts") as progress:
        for batch in iter_batches(selection.corpus, selection.split, columns, row_filter):
            for id, title, is_inferred, text in zip(*batch.values(), strict=True):
                yield Document(id, "" if is_inferred else title or "", text, "", False)
            progress.advance(len(batch["id"]))
