from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data.detector.segmentation import segment_text

FRAGMENTS = [
    "The pier",
    "Mr.",
    ".",
    "!",
    "。",
    " ",
    "\n",
    "\r\n",
    "\u200b",
    "\u2003",
    "\x1c",
    "е\u0301",
    "**",
    "½",
    "\ud800",
]


def test_segment_text_returns_offsets_of_original_text():
    text = "\u200b # Harbour  news\r\n\r\nIt’s **op\u200bеn**.\u200b  \u200b Is it?\n\n---\n"
    assert [(text[start:end], normalized) for start, end, normalized in segment_text(text)] == [
        ("# Harbour  news", "Harbour news"),
        ("It’s **op\u200bеn**.", "It's open."),
        ("Is it?", "Is it?"),
    ]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_segment_text_returns_ordered_ranges_that_cover_all_words(text):
    sentences = segment_text(text)
    offsets = [0, *(offset for start, end, _ in sentences for offset in (start, end)), len(text)]
    assert offsets == sorted(offsets)
    assert sum(text[start:end].count("pier") for start, end, _ in sentences) == text.count("pier")
    assert all(
        text[start:end].count("pier") == normalized.count("pier") for start, end, normalized in sentences
    )
