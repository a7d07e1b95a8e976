import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data import train_detector
from hero_data.detector.recipe import load_recipe

torch = pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.training import acceleration, loop  # noqa: E402
from hero_data.training.dataset import WIDTH_MULTIPLE, sample_batches  # noqa: E402

RECIPE = load_recipe("distilbert")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(2, 600), min_size=1, max_size=80), st.integers(512, 4096))
def test_token_batches_cover_rows_without_padding(full_lengths, token_budget):
    batches, lengths = sample_batches(
        np.array(full_lengths), 512, RECIPE, np.random.default_rng(0), token_budget
    )
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(set(lengths[rows])) == 1 and lengths[rows].sum() <= token_budget for rows in batches)
    assert set(np.minimum(full_lengths, 512) - lengths) <= set(range(WIDTH_MULTIPLE))


@pytest.mark.parametrize(
    ("token_count", "max_tokens", "expected"),
    [(10**9, 32_768, 8), (10**9, 0, 1), (10**6, 32_768, 1), (4096 * 1500, 32_768, 3)],
)
def test_batch_scale_retains_minimum_step_count(token_count, max_tokens, expected):
    assert acceleration.compute_batch_scale(token_count, 4096, max_tokens) == expected


@pytest.fixture
def train(small_corpus, backbone, tmp_path, monkeypatch):
    """Trains on 24 rows of 29 tokens, as if the CPU had the capacity for 3 times the batch size."""
    monkeypatch.setattr(acceleration, "get_max_batch_tokens", lambda *_: 3 * 2 * 32)
    monkeypatch.setattr(acceleration, "MIN_STEP_COUNT", 1)
    recipe = RECIPE.apply_overrides(
        backbone=backbone, lengths=[32], batch_size=2, scale_batches=True, epochs=2
    )
    return lambda out, **options: train_detector(
        small_corpus, tmp_path / out, recipe, device="cpu", **options
    )


@pytest.mark.parametrize(
    ("options", "batch_size", "learning_rate"),
    [({}, 8, 5e-5 * math.sqrt(3)), ({"batch_size": 2}, 2, 5e-5), ({"paper": True}, 3, 1e-5)],
)
def test_train_scales_only_default_batches(train, monkeypatch, options, batch_size, learning_rate):
    steps, train_step = [], loop.TrainingLoop.train_step

    def record_step(self, sequences, *arguments):
        steps.append((len(sequences), self.optimizer.param_groups[0]["lr"]))
        train_step(self, sequences, *arguments)

    monkeypatch.setattr(loop.TrainingLoop, "train_step", record_step)
    train("model", **options)
    assert np.max(steps, axis=0) == pytest.approx([batch_size, learning_rate])


def test_train_resumes_with_stored_batch_scale(train, monkeypatch):
    expected, save_checkpoint = train("baseline"), loop.save_checkpoint

    def save_and_interrupt(*arguments):
        save_checkpoint(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "save_checkpoint", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train("resumed")
    monkeypatch.setattr(acceleration, "get_max_batch_tokens", lambda *_: 0)
    assert train("resumed").metadata.checksums == expected.metadata.checksums
