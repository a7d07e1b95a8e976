"""The parts of a human article that are sent to a generator."""

import random
from dataclasses import dataclass
from functools import cached_property

from hero_data.manifest.schema import Manifest
from hero_data.sources.article import Article
from hero_data.text.seams import list_seam_offsets
from hero_data.text.sentences import drop_first_sentence, split_sentences, truncate_to_tokens
from hero_data.text.unwrapping.unwrap import unwrap_response

DETECTOR_TOKENS = 512
MAX_SPAN_SENTENCES, MAX_PARAGRAPH_SENTENCES, PARAGRAPH_PROBABILITY = 3, 8, 0.25


def extract_prefix(text: str, window_tokens: int | None) -> str:
    """Return the first sentence, which post-processing drops, and up to `window_tokens` after it."""
    if window_tokens is None:
        return text
    # The refined boundaries would change prompts, and so invalidate cached responses.
    remainder = drop_first_sentence(text, refined=False)
    return text[: len(text) - len(remainder)] + truncate_to_tokens(remainder, window_tokens)


@dataclass(frozen=True, slots=True)
class Selection:
    """The text that a task replaces, and the human text around it."""

    text: str
    before: str = ""  # ends with whitespace
    after: str = ""
    sentence_count: int | None = None  # to request, if it differs from that of `text`
    material: str | None = None  # the title or other text from which a replacement for `text` is written


@dataclass(frozen=True)
class Excerpts:
    article: Article
    manifest: Manifest

    @property
    def explicit_title(self) -> str:
        return "" if self.article.title_inferred else self.article.title

    @cached_property
    def sentence_count(self) -> int:
        """Counts the full text: a window must contain the start of a long text, not a complete short one."""
        return len(split_sentences(self.article.text))

    @cached_property
    def prefix(self) -> str:
        return extract_prefix(self.article.text, self.manifest.window_tokens)

    @cached_property
    def human_text(self) -> str:
        """The text of the human row, before post-processing."""
        return unwrap_response(self.prefix, title=self.explicit_title)

    def select_extent(self, extent: float) -> Selection:
        """Return a seeded run of sentences that covers `extent` of a detector's input."""
        detector_input = extract_prefix(self.prefix, self.manifest.window_tokens or DETECTOR_TOKENS)
        sentences = split_sentences(detector_input)
        length = max(1, round(extent * (len(sentences) - 1)))
        start = (
            1 + int(self._create_rng(extent).random() * (len(sentences) - length))
            if len(sentences) > 1
            else 0
        )
        end = start + length
        return Selection(
            "".join(sentences[start:end]).strip(), "".join(sentences[:start]), "".join(sentences[end:])
        )

    def select_suffix(self, label: str) -> Selection | None:
        """Return the text after a seeded sentence boundary, or None if the text has too few."""
        offsets, rng = self._seam_offsets, self._create_rng(label)
        if not offsets:
            return None
        offset = rng.choice(offsets[:-1] or offsets)
        # Length matching removes the last sentence. This is a separate draw, so that changing
        # `match_lengths` changes few prompts.
        if not self.manifest.match_lengths and rng.randrange(len(offsets)) == 0:
            offset = offsets[-1]
        before, text = self.human_text[:offset], self.human_text[offset:]
        return Selection(text, before, "", max(1, self.sentence_count - len(split_sentences(before))))

    def select_span(self, label: str) -> Selection | None:
        """Return a few seeded sentences or a paragraph inside the text, or None if the text has too few."""
        text, offsets, rng = self.human_text, self._seam_offsets, self._create_rng(label)
        if len(offsets) < 2:
            return None
        start, end = _draw_span(text, offsets, rng)
        return Selection(text[start:end].strip(), text[:start], text[end:])

    @cached_property
    def _seam_offsets(self) -> list[int]:
        """Every boundary of the human row, so that position does not reveal the seam."""
        first_length = len(self.human_text) - len(drop_first_sentence(self.human_text))
        return [offset for offset in list_seam_offsets(self.human_text) if offset > first_length]

    def _create_rng(self, key: object) -> random.Random:
        return random.Random(f"{self.manifest.seed} {self.article.source_id} {key}")


def _draw_span(text: str, offsets: list[int], rng: random.Random) -> tuple[int, int]:
    """Return two of the sentence `offsets` in `text` that enclose a paragraph or a few sentences."""
    starts = [index for index, offset in enumerate(offsets) if text[offset - 1] == "\n"]
    if len(starts) > 1 and rng.random() < PARAGRAPH_PROBABILITY:
        first, last = (starts[index] for index in draw_index_pair(len(starts), 1, rng))
        if last - first <= MAX_PARAGRAPH_SENTENCES:
            return offsets[first], offsets[last]
    first, last = draw_index_pair(len(offsets), MAX_SPAN_SENTENCES, rng)
    return offsets[first], offsets[last]


def draw_index_pair(count: int, max_distance: int, rng: random.Random) -> tuple[int, int]:
    """Return two nearby indices below `count`, such that every index is equally likely to be one of them.

    A uniform start would favour the middle, where an index can be either end. So all indices are paired, and
    one pair is drawn. An odd `count` omits one index, and a pair around it exceeds `max_distance` by 1.
    """
    indices = sorted(rng.sample(range(count), count - count % 2))
    pairs: list[tuple[int, int]] = []
    while indices:
        distance = rng.randint(1, min(max_distance, len(indices) // 2))
        pairs += zip(indices[:distance], indices[distance : 2 * distance], strict=True)
        del indices[: 2 * distance]
    return rng.choice(pairs)
