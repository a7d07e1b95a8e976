import numpy as np
import pytest

from tests.paper_labels import LABELS
from tests.tiny import generate_text, make_backbone

torch = pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.detector import encoder  # noqa: E402
from hero_data.detector.device import DeviceConfig, select_device  # noqa: E402
from hero_data.detector.ensemble import Ensemble  # noqa: E402
from hero_data.detector.tokenization import Tokenizer  # noqa: E402


def test_experts_match_transformers_pipeline(model):
    from transformers import pipeline

    texts, ensemble = [generate_text(label, 100) for label in LABELS], Ensemble(model, "cpu")
    actual = ensemble.score_prefixes(ensemble.tokenizer.encode_texts(texts))
    for index, network in enumerate(model.metadata.networks):
        classify = pipeline(
            "text-classification", str(model.directory / network.directory_name), device="cpu"
        )
        for scores, output in zip(
            actual[:, index], classify(texts, truncation=True, top_k=None), strict=True
        ):
            expected = {entry["label"]: entry["score"] for entry in output}
            assert dict(zip(LABELS, scores, strict=True)) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("family", ["distilbert", "bert", "roberta", "deberta-v2", "modernbert"])
def test_classifier_optimizations_preserve_scores(family, tmp_path):
    from transformers import AutoModelForSequenceClassification

    device = select_device("cpu", mixed_precision=False)
    classifier = encoder.create_classifier(make_backbone(tmp_path, family), ["a", "b"], device, False)
    classifier.save_pretrained(tmp_path / "saved")
    reference = AutoModelForSequenceClassification.from_pretrained(tmp_path / "saved")
    texts = Tokenizer(str(tmp_path)).encode_texts(
        [generate_text("human", word_count) for word_count in (8, 40, 20)]
    )
    expected = [reference(torch.tensor(ids[None]).long()).logits[0].tolist() for ids in texts]
    logits = encoder.compute_logits(encoder.load_classifier(str(tmp_path / "saved"), device), texts)
    assert logits.detach().numpy() == pytest.approx(np.array(expected), abs=1e-5)
    bfloat16_classifier = encoder.load_classifier(
        str(tmp_path / "saved"), DeviceConfig(device.device, torch.bfloat16)
    )
    assert encoder.compute_probabilities(bfloat16_classifier, texts) == pytest.approx(
        logits.detach().softmax(1).numpy(), abs=0.02
    )


def test_create_classifier_resets_existing_head(model):
    directory, device = str(model.directory / "expert-32"), select_device("cpu", mixed_precision=False)
    old, new = (
        encoder.load_classifier(directory, device),
        encoder.create_classifier(directory, LABELS, device, False),
    )
    assert torch.equal(old.pre_classifier.weight, new.pre_classifier.weight)
    assert not torch.equal(old.classifier.weight, new.classifier.weight)


def test_compute_logits_disables_cudnn_attention_temporarily(backbone):
    classifier, states = encoder.create_classifier(backbone, ["a", "b"], select_device("cpu"), False), []
    classifier.register_forward_pre_hook(lambda *_: states.append(torch.backends.cuda.cudnn_sdp_enabled()))
    encoder.compute_logits(classifier, Tokenizer(backbone).encode_texts(["the town"]))
    assert states == [False] and torch.backends.cuda.cudnn_sdp_enabled()
