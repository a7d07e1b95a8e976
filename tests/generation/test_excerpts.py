from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data.generation.excerpts import Excerpts, draw_index_pair
from hero_data.manifest.schema import load_manifest
from hero_data.sources.article import Article
from tests.fake_server import generate_prose

DEMO = load_manifest("demo")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.integers(0, 999), st.integers(2, 80), st.floats(0.2, 0.99), st.none() | st.integers(32, 600))
def test_paraphrased_span_is_within_detector_input(seed, sentence_count, extent, window_tokens):
    text = generate_prose(seed, sentence_count)
    article = Article(str(seed), "1", "town", "train", "Title", False, text, text)
    selection = Excerpts(article, DEMO.model_copy(update={"window_tokens": window_tokens})).select_extent(
        extent
    )
    before, span, after = selection.before, selection.text, selection.after
    joined_text = f"{before}{span} {after}".strip()
    assert text.startswith(joined_text) and span and before.count(".") >= 1
    assert len(joined_text.split()) <= (window_tokens or 512) + 15


@pytest.mark.parametrize("count", [2, 3, 6, 11])
def test_draw_index_pair_selects_every_index_equally_often(count):
    rng = Random(0)
    pairs = [draw_index_pair(count, 3, rng) for _ in range(1000 * count)]
    frequencies = Counter(index for pair in pairs for index in pair)
    assert [frequencies[index] for index in range(count)] == pytest.approx([2000] * count, rel=0.08)
    assert all(0 < last - first <= 3 + count % 2 for first, last in pairs)
