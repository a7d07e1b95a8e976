"""The interface through which calibration, detection and evaluation score texts with any model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hero_data.detector.artifact import Model
from hero_data.detector.device import select_device, select_int8_device
from hero_data.detector.encoder import load_classifier
from hero_data.detector.inputs import EncodedText, Preprocessor
from hero_data.detector.preprocessing_pool import count_workers
from hero_data.detector.quantization import SAMPLE_TEXT, quantize_encoder
from hero_data.detector.tokenization import Tokenizer, truncate_sequence


class TextScores(NamedTuple):
    probabilities: np.ndarray  # by class
    token_logits: np.ndarray | None = None  # by token and class, without the start and separator tokens


class Scorer(ABC):
    def __init__(self, model: Model, device: str | None = None, int8: bool = False) -> None:
        recipe, networks = model.metadata.recipe, model.metadata.networks
        self.classes, self.lengths = model.metadata.classes, recipe.lengths
        config = select_int8_device(device) if int8 else select_device(device, recipe.mixed_precision)
        self.worker_count = count_workers(config.device.type)
        self.classifiers = [
            (n, load_classifier(model.locate_network(n), config, recipe.head)) for n in networks
        ]
        self.tokenizer = Tokenizer(model.locate_network(networks[0]), recipe.head)
        self.preprocessor = Preprocessor(self.tokenizer, recipe.head == "token", model.is_verbatim)
        if int8:
            for network, classifier in self.classifiers:
                quantize_encoder(classifier, *self.tokenizer.encode_texts([SAMPLE_TEXT], network.length))

    def encode_raw_texts(self, texts: Sequence[str], titles: Sequence[str]) -> list[EncodedText]:
        return self.preprocessor.encode_raw_texts(list(zip(texts, titles, strict=True)))

    @abstractmethod
    def score_prefixes(self, sequences: Sequence[np.ndarray]) -> np.ndarray:
        """Return probabilities by sequence, expert and class. Each expert truncates to its length."""

    @abstractmethod
    def score_sequences(self, sequences: Sequence[np.ndarray]) -> list[TextScores]:
        """Return the scores of each of `sequences`, which may have any length."""

    def score_truncations(self, sequences: Sequence[np.ndarray], lengths: Sequence[int]) -> np.ndarray:
        """Return probabilities by sequence and class. Each is truncated to its entry in `lengths`."""
        results = self.score_sequences(list(map(truncate_sequence, sequences, lengths, strict=True)))
        return np.array([scores.probabilities for scores in results]).reshape(-1, len(self.classes))


def load_scorer(model: Model, device: str | None = None, int8: bool = False) -> Scorer:
    from hero_data.detector.ensemble import Ensemble
    from hero_data.detector.token_classifier import TokenClassifier

    return (TokenClassifier if model.metadata.recipe.head == "token" else Ensemble)(model, device, int8)
