import pytest

from hero_data import InputError, detect
from hero_data.detection.predictor import Detector
from tests.tiny import generate_text, make_classifier


@pytest.mark.parametrize(
    ("labels", "human_label", "expected_label"),
    [
        (["Fake", "Real"], None, "Real"),
        (["Human", "ChatGPT"], None, "Human"),
        (["humanized", "human", "machine"], None, "human"),
        (["LABEL_0", "LABEL_1"], "1", "LABEL_1"),
    ],
)
def test_pretrained_classifier_matches_transformers(backbone, tmp_path, labels, human_label, expected_label):
    from transformers import pipeline

    directory, text = make_classifier(tmp_path / "pretrained", labels), generate_text("human", 80)
    (tmp_path / "a.txt").write_text(text)
    expected_scores = {
        entry["label"]: entry["score"]
        for entry in pipeline("text-classification", directory)(text, top_k=None)
    }
    (prediction,) = detect(directory, tmp_path / "a.txt", human_label=human_label)
    assert prediction.machine_score == pytest.approx(1 - expected_scores[expected_label], abs=0.005)
    assert prediction.flagged is None and "--threshold" in prediction.reason
    (prediction,) = detect(directory, tmp_path / "a.txt", human_label=human_label, threshold=0.01)
    assert prediction.flagged and prediction.fpr is None


def test_pretrained_classifier_requires_human_label_and_head(backbone, tmp_path):
    with pytest.raises(InputError, match="Pass one of LABEL_0, LABEL_1 as --human-label"):
        Detector(make_classifier(tmp_path, ["LABEL_0", "LABEL_1"]))
    with pytest.raises(InputError, match="not a sequence classifier"):
        Detector(backbone, human_label="0")
