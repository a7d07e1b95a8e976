"""Small language models that score and predict the words of a text, in this process.

A batch has windows of one text only, so that a text's result does not depend on other texts.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

WINDOW_TOKENS, CONTEXT_TOKENS = 192, 24
BATCH_SIZE = 8
# A pass masks every third content word: about 15% of the tokens, as in the model's pretraining.
MASK_PASS_COUNT = 3
MAX_SUBSTITUTES, MIN_PROBABILITY = 40, 0.001


class _Window(NamedTuple):
    token_ids: list[int]
    positions: dict[int, range]  # the tokens of each word that this window scores, by the word's index


class _WordModel:
    auto_class: Any

    def __init__(self, name: str, revision: str | None) -> None:
        transformers.logging.disable_progress_bar()
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision)
        self._model = self.auto_class.from_pretrained(name, revision=revision, dtype=torch.float32)

    def _split_windows(self, text: str, words: Sequence[re.Match[str]]) -> list[_Window]:
        """Return overlapping windows. Each word belongs to one that has context on both sides of it."""
        encodings = self._tokenizer(
            text,
            max_length=WINDOW_TOKENS,
            stride=2 * CONTEXT_TOKENS,
            truncation=True,
            return_overflowing_tokens=True,
        ).encodings
        windows, index = [], 0
        for encoding in encodings:
            windows.append(_Window(encoding.ids, {}))
            end = len(text) if encoding is encodings[-1] else encoding.offsets[-CONTEXT_TOKENS][0]
            while index < len(words) and words[index].start() < end:
                first, last = map(encoding.char_to_token, (words[index].start(), words[index].end() - 1))
                if first is not None and last is not None:
                    windows[-1].positions[index] = range(first, last + 1)
                index += 1
        return [window for window in windows if window.positions]

    @torch.no_grad()
    def _iter_logits(self, windows: list[_Window]) -> Iterator[tuple[_Window, torch.Tensor]]:
        # Not when it is loaded: a build loads it first, and its engine then needs the GPU's memory.
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")
        for batch in batched(windows, BATCH_SIZE, strict=False):
            rows = [torch.tensor(window.token_ids, device=self._model.device) for window in batch]
            token_ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
            mask = torch.nn.utils.rnn.pad_sequence(list(map(torch.ones_like, rows)), batch_first=True)
            yield from zip(batch, self._model(token_ids, attention_mask=mask).logits, strict=True)


class CausalModel(_WordModel):
    auto_class = AutoModelForCausalLM

    def score_words(self, text: str, words: Sequence[re.Match[str]]) -> list[float]:
        """Return the log-probability of each word. That of a word without context is minus infinity."""
        scores = [-torch.inf] * len(words)
        for window, logits in self._iter_logits(self._split_windows(text, words)):
            targets = torch.tensor(window.token_ids[1:], dtype=torch.long, device=logits.device)
            losses = torch.nn.functional.cross_entropy(logits[: len(targets)], targets, reduction="none")
            token_losses = [torch.inf, *losses.tolist()]
            for index, positions in window.positions.items():
                scores[index] = -sum(token_losses[position] for position in positions)
        return scores


class MaskedModel(_WordModel):
    auto_class = AutoModelForMaskedLM

    def predict_words(self, text: str, words: Sequence[re.Match[str]]) -> list[dict[str, float]]:
        """Return the most probable substitutes of each word. A word of several tokens has none."""
        windows = [
            masked for window in self._split_windows(text, words) for masked in self._mask_words(window)
        ]
        substitutes: list[dict[str, float]] = [{} for _ in words]
        for window, logits in self._iter_logits(windows):
            top = (
                logits[[positions[0] for positions in window.positions.values()]]
                .softmax(-1)
                .topk(MAX_SUBSTITUTES)
            )
            for index, token_ids, probabilities in zip(
                window.positions, top.indices.tolist(), top.values.tolist(), strict=True
            ):
                for token_id, probability in zip(token_ids, probabilities, strict=True):
                    if probability >= MIN_PROBABILITY:
                        substitutes[index].setdefault(self._tokenizer.decode(token_id).strip(), probability)
        return substitutes

    def _mask_words(self, window: _Window) -> Iterator[_Window]:
        indices = [index for index, positions in window.positions.items() if len(positions) == 1]
        for offset in range(min(MASK_PASS_COUNT, len(indices))):
            masked = _Window(
                list(window.token_ids), {i: window.positions[i] for i in indices[offset::MASK_PASS_COUNT]}
            )
            for positions in masked.positions.values():
                masked.token_ids[positions[0]] = self._tokenizer.mask_token_id
            yield masked
