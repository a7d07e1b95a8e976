"""Conversion of texts to token ids, and their truncation. Worker processes import it without transformers."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tokenizers

from hero_data.errors import InputError
from hero_data.text.homoglyphs import detector_input

if TYPE_CHECKING:
    from hero_data.detector.recipe import Head


class Tokenizer:
    """Every sequence starts with the encoder's start token, and ends with its separator token."""

    def __init__(self, name: str, head: Head = "text") -> None:
        # In byte-level BPE a word without a preceding space is another token, which would mark a seam.
        self._name, self._prefix = name, " " if head == "token" else ""
        tokenizer = _load_tokenizer(name)
        if tokenizer.pad_token_id is None or tokenizer("a")["input_ids"][-1] != tokenizer.sep_token_id:
            raise InputError(f"{name}: not an encoder such as BERT, whose input ends in a separator token.")
        self._start_id, self._separator_id = np.array(tokenizer("a")["input_ids"], np.int32)[[[0], [-1]]]
        # The calls above have turned off the backend's padding and truncation.
        self._backend = tokenizer.backend_tokenizer if tokenizer.is_fast else tokenizer

    def encode_texts(self, texts: Sequence[str], max_length: int | None = None) -> list[np.ndarray]:
        sequences = self._encode_strings(texts, add_special_tokens=True)
        return [truncate_sequence(ids, max_length) for ids in sequences] if max_length else sequences

    def encode_sentences(self, sentences: Sequence[str]) -> list[np.ndarray]:
        """Return token ids without the start and separator tokens, for `build_sequence`."""
        return self._encode_strings(sentences, add_special_tokens=False)

    def build_sequence(self, segments: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([self._start_id, *segments, self._separator_id])

    def _encode_strings(self, texts: Sequence[str], add_special_tokens: bool) -> list[np.ndarray]:
        """A literal "[SEP]" in a text does not become the separator token."""
        inputs, backend = [self._prefix + detector_input(text) for text in texts], self._backend
        if isinstance(backend, tokenizers.Tokenizer):
            backend.encode_special_tokens = True  # pickling resets it
            encodings = backend.encode_batch_fast(inputs, add_special_tokens=add_special_tokens)
            id_lists = [encoding.ids for encoding in encodings]
        else:
            options = {"add_special_tokens": add_special_tokens, "split_special_tokens": True}
            id_lists = [backend.encode(text, verbose=False, **options) for text in inputs]
        return [np.array(ids, np.int32) for ids in id_lists]

    def save_pretrained(self, directory: Path, max_length: int) -> None:
        """Store `max_length` too, so that `truncation=True` in transformers uses the expert's length."""
        tokenizer = _load_tokenizer(self._name)
        tokenizer.model_max_length = max_length
        tokenizer.save_pretrained(directory)


def _load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    from hero_data.detector.encoder import load_pretrained

    return load_pretrained(AutoTokenizer, name)


def truncate_sequence(ids: np.ndarray, max_length: int) -> np.ndarray:
    return ids if len(ids) <= max_length else np.concatenate([ids[: max_length - 1], ids[-1:]])


def split_into_windows(ids: np.ndarray, max_length: int) -> list[np.ndarray]:
    """Return the minimum number of equal-sized windows that cover `ids`."""
    segments = np.array_split(ids[1:-1], max(1, math.ceil((len(ids) - 2) / (max_length - 2))))
    return [np.concatenate([ids[:1], segment, ids[-1:]]) for segment in segments]
