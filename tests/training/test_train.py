import sys

import numpy as np
import pytest
from filelock import FileLock

from hero_data.corpus.reader import open_corpus
from hero_data.detector.artifact import open_model
from hero_data.detector.recipe import Recipe, load_recipe
from hero_data.errors import HeroError, InputError
from hero_data.training.train import train_detector
from tests.paper_labels import LABELS
from tests.tiny import make_corpus, make_rows

torch = pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.detector import encoder  # noqa: E402
from hero_data.detector.device import select_device  # noqa: E402
from hero_data.detector.ensemble import Ensemble  # noqa: E402
from hero_data.training import loop, text_loop  # noqa: E402
from hero_data.training.dataset import sample_batches  # noqa: E402


@pytest.fixture
def train(small_corpus, backbone, tmp_path):
    def run_training(out="model", recipe="distilbert", corpus=small_corpus, **options):
        options = {"backbone": backbone, "epochs": 1, "device": "cpu"} | options
        return train_detector(corpus, tmp_path / out, recipe, **options)

    return run_training


def test_train_fits_experts_and_records_metadata(model, corpus):
    for network in model.metadata.networks:
        assert network.epochs[-1]["loss"] < network.epochs[0]["loss"] / 2
        assert network.validation_map == max(epoch["validation_map"] for epoch in network.epochs) > 0.9
    assert model.metadata.corpus.fingerprint == open_corpus(corpus).fingerprint
    assert model.metadata.corpus.row_counts == dict.fromkeys(LABELS, 24), "attacked rows are excluded"
    assert model.metadata.thresholds["0.05"] and model.metadata.thresholds["0.01"] is None
    suffixes = {path.suffix for path in model.directory.rglob("[!.]*.*")}
    assert suffixes == {".json", ".parquet", ".safetensors"}


def test_train_resumes_to_identical_weights(train, monkeypatch):
    recipe = load_recipe("hero").apply_overrides(lengths=[16, 32], crop_lengths=[8])
    baseline = train("baseline", recipe, epochs=2)
    steps, loss = [], text_loop.compute_total_loss

    def raise_interrupt_once(*arguments):
        steps.append(1)
        if len(steps) == 11:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(text_loop, "compute_total_loss", raise_interrupt_once)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train("stopped", recipe, epochs=2)
    with pytest.raises(InputError, match="unfinished"):
        open_model(baseline.directory.with_name("stopped"))
    assert train("stopped", recipe, epochs=2).metadata.checksums == baseline.metadata.checksums
    assert len(steps) == 2 * 2 * 3 + 1


def test_train_reuses_finished_model_unless_overwritten(train):
    first = train()
    assert train().metadata == first.metadata
    with pytest.raises(InputError, match="--overwrite"):
        train(seed=1)
    assert train(seed=1, overwrite=True).metadata.checksums != first.metadata.checksums


def test_plateau_schedule_halves_rate_and_retains_best_epoch(train, monkeypatch):
    maps, rates, weights = iter([0.5, 0.9, 0.8, 0.7]), [], []

    def record_epoch(self, _):
        rates.append(self.optimizer.param_groups[0]["lr"])
        weights.append(self.model.classifier.weight.detach().clone())
        return next(maps)

    monkeypatch.setattr(text_loop.TextTrainingLoop, "_compute_map", record_epoch)
    model = train(paper=True, epochs=4)
    assert rates == [1e-5, 1e-5, 1e-5, 5e-6] and model.metadata.recipe.batch_size == 3
    saved = encoder.load_classifier(str(model.directory / "expert-512"), select_device("cpu", False))
    assert torch.equal(saved.classifier.weight, weights[1])


def test_sample_batches_covers_rows_with_crops_and_low_padding():
    full_lengths = np.random.default_rng(0).integers(300, 900, 4001)
    batches, lengths = sample_batches(full_lengths, 512, load_recipe("hero"), np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(4001))
    assert set(lengths[lengths < 300]) == {64, 128, 256}
    assert np.mean(lengths < 300) == pytest.approx(0.2, abs=0.02)
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.04 * lengths.sum()


def test_coarse_to_fine_trains_network_per_group(train):
    model = train(recipe="coarse-to-fine")
    assert [len(network.outputs) for network in model.metadata.networks] == [4, 2, 4]
    ensemble = Ensemble(model, "cpu")
    assert ensemble.score_prefixes(ensemble.tokenizer.encode_texts(["the town"])).sum() == pytest.approx(1)


def test_train_reads_present_classes_from_object_storage(train, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    rows = make_rows(["human", "humanized"], train=9) + make_rows(["human", "generated"], validation=1)
    model = train(corpus=make_corpus(f"memory://{tmp_path.name}", rows), limit=6, epochs=2)
    assert model.metadata.corpus.row_counts == {"human": 3, "humanized": 3}
    assert (model.metadata.networks[0].best_epoch, model.metadata.networks[0].validation_map) == (2, None)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (make_rows(["human"], train=2, validation=1), {}, "only `human`"),
        (make_rows(["generated", "humanized"], train=2, validation=1), {}, "`human` and another"),
        (make_rows(train=1, test=1), {}, "no `validation` split"),
        (None, {"recipe": "heor"}, "Did you mean `hero`"),
        (None, {"device": "cuda:99"}, "`cuda:99` is not available"),
        (None, {"epoch": 1}, "did you mean `epochs`"),
        (None, {"learning_rate": -1}, "`learning_rate`"),
        (None, {"backbone": "/no/such/directory"}, "cannot be loaded"),
        (None, {"recipe": load_recipe("hero").apply_overrides(lengths=[4096])}, "at most 514 tokens"),
        (
            None,
            {"recipe": Recipe(name="partial", backbone="encoder", labels={"human": "human"})},
            "not cover",
        ),
    ],
)
def test_train_rejects_invalid_input_before_writing(train, tmp_path, rows, options, message):
    if rows:
        options = {"corpus": make_corpus(tmp_path / "corpus", rows)}
    with pytest.raises(InputError, match=message):
        train(**options)
    assert not (tmp_path / "model").exists()


def test_train_rejects_unrelated_or_locked_directory(train, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "thesis.txt").touch()
    with pytest.raises(InputError, match="not modified"):
        train(overwrite=True)
    with (
        FileLock(tmp_path / "busy" / ".lock"),
        pytest.raises(HeroError, match="another process"),
    ):
        train("busy")


def test_train_command_names_extra_without_torch(command, small_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = command("train", small_corpus, "--out", tmp_path / "model")
    assert result.status == 2 and "`train` extra" in result.err


def test_linear_schedule_warms_up_and_decays_across_epochs(train, monkeypatch):
    rates, train_step = [], loop.TrainingLoop.train_step

    def record_rate(self, *arguments):
        rates.append(self.optimizer.param_groups[0]["lr"])
        train_step(self, *arguments)

    monkeypatch.setattr(loop.TrainingLoop, "train_step", record_rate)
    train(epochs=4, learning_rate=0.01)
    assert rates == [0.01 * factor for factor in (1 / 2, 1, *(n / 11 for n in range(10, 0, -1)))]
