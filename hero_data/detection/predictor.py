"""Predictions on texts. A flag can accuse a person, so an unreliable case gets a reason and no decision."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched, tee
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from hero_data import metrics
from hero_data.detector import calibration
from hero_data.detector.artifact import CALIBRATION_FILE, Model, require_torch
from hero_data.detector.calibration import DEFAULT_FPR
from hero_data.detector.decoding import ScoredSpan, compute_machine_fraction, decode_spans
from hero_data.detector.inputs import MIN_TOKENS, EncodedText
from hero_data.detector.preprocessing_pool import map_chunks
from hero_data.detector.pretrained import open_detector
from hero_data.detector.thresholds import fit_model_thresholds
from hero_data.errors import InputError
from hero_data.labels import HUMAN
from hero_data.runtime.storage import Location
from hero_data.sources.documents import Document
from hero_data.sources.record import Unreadable

if TYPE_CHECKING:
    from hero_data.detector.scorer import Scorer

log = logging.getLogger(__name__)
CHUNK_SIZE = 256
INT8_MARGIN = 0.5  # in log-odds: an int8 score that is this near its threshold is computed again


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """The field names are the JSON keys that `detect` prints."""

    id: str
    label: str | None = None  # the most probable class
    generator: str | None = None  # the most probable one for a suspected text, with `by_generator`
    probabilities: dict[str, float] | None = None
    machine_score: float | None = None  # 1 − p(human)
    flagged: bool | None = None  # None means no decision
    reason: str | None = None  # why `flagged` is None
    flag_score: float | None = None  # the summed probability of the flagged classes
    threshold: float | None = None
    fpr: float | None = None
    tokens: int = 0
    machine_fraction: float | None = None  # of the characters; None for a whole-text recipe
    spans: list[ScoredSpan] = field(default_factory=list)  # the machine text only, in order


class Detector:
    """A loaded model, with thresholds for the false-positive rate `fpr`, which is None with `threshold`."""

    def __init__(
        self,
        location: Location,
        *,
        fpr: float = DEFAULT_FPR,
        flag: Sequence[str] = (),
        threshold: float | None = None,
        human_label: str | None = None,
        device: str | None = None,
        int8: bool = False,
    ) -> None:
        require_torch()
        if not 0 < fpr < 1:
            raise InputError(f"fpr={fpr} must be above 0 and below 1, such as 0.01 for 1%.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold={threshold} must be a probability, from 0 to 1.")
        model = open_detector(location, human_label)
        self.classes, self.fpr = model.metadata.classes, fpr if threshold is None else None
        self.flagged_classes = list(dict.fromkeys(flag)) or calibration.get_flagged_classes(model.metadata)
        machine_classes = [name for name in self.classes if name != HUMAN]
        self._has_spans = model.metadata.recipe.head == "token"
        self._generators = machine_classes if model.metadata.recipe.by_generator else []
        if invalid := set(self.flagged_classes) - set(machine_classes):
            raise InputError(f"{location}: cannot flag `{min(invalid)}`. Use {', '.join(machine_classes)}.")
        self._thresholds = {} if threshold is None else {MIN_TOKENS: threshold}
        self._max_calibrated_length = math.inf
        self._unavailable_reason = None
        if not self.flagged_classes:
            self._unavailable_reason = "the model has no class of the kind `generated`; pass --flag"
        elif threshold is None and not model.metadata.corpus:
            self._unavailable_reason = "a pretrained classifier has no fitted threshold; pass --threshold"
        elif threshold is None:
            self._fit_thresholds(model, fpr)
        if self._unavailable_reason:
            log.warning("`flagged` will be null for every text: %s.", self._unavailable_reason)

        from hero_data.detector.scorer import load_scorer

        self._int8_scorer = load_scorer(model, device, int8=True) if int8 else None
        self._scorer = load_scorer(model, "cpu" if int8 else device)

    def predict(self, texts: Sequence[str], *, cleaned: bool = False) -> list[Prediction]:
        """Return a prediction for each of `texts`, with spans in offsets of that string.

        Set `cleaned` for the `text` of corpus rows, as `evaluate` does: it is then not cleaned again.
        """
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError("`texts` must be a sequence of strings. For one text, pass [text].")
        return list(self.predict_texts(texts, cleaned=cleaned))

    def predict_texts(
        self, texts: Iterable[str | Document | Unreadable], *, cleaned: bool = False
    ) -> Iterator[Prediction]:
        """Like `predict`, for a stream of any length."""
        records = (
            Document(str(index), "", text, "", False) if isinstance(text, str) else text
            for index, text in enumerate(texts, 1)
        )
        chunks, copies = tee(batched(records, CHUNK_SIZE, strict=False))
        inputs = (
            [(d.original_text if self._has_spans else d.text, d.title) for d in _select_documents(chunk)]
            for chunk in copies
        )
        preprocessor = self._scorer.preprocessor
        encode = (replace(preprocessor, skip_cleaning=True) if cleaned else preprocessor).encode_raw_texts
        for encoded, chunk in zip(map_chunks(encode, inputs, self._scorer.worker_count), chunks, strict=True):
            predictions = self._predict_documents(_select_documents(chunk), encoded)
            for record in chunk:
                if isinstance(record, Unreadable):
                    yield Prediction(id=record.default_id, reason=f"{record.location}: {record.detail}")
                elif not record.text.strip():
                    yield Prediction(id=record.id, reason="the text is empty")
                else:
                    yield next(predictions)

    def _fit_thresholds(self, model: Model, fpr: float) -> None:
        table = model.read_table(CALIBRATION_FILE)
        self._thresholds = fit_model_thresholds(model.metadata, table, self.flagged_classes, fpr)
        lengths, min_count = calibration.list_human_lengths(table), metrics.compute_min_negative_count(fpr)
        if self._thresholds and not self._has_spans:
            self._max_calibrated_length = lengths[min_count - 1]
        elif not self._thresholds:
            self._unavailable_reason = (
                f"a false-positive rate of {100 * fpr:g}% needs {min_count:,} human validation rows of at "
                f"least {MIN_TOKENS} tokens, and the model had {len(lengths):,}"
            )

    def _predict_documents(self, documents: list[Document], texts: list[EncodedText]) -> Iterator[Prediction]:
        pairs = list(zip(documents, texts, strict=True))
        predictions = self._score_documents(self._int8_scorer or self._scorer, pairs)
        if self._int8_scorer and (indices := [i for i, p in enumerate(predictions) if _is_near_threshold(p)]):
            exact_predictions = self._score_documents(self._scorer, [pairs[index] for index in indices])
            for index, prediction in zip(indices, exact_predictions, strict=True):
                predictions[index] = prediction
        return map(self._attribute_generator, self._confirm_long_texts(predictions, texts))

    def _score_documents(self, scorer: Scorer, pairs: list[tuple[Document, EncodedText]]) -> list[Prediction]:
        results = scorer.score_sequences([text.token_ids for _, text in pairs])
        return [
            self._add_spans(self._build_prediction(document, text, probabilities), text, token_logits)
            for (document, text), (probabilities, token_logits) in zip(pairs, results, strict=True)
        ]

    def _build_prediction(self, document: Document, text: EncodedText, scores: np.ndarray) -> Prediction:
        result = Prediction(
            id=document.id,
            label=None if text.exclusion_reason else self.classes[scores.argmax()],
            probabilities=dict(zip(self.classes, scores.tolist(), strict=True)),
            machine_score=float(calibration.compute_machine_scores(scores, self.classes).clip(max=1)),
            reason=text.exclusion_reason or self._unavailable_reason,
            tokens=len(text.token_ids),
        )
        if result.reason:
            return result
        score = float(calibration.compute_flag_scores(scores, self.classes, self.flagged_classes))
        threshold = calibration.select_threshold(result.tokens, self._thresholds)
        return replace(result, flagged=score > threshold, flag_score=score, threshold=threshold, fpr=self.fpr)

    def _add_spans(self, result: Prediction, text: EncodedText, logits: np.ndarray | None) -> Prediction:
        """A text that is not flagged has no spans, so that the false-positive rate covers them too."""
        if logits is None or text.exclusion_reason or not self.flagged_classes:
            return result
        if result.flagged is False:
            return replace(result, machine_fraction=0.0)
        spans = decode_spans(
            text.sentences, text.sentence_token_counts, logits, self.classes, self.flagged_classes
        )
        return replace(result, spans=spans, machine_fraction=compute_machine_fraction(text.sentences, spans))

    def _confirm_long_texts(
        self, predictions: list[Prediction], texts: list[EncodedText]
    ) -> list[Prediction]:
        """No rate is known above the calibrated lengths, so there a flag requires a flagged prefix too."""
        indices = [
            i for i, p in enumerate(predictions) if p.flagged and p.tokens > self._max_calibrated_length
        ]
        if not indices:
            return predictions
        length, threshold = max(self._thresholds.items())
        prefixes = self._scorer.score_truncations(
            [texts[i].token_ids for i in indices], [length] * len(indices)
        )
        scores = calibration.compute_flag_scores(prefixes, self.classes, self.flagged_classes)
        unconfirmed_indices = {i for i, score in zip(indices, scores, strict=True) if score <= threshold}
        reason = (
            f"too long: the thresholds cover {self._max_calibrated_length:,} tokens, and only the text after "
            f"the first {length:,} raises the score above the threshold; pass the text in parts"
        )
        return [
            replace(prediction, flagged=None, fpr=None, reason=reason)
            if i in unconfirmed_indices
            else prediction
            for i, prediction in enumerate(predictions)
        ]

    def _attribute_generator(self, result: Prediction) -> Prediction:
        is_suspected = result.label not in (None, HUMAN) if result.flagged is None else result.flagged
        if self._generators and is_suspected and result.probabilities:
            return replace(result, generator=max(self._generators, key=result.probabilities.__getitem__))
        return result


def _select_documents(records: Iterable[Document | Unreadable]) -> list[Document]:
    return [record for record in records if isinstance(record, Document) and record.text.strip()]


def _is_near_threshold(prediction: Prediction) -> bool:
    if prediction.flag_score is None or prediction.threshold is None:
        return False
    score, threshold = logit(np.clip([prediction.flag_score, prediction.threshold], 1e-15, 1 - 1e-15))
    return abs(score - threshold) < INT8_MARGIN


def load_detector(model: Location, **options: Any) -> Detector:
    """Load a model or a pretrained classifier. `options` are the keyword arguments of `Detector`."""
    return Detector(model, **options)
