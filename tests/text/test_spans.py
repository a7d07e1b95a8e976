import pytest

from hero_data.text.cleaning import clean_spanned_text
from hero_data.text.spans import Span, build_spans, is_tiling, slice_spans


def test_build_spans_drops_empty_spans_and_merges_equal_labels():
    spans = build_spans([(0, "b"), (2, "a"), (2, "b"), (5, "a"), (6, "b")])
    assert spans == (Span(0, 5, "a"), Span(5, 6, "b"))


def test_slice_spans_clips_both_ends():
    spans = build_spans([(2, "a"), (5, "b"), (8, "a"), (9, "b")])
    assert slice_spans(spans, 3, 7) == (Span(0, 2, "b"), Span(2, 4, "a"))


@pytest.mark.parametrize(
    "ranges", [[], [(1, 4)], [(0, 3)], [(0, 3), (2, 4)], [(0, 5), (5, 4)], [(0, 0), (0, 4)]]
)
def test_is_tiling_rejects_gaps_overlaps_and_empty_spans(ranges):
    assert not is_tiling([Span(start, end, "a") for start, end in ranges], 4)


@pytest.mark.parametrize(
    ("before", "after", "expected_before", "expected_after"),
    [
        ("On the pier.", "The end.", "On the pier. ", "The end."),
        ("On the pier", "\n\n, at last.", "On the pier", ", at last."),
        ("A wall-", "-and more.", "A wall - ", "and more."),
        ("A cafe", "\u0301 shut.", "A café ", "shut."),
        ("It is ½. ", "• “Yes…”", "It is 1/2. ", '"Yes..."'),
    ],
)
def test_cleaning_maps_a_seam_that_normalization_changes(before, after, expected_before, expected_after):
    before = f"It began here. {before}"
    spans = build_spans([(len(before), "a"), (len(before + after), "b")])
    text, spans = clean_spanned_text(before + after, spans)
    assert [text[span.start : span.end] for span in spans] == [expected_before, expected_after]
