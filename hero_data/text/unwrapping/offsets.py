"""The spans of a text after unwrapping, which deletes parts of it."""

import re
from bisect import bisect_right
from difflib import SequenceMatcher

from hero_data.text.normalization import INVISIBLE
from hero_data.text.spans import Spans, map_spans, slice_spans

_TOKEN = re.compile(r"[^\W_]+|\S")
# Above this, the alignment starts no match at a frequent token, which would take quadratic time.
_MAX_EXHAUSTIVE_TOKENS = 5000


def map_unwrapped_spans(text: str, spans: Spans, unwrapped_text: str) -> Spans:
    """Convert `spans` of `text` to `unwrapped_text`. A seam moves to the next character that was retained."""
    if len(spans) < 2:
        return slice_spans(spans, 0, len(unwrapped_text))
    visible_text = INVISIBLE.sub("", text)
    matches = _match_ranges(visible_text, unwrapped_text)

    def map_offset(offset: int) -> int:
        offset = len(INVISIBLE.sub("", text[:offset]))
        index = bisect_right(matches, offset, key=lambda match: match[1])
        if index == len(matches):
            return len(unwrapped_text)
        start, _, new_start = matches[index]
        return new_start + max(0, offset - start)

    return map_spans(spans, map_offset, len(unwrapped_text))


def _match_ranges(text: str, unwrapped_text: str) -> list[tuple[int, int, int]]:
    """Return (start, end, start in `unwrapped_text`) for each retained range of `text`."""
    if (start := text.find(unwrapped_text)) >= 0:
        return [(start, start + len(unwrapped_text), 0)]
    tokens, new_tokens = list(_TOKEN.finditer(text)), list(_TOKEN.finditer(unwrapped_text))
    words, new_words = [token[0] for token in tokens], [token[0] for token in new_tokens]
    matcher = SequenceMatcher(None, words, new_words, autojunk=len(tokens) > _MAX_EXHAUSTIVE_TOKENS)
    return [
        (*tokens[block.a + index].span(), new_tokens[block.b + index].start())
        for block in matcher.get_matching_blocks()
        for index in range(block.size)
    ]
