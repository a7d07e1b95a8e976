import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from hero_data.evaluation.span_metrics import SPAN_METRIC_NAMES, measure_spans, select_machine_offsets

TEXT_LENGTH = 30
offset_lists = st.lists(st.tuples(*[st.integers(0, TEXT_LENGTH)] * 2).map(sorted), max_size=3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(texts=st.lists(st.tuples(offset_lists, offset_lists), max_size=5))
def test_span_metrics_match_scikit_learn_on_characters(texts):
    actual, predicted = zip(*texts, ([(0, 4)], [(2, 9)]), strict=True)
    masks = [
        [any(start <= index < end for start, end in text) for text in side for index in range(TEXT_LENGTH)]
        for side in (actual, predicted)
    ]
    results = measure_spans(actual, predicted, list(map(str, range(len(actual)))), 0)
    expected = precision_recall_fscore_support(*masks, average="binary")[:3]
    assert [results[name] for name in SPAN_METRIC_NAMES] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("actual", "predicted", "expected"),
    [
        ([], [], [None, None, None]),
        ([[]], [[]], [None, None, None]),
        ([[(0, 5)]], [[]], [None, 0, 0]),
        ([[]], [[(0, 5)]], [0, None, 0]),
    ],
)
def test_span_metrics_are_null_when_undefined(actual, predicted, expected):
    results = measure_spans(actual, predicted, ["article"] * len(actual), 10)
    assert [results[name] for name in SPAN_METRIC_NAMES] == expected


def test_span_intervals_resample_articles_instead_of_rows():
    actual, predicted = [[(0, 20)]] * 20, [[(index, 25)] for index in range(20)]
    source_ids = list(map(str, range(20)))
    results = measure_spans(actual, predicted, source_ids, 100)
    repeated = measure_spans(actual * 5, predicted * 5, source_ids * 5, 100)
    low, high = results["intervals"]["f1"]
    assert low < results["f1"] < high and (repeated["rows"], repeated["articles"]) == (100, 20)
    assert repeated["intervals"]["f1"] == pytest.approx([low, high])


def test_select_machine_offsets_omits_human_spans():
    spans = [{"start": 0, "end": 4, "label": "human"}, {"start": 4, "end": 9, "label": "continued"}]
    assert select_machine_offsets(spans) == [(4, 9)]
