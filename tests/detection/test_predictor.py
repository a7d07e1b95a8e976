import io
import json
from pathlib import Path

import pytest

from hero_data import load_detector
from hero_data.corpus.reader import open_corpus
from hero_data.detection.files import detect
from hero_data.detection.predictor import Detector
from hero_data.errors import InputError
from tests.paper_labels import LABELS
from tests.tiny import generate_text

pytest.importorskip("torch", reason="requires the `train` extra")


@pytest.fixture(scope="module")
def detector(model):
    return Detector(model.directory)


def test_detector_flags_only_generated_and_humanized(detector):
    """A threshold bounds only the rate, so a single negative may exceed it."""
    for label in LABELS:
        predictions = list(detector.predict_texts(generate_text(label, 96, seed) for seed in range(40)))
        assert {prediction.label for prediction in predictions} == {label}
        flagged_fraction = sum(prediction.flagged for prediction in predictions) / len(predictions)
        assert flagged_fraction == 1 if label in ("generated", "humanized") else flagged_fraction <= 0.05
        for prediction in predictions:
            assert sum(prediction.probabilities.values()) == pytest.approx(1)
            assert prediction.machine_score == pytest.approx(1 - prediction.probabilities["human"])


def test_load_detector_predicts_strings(model):
    detector = load_detector(model.directory, fpr=0.1)
    predictions = detector.predict([generate_text("human", 96), "", generate_text("generated", 96)])
    assert [prediction.flagged for prediction in predictions] == [False, None, True]
    assert (detector.fpr, predictions[2].spans, predictions[2].machine_fraction) == (0.1, [], None)
    with pytest.raises(InputError, match="sequence of strings"):
        detector.predict("A text.")


def test_detector_flags_requested_classes(model):
    texts = [generate_text(label, 96) for label in ("human", "paraphrased")]
    assert [v.flagged for v in Detector(model.directory, flag=["paraphrased"]).predict_texts(texts)] == [
        False,
        True,
    ]


def test_detector_scores_all_windows_of_long_text(detector):
    (prediction,) = detector.predict_texts(
        [f"{generate_text('human', 128)} {generate_text('generated', 800)}"]
    )
    assert prediction.label == "generated"


def test_detector_cleans_text_like_corpus(detector):
    text = generate_text("human", 96)
    (expected,) = detector.predict_texts([text], cleaned=True)
    (actual,) = detector.predict_texts(
        ["Window window window window. " + text.replace("e", "е").replace(" ", " \u200b ")]
    )
    assert (actual.tokens, actual.probabilities) == (expected.tokens, expected.probabilities)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "empty"),
        (generate_text("generated", 40), "too short"),
        ("Городской совет утвердил новый бюджет после долгих споров. " * 20, "not English"),
    ],
    ids=["empty", "short", "Russian"],
)
def test_detector_abstains_with_reason(detector, text, reason):
    (prediction,) = detector.predict_texts([text])
    assert prediction.flagged is None and prediction.label is None and reason in prediction.reason


def test_detector_abstains_with_too_few_validation_rows(model):
    (prediction,) = Detector(model.directory, fpr=0.01).predict_texts([generate_text("generated", 96)])
    assert (
        prediction.flagged is None
        and "needs 299 human" in prediction.reason
        and "had 70" in prediction.reason
    )


def test_detect_command_prints_records_in_order(command, model, tmp_path, monkeypatch):
    (tmp_path / "essay.txt").write_text(generate_text("human", 96))
    (tmp_path / "more.jsonl").write_text(
        json.dumps({"id": "x", "text": generate_text("generated", 96)}) + "\n{oops\n"
    )
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(generate_text("humanized", 96).encode())))
    result = command("detect", model.directory, tmp_path / "essay.txt", tmp_path / "more.jsonl", "-")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["flagged"] for line in lines] == [False, True, None, True]
    assert lines[1]["id"] == "x" and "line 2" in lines[2]["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"fpr": 5}, "below 1"), ({"flag": ["human"]}, "cannot flag"), ({}, "absent.txt")],
)
def test_detect_rejects_invalid_input_eagerly(model, tmp_path, options, message):
    (tmp_path / "essay.txt").write_text("A text.")
    with pytest.raises(InputError, match=message):
        detect(
            model.directory,
            [tmp_path / "essay.txt", *([] if options else [tmp_path / "absent.txt"])],
            **options,
        )


def test_detector_opens_format_1_model():
    """Every release must open this fixture unchanged: never regenerate it."""
    detector = Detector(Path(__file__).parents[1] / "fixtures/format-1/model")
    predictions = list(detector.predict_texts(generate_text(label, 96) for label in ("human", "generated")))
    assert [(prediction.label, prediction.flagged) for prediction in predictions] == [
        ("human", False),
        ("generated", True),
    ]
    version_1_scores = [0.00278315, 0.99964452]
    assert [p.machine_score for p in predictions] == pytest.approx(version_1_scores, rel=1e-4)


def test_detector_does_not_flag_validation_texts_in_either_dtype(model, corpus, monkeypatch):
    """With 70 human rows the threshold is their maximum, which rounding must not let one of them exceed."""
    rows = open_corpus(corpus).rows("validation").to_table().to_pylist()
    texts = [row["raw_text"] for row in rows if row["label"] not in ("generated", "humanized")]
    for has_bfloat16 in (False, True):
        monkeypatch.setattr(
            "hero_data.detector.device.has_native_cpu_bfloat16", lambda value=has_bfloat16: value
        )
        predictions = Detector(model.directory, device="cpu").predict_texts(texts)
        assert {prediction.flagged for prediction in predictions} == {False}
