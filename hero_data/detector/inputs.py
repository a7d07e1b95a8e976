"""The preprocessing of a user's text, and the texts that get no prediction. Calibration applies both too."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hero_data.detector.segmentation import Sentence, segment_text
from hero_data.detector.tokenization import Tokenizer
from hero_data.text.cleaning import clean_text
from hero_data.text.homoglyphs import detector_input, fold_homoglyphs
from hero_data.text.language import detect_language

MIN_TOKENS = 64


@dataclass(frozen=True)
class EncodedText:
    token_ids: np.ndarray
    exclusion_reason: str | None  # why the text gets no prediction
    sentences: Sequence[Sentence] = ()  # only for a token head
    sentence_token_counts: Sequence[int] = ()


@dataclass(frozen=True)
class Preprocessor:
    """A model's conversion of raw texts to token ids. It is picklable, and needs no torch."""

    tokenizer: Tokenizer
    is_segmented: bool  # for a token head, which reads every sentence
    skip_cleaning: bool

    def encode_raw_texts(self, texts_and_titles: Sequence[tuple[str, str]]) -> list[EncodedText]:
        if self.is_segmented:
            return self._encode_sentences([segment_text(text) for text, _ in texts_and_titles])
        inputs = [preprocess_text(*pair, skip_cleaning=self.skip_cleaning) for pair in texts_and_titles]
        return [
            EncodedText(ids, find_exclusion_reason(text, len(ids), skip_cleaning=self.skip_cleaning))
            for text, ids in zip(inputs, self.tokenizer.encode_texts(inputs), strict=True)
        ]

    def encode_prefixes(self, texts: Sequence[str], max_length: int) -> list[np.ndarray]:
        """Exclude no text: one that cleaning empties is encoded uncleaned."""
        inputs = [preprocess_text(text, skip_cleaning=self.skip_cleaning) or text for text in texts]
        return self.tokenizer.encode_texts(inputs, max_length)

    def _encode_sentences(self, sentence_lists: list[list[Sentence]]) -> list[EncodedText]:
        encodings = iter(self.tokenizer.encode_sentences([s.text for ss in sentence_lists for s in ss]))
        results = []
        for sentences in sentence_lists:
            segments = list(islice(encodings, len(sentences)))
            token_ids, text = self.tokenizer.build_sequence(segments), " ".join(s.text for s in sentences)
            reason = find_exclusion_reason(text, len(token_ids), skip_cleaning=True)
            results.append(EncodedText(token_ids, reason, sentences, list(map(len, segments))))
        return results


def preprocess_text(text: str, title: str = "", *, skip_cleaning: bool) -> str:
    """Clean `text` like a corpus row. Fold homoglyphs first, since they would hide a preamble or title."""
    return detector_input(text if skip_cleaning else clean_text(fold_homoglyphs(text), title))


def find_exclusion_reason(preprocessed_text: str, token_count: int, *, skip_cleaning: bool) -> str | None:
    if token_count < MIN_TOKENS:
        unit = "tokens" if skip_cleaning else "tokens after the first sentence"
        return f"too short: {token_count} {unit}; the minimum is {MIN_TOKENS}"
    if (language := detect_language(preprocessed_text)) != "en":
        return f"not English: the detected language is `{language}`"
    return None
