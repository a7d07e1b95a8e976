"""A non-finite score is an error on every path, and non-finite weights are never saved."""

import math

import pytest

from hero_data import HeroError, InputError, train_detector
from tests.tiny import generate_text, make_classifier

torch = pytest.importorskip("torch", reason="requires the `train` extra")

from safetensors import safe_open  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402

from hero_data.training import loop, text_loop  # noqa: E402


def corrupt_tensor(path, name):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    tensors = {key: tensor.clone() for key, tensor in load_file(path).items()}
    tensors[name][0] = math.nan
    save_file(tensors, path, metadata)


@pytest.fixture
def train(small_corpus, backbone, tmp_path):
    """An epoch has three steps."""
    return lambda: train_detector(
        small_corpus, tmp_path, "distilbert", backbone=backbone, epochs=1, device="cpu"
    )


@pytest.mark.parametrize("name", ["detect", "evaluate", "submission"])
def test_command_fails_on_non_finite_score(command, small_corpus, tmp_path, name):
    model, path, output_path = tmp_path / "model", tmp_path / "test.csv", tmp_path / "output"
    make_classifier(model, ["human", "machine"])
    corrupt_tensor(model / "model.safetensors", "classifier.bias")
    path.write_text(f"id,generation\n1,{generate_text('human', 96)}\n")
    arguments = {
        "detect": [path, "--text-column", "generation"],
        "evaluate": [small_corpus, "--metric", "hero", "--out", output_path],
        "submission": [path, "--out", output_path],
    }
    result = command(name, model, *arguments[name])
    assert (result.status, result.out) == (1, "") and "non-finite logits" in result.err
    assert not output_path.is_file() and not (output_path / "scores.parquet").exists()


@pytest.mark.parametrize(("faulty_step", "checkpoint_interval"), [(2, 0), (3, 0), (3, math.inf)])
def test_train_never_saves_non_finite_weights(train, tmp_path, monkeypatch, faulty_step, checkpoint_interval):
    losses, compute_loss = [], text_loop.compute_total_loss

    def compute_loss_with_faulty_gradient(*arguments):
        losses.append(compute_loss(*arguments))
        if len(losses) == faulty_step:
            losses[-1].register_hook(lambda gradient: gradient * math.nan)
        return losses[-1]

    monkeypatch.setattr(text_loop, "compute_total_loss", compute_loss_with_faulty_gradient)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", checkpoint_interval)
    with pytest.raises(HeroError, match="not finite"):
        train()
    for path in tmp_path.rglob("*.safetensors"):
        assert all(tensor.isfinite().all() for tensor in load_file(path).values())
    assert train().metadata.networks[0].best_epoch == 1, "the last checkpoint is usable"


def test_train_rejects_non_finite_validation_score_and_checkpoint(train, tmp_path, monkeypatch):
    compute_logits = loop.encoder.compute_logits
    monkeypatch.setattr(
        loop.encoder,
        "compute_logits",
        lambda model, *args: compute_logits(model, *args) / int(model.training),
    )
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", 0)
    with pytest.raises(HeroError, match="non-finite logits"):
        train()
    (checkpoint_path,) = tmp_path.rglob("*.safetensors")
    corrupt_tensor(checkpoint_path, "weights/classifier.bias")
    with pytest.raises(InputError, match="Delete it"):
        train()
