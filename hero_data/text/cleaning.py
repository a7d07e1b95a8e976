"""The cleaning steps shared by all classes and by the texts passed to a detector."""

from functools import partial

from hero_data.text.normalization import map_normalized_offset, normalize_text
from hero_data.text.sentences import drop_first_sentence
from hero_data.text.spans import Spans, map_spans, slice_spans
from hero_data.text.unwrapping.unwrap import unwrap_response


def clean_text(text: str, title: str = "") -> str:
    """Unwrap and clean `text` when its prompt is unknown."""
    return clean_unwrapped_text(unwrap_response(text, title=title))


def clean_unwrapped_text(text: str) -> str:
    return clean_spanned_text(text, ())[0]


def clean_spanned_text(text: str, spans: Spans) -> tuple[str, Spans]:
    """Normalize the unwrapped `text` as one string, drop its first sentence, and map its `spans`."""
    normalized = normalize_text(text)
    spans = map_spans(spans, partial(map_normalized_offset, text, normalized), len(normalized))
    cleaned = drop_first_sentence(normalized)
    return cleaned, slice_spans(spans, len(normalized) - len(cleaned), len(normalized))
