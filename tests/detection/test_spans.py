import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data import evaluate_detector, load_detector
from hero_data.detection.highlighting import highlight_text
from hero_data.detection.predictor import Prediction
from hero_data.detector.decoding import ScoredSpan
from hero_data.text.homoglyphs import RAID_HOMOGLYPHS
from tests.tiny import generate_mixed_text

pytest.importorskip("torch", reason="requires the `train` extra")


@pytest.fixture(scope="module")
def detector(span_model):
    return load_detector(span_model.directory)


@pytest.mark.parametrize(
    "parts",
    [
        [("generated", 12)],
        [("generated", 8), ("human", 30)],
        [("human", 30), ("generated", 10)],
        [("human", 120), ("generated", 10), ("human", 50), ("generated", 9), ("human", 40)],
    ],
)
def test_detector_locates_machine_sentences(detector, parts):
    text, expected = generate_mixed_text(*parts)
    (prediction,) = detector.predict([text])
    assert prediction.flagged and [(span.start, span.end) for span in prediction.spans] == expected
    assert all(span.label == "machine" and 0.9 < span.score <= 1 for span in prediction.spans)
    expected_fraction = sum(end - start for start, end in expected) / len(text)
    assert prediction.machine_fraction == pytest.approx(expected_fraction, abs=0.01)


def test_detector_returns_no_spans_without_flag(span_model):
    texts = [generate_mixed_text(("generated", count))[0] for count in (20, 3)]
    predictions = load_detector(span_model.directory, threshold=1).predict([*texts, "\u200b", "---"])
    expected = [(False, [], 0), *[(None, [], None)] * 3]
    assert [(p.flagged, p.spans, p.machine_fraction) for p in predictions] == expected


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**32), st.floats(0, 1))
def test_homoglyphs_and_zero_width_characters_move_neither_scores_nor_spans(detector, seed, rate):
    rng, (text, _) = (
        random.Random(seed),
        generate_mixed_text(("human", 9), ("generated", 10), ("human", 3), seed=seed),
    )
    attacked, offsets = "", []
    for character in text:
        attacked += rng.choice("\u200b\u200d\u2060\ufeff") if rng.random() < rate else ""
        offsets.append(len(attacked))
        attacked += (
            rng.choice(RAID_HOMOGLYPHS.get(character, character)) if rng.random() < rate else character
        )
    (expected,), (actual,) = detector.predict([text]), detector.predict([attacked])
    assert (actual.probabilities, actual.machine_fraction) == (
        expected.probabilities,
        expected.machine_fraction,
    )
    assert expected.spans and actual.spans == [
        ScoredSpan(offsets[span.start], offsets[span.end - 1] + 1, span.label, span.score)
        for span in expected.spans
    ]


def test_detect_command_prints_offsets_of_unconverted_cell(command, span_model, tmp_path):
    human, machine = (generate_mixed_text((label, 12))[0] for label in ("human", "generated"))
    text = "\r\n\r\n".join([human, human, machine, human])
    (tmp_path / "texts.jsonl").write_text(json.dumps({"id": "story", "text": text}))
    (span,) = json.loads(command("detect", span_model.directory, tmp_path / "texts.jsonl").out)["spans"]
    assert text[span["start"] : span["end"]] == machine and span.keys() == {"start", "end", "label", "score"}
    output = command("detect", span_model.directory, tmp_path / "texts.jsonl", "--highlight").out
    assert (
        output.startswith("story: flagged at a false-positive rate of 5%") and f"\n[[{machine}]]\n" in output
    )


def test_highlight_text_escapes_control_characters():
    prediction = Prediction(
        id="a\x1b[2J\n", reason="b", machine_fraction=0.5, spans=[ScoredSpan(2, 5, "machine", 1)]
    )
    assert highlight_text("\x07 c\x9bd\r\u202e\n\te", prediction, color=True) == (
        "a\\x1b[2J : no decision (b), 50% machine text\n\\x07 \x1b[30;43mc\\x9bd\x1b[0m\\r\\u202e\n\te"
    )


def test_evaluate_accepts_span_model(span_model, corpus, tmp_path):
    results = evaluate_detector(span_model.directory, corpus, tmp_path, samples=0, report=False)
    assert results["classes"] == ["human", "machine"] and results["rows"] > 0
