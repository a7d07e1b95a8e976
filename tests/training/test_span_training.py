from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from hero_data import InputError, load_detector, open_corpus, train_detector
from hero_data.text.spans import build_spans
from hero_data.training.plan import plan_training
from tests.tiny import generate_mixed_text, make_backbone, make_corpus, make_row, make_rows

pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.detector.tokenization import Tokenizer
from hero_data.training import loop, span_loop, splicing
from hero_data.training.span_dataset import tokenize_span_dataset


def make_mixed_row(index, split):
    text, [(start, end)] = generate_mixed_text(
        ("human", 2 + index % 4), ("infilled", 4), ("human", 3), seed=index
    )
    spans = build_spans([(start, "human"), (end + 1, "infilled"), (len(text), "human")])
    return replace(
        make_row(index, split, "generated"), label="infilled", text=text, raw_text=text, spans=spans
    )


@pytest.fixture
def tokenize(span_recipe, tmp_path):
    def tokenize_rows(rows):
        corpus = open_corpus(make_corpus(tmp_path / "corpus", rows + make_rows(["human"], validation=1)))
        plan, tokenizer = (
            plan_training([corpus], span_recipe, None, 0),
            Tokenizer(span_recipe.backbone, "token"),
        )
        return tokenize_span_dataset(plan, "train", tokenizer, tmp_path / "tokens")

    return tokenize_rows


def test_span_dataset_labels_tokens_by_exact_spans(tokenize):
    dataset = tokenize([make_mixed_row(0, "train"), make_row(0, "train", "human")])
    (index,) = np.flatnonzero(dataset.is_mixed)
    bounds = dataset.find_sentence_bounds(index)
    assert np.diff(bounds).tolist() == [8] * 9
    assert dataset.tokens["target"][bounds[0] : bounds[-1]].tolist() == [0] * 16 + [1] * 32 + [0] * 24


def test_seam_does_not_reveal_classes(tokenize):
    rows = make_rows(["human", "generated"], train=50) + [make_mixed_row(i, "train") for i in range(10)]
    dataset = tokenize(rows)
    pairs = splicing.sample_pairs(dataset, np.ones(len(dataset)), 4000, np.random.default_rng(0))
    counts = Counter(map(tuple, dataset.rows.targets[pairs].tolist()))
    assert list(counts.values()) == pytest.approx([len(pairs) / 4] * 4, rel=0.1)
    assert not dataset.is_mixed[pairs].any() and (pairs[:, 0] != pairs[:, 1]).all()
    assert np.mean(np.equal(*dataset.rows.articles[pairs].T)) > 0.2


def test_splices_fit_window_and_join_at_sentence_starts(tokenize):
    dataset = tokenize(make_rows(["human"], word_count=96, train=9) + make_rows(["generated"], 40, train=9))
    splices = splicing.sample_splices(dataset, np.ones(len(dataset)), 500, 62, np.random.default_rng(0))
    lengths, is_start = np.diff(splices)[..., 0], dataset.tokens["is_sentence_start"]
    assert (lengths[:, :2] > 0).all() and (lengths >= 0).all() and lengths.sum(axis=1).max() == 62
    assert is_start[splices[:, 0, 1]].all() and is_start[splices[:, 1, 0]].all()
    insertions = splices[lengths[:, 2] > 0]
    assert len(insertions) > 10 and is_start[insertions[:, 2, 0]].all()


def test_windows_cover_rows_and_batches_fit_token_budget():
    rng = np.random.default_rng(0)
    bounds = np.cumsum([0, 0, *rng.integers(1, 400, 200)])
    windows, rows = span_loop.split_rows(bounds, 62)
    starts, ends = windows[:, 0].T
    assert [*starts, bounds[-1]] == [0, *ends] and (ends - starts).max() <= 62
    assert (bounds[rows] <= starts).all() and (ends <= bounds[rows + 1]).all()
    widths = 8 * rng.integers(1, 9, 1000)
    batches = span_loop.group_by_width(widths, 256, rng)
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert all(np.ptp(widths[batch]) == 0 and widths[batch].sum() <= 256 for batch in batches)


def test_span_recipe_learns_from_exact_spans_alone(span_recipe, tmp_path):
    human_text, _ = generate_mixed_text(("human", 60))
    rows = [make_mixed_row(index, split) for index in range(30) for split in ("train", "validation")]
    corpus = make_corpus(
        tmp_path / "corpus", [*rows, replace(make_row(0, "train", "human"), text=human_text)]
    )
    recipe = span_recipe.apply_overrides(splice_ratio=0, balance_classes=False)
    train_detector(corpus, tmp_path / "model", recipe, device="cpu")
    text, expected = generate_mixed_text(("human", 5), ("infilled", 9), ("human", 4), seed=99)
    (prediction,) = load_detector(tmp_path / "model", threshold=0.5).predict([text])
    assert [(span.start, span.end) for span in prediction.spans] == expected


def test_evaluation_threshold_is_fitted_on_full_texts(span_model):
    rows = span_model.read_table("calibration.parquet").to_pylist()
    evaluated, complete = (
        [row["probabilities"][1] for row in rows if row["input"] == kind]
        for kind in ("evaluation", "complete")
    )
    assert len(evaluated) == 70 and evaluated == pytest.approx(complete, rel=1e-4)


@pytest.mark.parametrize("family", ["roberta", "modernbert"])
def test_span_training_resumes_to_identical_weights(span_recipe, small_corpus, tmp_path, monkeypatch, family):
    options = {"backbone": make_backbone(tmp_path / "backbone", family), "epochs": 2, "device": "cpu"}
    baseline = train_detector(small_corpus, tmp_path / "baseline", span_recipe, **options)
    steps, train_step = [], loop.TrainingLoop.train_step

    def raise_interrupt_once(self, *batch):
        steps.append((self.epoch, self.state.step))
        if steps[-1] == (2, 2) and steps.count((2, 2)) == 1:
            raise KeyboardInterrupt
        train_step(self, *batch)

    monkeypatch.setattr(loop.TrainingLoop, "train_step", raise_interrupt_once)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_detector(small_corpus, tmp_path / "resumed", span_recipe, **options)
    resumed = train_detector(small_corpus, tmp_path / "resumed", span_recipe, **options)
    assert resumed.metadata.checksums == baseline.metadata.checksums and len(steps) == len(set(steps)) + 1


@pytest.mark.parametrize("overrides", [{"lengths": [32, 64]}, {"guidance": 0.1}, {"head": "text"}])
def test_recipe_rejects_keys_of_other_head(span_recipe, overrides):
    with pytest.raises(InputError, match="head: token"):
        span_recipe.apply_overrides(**overrides)
