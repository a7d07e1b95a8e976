"""Seeded properties of spans under every combination of window, length matching and attack."""

import re
from dataclasses import replace
from itertools import accumulate
from random import Random

import pytest

from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.schema import Row
from hero_data.labels import LabelInfo
from hero_data.manifest.tasks import find_bundled_label
from hero_data.text.attacks import ATTACKS
from hero_data.text.cleaning import clean_unwrapped_text
from hero_data.text.homoglyphs import detector_input
from hero_data.text.normalization import normalize_text
from hero_data.text.spans import build_spans, is_tiling
from tests.corpus.records import make_row

LABELS = {name: find_bundled_label(name) for name in ("human", "paraphrased", "continued", "infilled")}
REVERSIBLE_ATTACKS = {"homoglyph", "zero_width_space", "whitespace", "insert_paragraphs"}
# Normalization or an attack changes each of these, most of them in length.
PHRASES = [
    "the color",
    "a 1,200",
    "1½ m",
    "x—y",
    "ﬁne ™",
    "``so''",
    "big , old",
    "so\u00adft",
    "e\u0301 🙂",
    "10²",
]
SEPARATORS = [" ", " ", "\n", "\n\n", " \t ", "\xa0", " \u200b"]
ARTICLE_COUNT = 12


def make_sentences(rng, count):
    """Each sentence has unique marker words, which no attack alters irreversibly."""
    sentences = []
    for _ in range(count):
        first, last = ("zq" + "".join(rng.choices("bdfghjklmn", k=6)) for _ in range(2))
        words = f"{rng.choice([first.title(), f'The {first}'])} {' '.join(rng.sample(PHRASES, 2))} {last}"
        template = rng.choice(["{}.", "{}.", "“{}.”", "{} !", "{}…", "« {} ».", "{}?"])
        sentences.append(template.format(words) + rng.choice(SEPARATORS))
    return sentences


def make_segments(rng):
    """Return the (text, label) segments of each class of one article."""
    human = make_sentences(rng, rng.randint(5, 10))
    segments = {"human": [("".join(human), "human")]}
    for label in ("continued", "infilled", "paraphrased"):
        start, machine = rng.randint(1, len(human) - 1), make_sentences(rng, rng.randint(1, 4))
        end = len(human) if label == "continued" else start + rng.randint(1, 2)
        parts = (human[:start], "human"), (machine, label), (human[end:], "human")
        segments[label] = [("".join(sentences), name) for sentences, name in parts if sentences]
    return segments


def make_segmented_row(index, label, segments):
    texts, labels = zip(*segments, strict=True)
    spans = build_spans(zip(accumulate(map(len, texts)), labels, strict=True))
    extent = 0.5 if label == "paraphrased" else None
    identity = {"source_id": str(index), "label": label, "extent": extent}
    return make_row(f"{index}{label}", **identity, text="".join(texts), spans=spans)


def list_segments(row):
    return [(row.text[span.start : span.end], span.label) for span in row.spans]


def list_markers(text):
    return re.findall("zq[a-z]+", detector_input(text).lower())


def assert_segments_match_source(row, source_segments):
    """Only the first span may lack its start, and only the last one its end."""
    expected = [(normalize_text(text), label) for text, label in source_segments]
    actual = [(text.rstrip(), label) for text, label in list_segments(row)]
    first_index = next(i for i, (text, _) in enumerate(expected) if list_markers(row.text)[0] in text.lower())
    for index, (text, label) in enumerate(actual):
        source_text, source_label = expected[first_index + index]
        prefix, suffix = ".*" * (index == 0), ".*" * (index == len(actual) - 1)
        assert label == source_label and re.fullmatch(prefix + re.escape(text) + suffix, source_text)


@pytest.mark.parametrize("match_lengths", [False, True])
@pytest.mark.parametrize("window_tokens", [None, 30, 70])
def test_postprocessor_retains_exact_spans(window_tokens, match_lengths):
    options = {"seed": 0, "window_tokens": window_tokens, "match_lengths": match_lengths}
    postprocessor = Postprocessor(labels=LABELS, **options)
    unspanned_postprocessor = Postprocessor(labels=dict.fromkeys(LABELS, LabelInfo("generated")), **options)
    mixed_count = 0
    for index in range(ARTICLE_COUNT):
        segments = make_segments(Random(f"{index} {window_tokens} {match_lengths}"))
        rows = [make_segmented_row(index, label, parts) for label, parts in segments.items()]
        records = list(postprocessor.apply_to_article(rows, rows[0].text, list(ATTACKS)))
        unspanned_rows = [replace(row, spans=()) for row in rows]
        unspanned_records = unspanned_postprocessor.apply_to_article(unspanned_rows, "", list(ATTACKS))
        bases = {record.label: record for record in records if not record.attack}
        # Only a cut inside an infilled span depends on the spans, and it changes the matched lengths too.
        full_text = clean_unwrapped_text("".join(text for text, _ in segments["infilled"]))
        is_shifted = not full_text.startswith(getattr(bases["infilled"], "text", ""))
        for record, unspanned_record in zip(records, unspanned_records, strict=True):
            if not isinstance(record, Row):
                continue
            assert record.text == unspanned_record.text or is_shifted
            assert is_tiling(record.spans, len(record.text))
            assert not any(record.text[span.start].isspace() for span in record.spans)
            if LABELS[record.label].is_mixed:
                assert {span.label for span in record.spans} == {"human", record.label}
                mixed_count += 1
            if not record.attack:
                assert_segments_match_source(record, segments[record.label])
            undo_attack = detector_input if record.attack in REVERSIBLE_ATTACKS else list_markers
            assert [(undo_attack(text), label) for text, label in list_segments(record)] == [
                (undo_attack(text), label) for text, label in list_segments(bases[record.label])
            ]
    assert mixed_count > len(ATTACKS)
