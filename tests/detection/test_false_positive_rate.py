"""The realised false-positive rate, from `train` to `detect`, with a known function as the network."""

import zlib
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from scipy.special import expit

from hero_data import evaluate_detector, train_detector
from hero_data.detection.predictor import Detector
from hero_data.detector.artifact import CALIBRATION_FILE
from hero_data.detector.recipe import load_recipe
from hero_data.text.cleaning import clean_text
from hero_data.text.sentences import truncate_to_tokens
from tests.tiny import WORDS, generate_text, make_corpus, make_row, make_rows

pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.detector import ensemble
from hero_data.detector.tokenization import Tokenizer

RUSSIAN_TEXT = "Городской совет утвердил новый бюджет после долгих споров. " * 20


def generate_human_text(word_count, seed):
    """The marker word of `generated` is rare, but a longer text is more likely to contain it."""
    rng = Random(f"{word_count} {seed}")
    words = ["window" if rng.random() < 0.0003 else rng.choice(WORDS) for _ in range(word_count)]
    return " ".join(" ".join(words[i : i + 8]).capitalize() + "." for i in range(0, word_count, 8))


@pytest.fixture(scope="module", autouse=True)
def scoring_function(backbone):
    """A window scores high if it has the marker word, and otherwise low with seeded noise."""
    marker_id = Tokenizer(backbone).encode_texts(["window"])[0][1]

    def compute_probabilities(_model, sequences):
        scores = expit([8 * (marker_id in ids) - 6 + zlib.crc32(ids) / 2**31 for ids in sequences])
        return np.column_stack([1 - scores, scores])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ensemble, "compute_probabilities", compute_probabilities)
        yield


@pytest.fixture(scope="module")
def raw_texts():
    texts = [generate_human_text(80 + 2 * index, "validation") for index in range(300)]
    return [f"# The Town\n\n{text}" for text in texts] + [RUSSIAN_TEXT, generate_human_text(24, 0)]


@pytest.fixture(scope="module")
def windowed_corpus(raw_texts, tmp_path_factory):
    rows = make_rows(["human", "generated"], train=2, test=20)
    for index, raw_text in enumerate(raw_texts):
        text = truncate_to_tokens(clean_text(raw_text), 80)
        rows.append(replace(make_row(index, "validation", "human"), text=text, raw_text=raw_text))
    return make_corpus(tmp_path_factory.mktemp("windowed"), rows)


@pytest.fixture(scope="module")
def windowed_model(windowed_corpus, backbone, tmp_path_factory):
    recipe = load_recipe("distilbert").apply_overrides(lengths=[128], backbone=backbone, epochs=1)
    return train_detector(windowed_corpus, tmp_path_factory.mktemp("model"), recipe, device="cpu")


@pytest.fixture(scope="module")
def detector(windowed_model):
    return Detector(windowed_model.directory)


@pytest.mark.parametrize("word_count", [72, 112, 128, 216, 320, 560, 1600])
def test_detector_holds_rate_at_every_length(detector, word_count):
    predictions = list(detector.predict_texts(generate_human_text(word_count, seed) for seed in range(200)))
    assert np.mean([prediction.flagged is True for prediction in predictions]) <= 0.05
    assert np.mean([prediction.flagged is False for prediction in predictions]) > 0.8
    assert next(detector.predict_texts([generate_text("generated", word_count)])).flagged


def test_calibration_scores_equal_detector_scores(windowed_model, detector, raw_texts):
    rows = [r for r in windowed_model.read_table(CALIBRATION_FILE).to_pylist() if r["input"] == "complete"]
    predictions = [prediction for prediction in detector.predict_texts(raw_texts) if prediction.label]
    assert len(rows) == len(raw_texts) - 2, "the Russian and the short text get no prediction"
    assert sorted((row["length"], row["probabilities"]) for row in rows) == sorted(
        (prediction.tokens, list(prediction.probabilities.values())) for prediction in predictions
    )


def test_detector_abstains_on_uncalibrated_length_unless_prefix_is_flagged(windowed_model, detector):
    text = f"{generate_text('human', 600)} {generate_text('generated', 2000)}"
    (prediction,) = detector.predict_texts([text])
    assert (prediction.flagged, prediction.fpr) == (None, None) and "too long" in prediction.reason
    assert next(Detector(windowed_model.directory, threshold=0.5).predict_texts([text])).flagged


def test_fixed_threshold_is_fitted_on_evaluation_scores(windowed_model, windowed_corpus, tmp_path):
    options = {"split": "validation", "metric": "raid", "samples": 0, "report": False}
    raid = evaluate_detector(windowed_model.directory, windowed_corpus, tmp_path, **options)["raid"]
    # With 95% confidence, 8 of 302 rows may reach the threshold for a rate of 5%.
    assert raid["without_attacks"]["fixed_fpr"] == pytest.approx(8 / 302)
