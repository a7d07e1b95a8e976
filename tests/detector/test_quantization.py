import json
import platform

import numpy as np
import pytest

from hero_data import InputError, load_detector
from tests.tiny import generate_text, make_backbone

torch = pytest.importorskip("torch", reason="requires the `train` extra")
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="requires an x86-64 CPU")

from hero_data.detector import encoder  # noqa: E402
from hero_data.detector.device import select_int8_device  # noqa: E402
from hero_data.detector.quantization import Int8Linear, quantize_encoder  # noqa: E402


@pytest.mark.parametrize("seed", range(6))
@torch.inference_mode()
def test_int8_linear_approximates_each_row_independently(seed):
    torch.manual_seed(seed)
    linear = torch.nn.Linear(64, 24, bias=seed % 2)
    linear.weight[0], linear.weight[1] = 0, 1  # the latter saturates 16 bits if it is quantized to 127
    inputs = torch.randn(3, 5, 64) * 10.0 ** torch.randint(-1, 3, (3, 5, 1))
    inputs[0, 0], inputs[0, 1], inputs[0, 2] = 0, 7, 1e4 + inputs[0, 2] / 1000
    quantized, expected = Int8Linear(linear, torch.randn(50, 64) / 100), linear(inputs)
    outputs = quantized(inputs)
    assert ((outputs - expected).norm(dim=2) <= 0.1 * inputs.norm(dim=2) + 1e-3).all()
    torch.testing.assert_close(quantized(inputs[1:2]), outputs[1:2])


@torch.inference_mode()
def test_int8_linear_removes_offset_of_outlier_channel():
    torch.manual_seed(0)
    linear, (sample_rows, inputs) = torch.nn.Linear(64, 24), torch.randn(2, 50, 64) + 1000 * torch.eye(64)[0]
    assert (Int8Linear(linear, sample_rows)(inputs) - linear(inputs)).abs().max() < 0.05


@pytest.mark.parametrize("family", ["distilbert", "bert", "roberta", "deberta-v2", "modernbert"])
def test_quantization_supports_encoder_family(family, tmp_path):
    classifier = encoder.load_classifier(make_backbone(tmp_path, family), select_int8_device(None))
    sequences = [np.arange(2, 20), np.arange(9, 14)]
    expected = encoder.compute_probabilities(classifier, sequences)
    quantize_encoder(classifier, np.arange(5, 25))
    assert 0 < abs(encoder.compute_probabilities(classifier, sequences) - expected).max() < 0.01


def test_detect_rescores_only_int8_scores_near_threshold(model, command, tmp_path):
    texts = [generate_text(label, 96) for label in ("human", "generated")]
    near, far = load_detector(model.directory, device="cpu").predict(texts)
    (path := tmp_path / "texts.json").write_text(json.dumps([{"text": text} for text in texts]))
    result = command("detect", model.directory, path, "--int8", "--threshold", near.flag_score)
    near_score, far_score = (json.loads(line)["flag_score"] for line in result.out.splitlines())
    (exact,) = load_detector(model.directory, device="cpu").predict(texts[:1])
    assert near_score == exact.flag_score
    assert 1e-7 < abs(far_score - far.flag_score) < 0.01


def test_int8_rejects_gpu(model):
    with pytest.raises(InputError, match="x86-64 CPU"):
        load_detector(model.directory, device="cuda", int8=True)
