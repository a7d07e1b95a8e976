import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import average_precision_score
from sklearn.utils.class_weight import compute_sample_weight

from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.writer import publish_corpus
from hero_data.errors import InputError
from hero_data.evaluation import bootstrap, evaluate
from hero_data.evaluation.evaluate import evaluate_detector
from hero_data.labels import LabelInfo
from hero_data.manifest.tasks import get_paper_labels
from tests.tiny import make_corpus, make_row, make_rows


@pytest.fixture(scope="module")
def output_directory(model, corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("evaluation")
    evaluate_detector(model.directory, corpus, directory, lengths=[8, 32, 50], samples=20)
    return directory


def make_noisy_scorer(rng):
    return lambda row: {
        f"p_{label}": rng.random() + 0.4 * (label == row["label"]) for label in get_paper_labels()
    }


def test_evaluate_writes_all_breakdowns(output_directory):
    results = json.loads((output_directory / "metrics.json").read_text())
    assert results["map"] > 0.9 and results["seen"]["chance_map"] == 1 / 8
    assert results["rows"] == 12 * 10, "attacked and partly paraphrased rows are excluded"
    assert {name: entry["seen"] for name, entry in results["by_generator"].items()} == {
        "stranger": False,
        "writer": True,
    }
    assert {n: entry["nearest_expert"] for n, entry in results["by_length"].items()} == {
        "8": 32,
        "32": 32,
        "50": 128,
        "128": 128,
    }
    assert results["by_length"]["8"]["ensemble"]["map"] < results["by_length"]["128"]["ensemble"]["map"]
    assert list(results["by_experts"]) == ["32", "128", "32+128"]
    assert results["by_experts"]["32+128"]["map"] == results["map"]
    assert [entry["rows"] for entry in results["by_bleu_tertile"].values()] == [16, 16, 16]
    assert {name: entry["rows"] for name, entry in results["by_bleu_bin"].items()} == {"low": 24, "high": 24}
    assert results["by_bleu_bin"]["low"]["tpr_at_5fpr"] is None
    assert list(results["by_extent"]) == ["0.2", "1"]
    assert results["four_class"]["classes"] == ["human", "generated", "paraphrased", "translated"]
    assert np.sum(results["pooled"]["unseen"]["confusion"], axis=1).tolist() == [12, 12, 12, 0, 0, 0, 0, 0]
    assert (output_directory / "report.html").read_text().count("<img") == 7


def test_evaluate_reuses_cached_scores_and_accepts_them_as_input(
    model, corpus, output_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr(evaluate, "compute_scores", None)
    expected = json.loads((output_directory / "metrics.json").read_text())
    assert (
        evaluate_detector(
            model.directory, corpus, output_directory, lengths=[8, 32, 50], samples=20, report=False
        )
        == expected
    )
    assert (
        evaluate_detector(output_directory / "scores.parquet", corpus, tmp_path, report=False)["map"]
        == expected["map"]
    )


def test_score_cache_is_keyed_by_split(model, small_corpus, tmp_path):
    options = {"lengths": [128], "samples": 0, "report": False}
    results = [
        evaluate_detector(model.directory, small_corpus, tmp_path, split=s, **options)
        for s in ("test", "validation")
    ]
    assert [entry["rows"] for entry in results] == [24, 8]
    assert "selected its epoch on 1 of these 1" in results[1]["warnings"][0]


def test_evaluate_rejects_training_articles_unless_allowed(command, model, small_corpus, tmp_path):
    arguments = [
        "evaluate",
        model.directory,
        small_corpus,
        "--out",
        tmp_path,
        "--split",
        "train",
        "--length",
        128,
    ]
    rejected = command(*arguments)
    assert rejected.status == 2 and "trained on 3 of these 3 articles" in rejected.err
    assert command(*arguments, "--allow-trained").status == 0
    assert "inflates the metrics" in (tmp_path / "report.html").read_text()


def test_map_matches_scikit_learn_mean_over_cells(evaluate_scores, corpus, tmp_path):
    results = evaluate_scores(corpus, make_noisy_scorer(np.random.default_rng(0)))
    table = pq.read_table(tmp_path / "out" / "scores.parquet").to_pylist()
    cells = []
    for generator in ("stranger", "writer"):
        rows = [
            r for r in table if r["generator"] in (None, generator) and not r["attack"] and r["extent"] != 0.2
        ]
        targets = np.array([row["label"] for row in rows])
        weights = compute_sample_weight("balanced", targets)
        columns = {label: [row[f"p_{label}"] for row in rows] for label in set(targets)}
        cells.append(
            np.mean(
                [average_precision_score(targets == c, p, sample_weight=weights) for c, p in columns.items()]
            )
        )
    assert [cell["map"] for cell in results["cells"]] == pytest.approx(cells)
    assert results["chance_map"] < results["random_map"]["mean"] < results["map"]
    low, high = results["intervals"]["map"]
    assert low < results["map"] == pytest.approx(np.mean(cells)) and results["map"] < high


def test_intervals_are_invariant_to_repeated_rows(monkeypatch):
    rng = np.random.default_rng(0)
    articles, targets, scores = (
        np.arange(60) // 2,
        np.array(["human", "generated"] * 30),
        rng.random((60, 2)),
    )

    def compute_interval(repeat_count):
        labels = targets.repeat(repeat_count)
        sampler = bootstrap.Bootstrap(articles.repeat(repeat_count), labels, 50)
        view = bootstrap.create_view(["human", "generated"], labels, scores.repeat(repeat_count, axis=0))
        return sampler.average_measurements([sampler.measure_rows(view, np.arange(60 * repeat_count))])[
            "intervals"
        ]["map"]

    monkeypatch.setattr(bootstrap, "MAX_WEIGHTS_PER_CHUNK", 5000)
    assert compute_interval(10) == pytest.approx(compute_interval(1))


def test_external_single_score_is_binary(evaluate_scores, corpus):
    results = evaluate_scores(corpus, lambda row: {"score": 1e-30 * (row["label"] != "human")})
    assert (results["tpr_at_5fpr"], results["classes"], results["four_class"]) == (
        1,
        ["human", "machine"],
        None,
    )


def test_report_handles_undefined_metrics_and_escapes_names(evaluate_scores, tmp_path):
    rows = [make_row(0, "test", "generated", "<script>g", source="<script>s")]
    results = evaluate_scores(
        make_corpus(tmp_path / "corpus", rows, "<script>c"), lambda _: {"score": 0.5}, report=True
    )
    assert {results[name] for name in bootstrap.METRIC_NAMES} == {None}
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text()


def test_evaluate_warns_of_missing_class_and_counts_it_in_four_class_view(evaluate_scores, tmp_path):
    corpus = make_corpus(tmp_path / "corpus", make_rows(["human", "translated_zh", "translated_ru"], test=2))
    results = evaluate_scores(
        corpus,
        lambda row: {"p_human": row["label"] == "human", "p_translated_zh": row["label"] == "translated_zh"},
    )
    assert results["map"] == 1 and results["four_class"]["map"] < 1
    assert "no class for translated_ru" in results["warnings"][0] and results["intervals"]["map"] is None


def test_evaluate_takes_custom_classes_from_corpus(evaluate_scores, tmp_path):
    infos = {
        "Simplified": LabelInfo("edited", "human"),
        "drafted": LabelInfo("generated"),
        "shortened": LabelInfo("edited", "drafted"),
        "via_german": LabelInfo("translated", "human", language="de"),
    }
    rows = make_rows(["human"], test=3) + [
        replace(row, id=f"{row.id}-{label}", label=label, bleu_bin="low")
        for label in infos
        for row in make_rows(["generated"], test=3)
    ]
    with lock_corpus_directory(tmp_path / "corpus") as directory:
        publish_corpus(directory, rows, {"name": "custom", "labels": infos})
    classes = ["human", *infos]
    results = evaluate_scores(directory, lambda row: {f"p_{c}": row["label"] == c for c in classes})
    assert (results["classes"], results["map"], results["by_bleu_bin"]["low"]["rows"]) == (classes, 1, 3)
    assert results["four_class"]["classes"] == ["human", "paraphrased", "generated", "translated"]


@pytest.mark.parametrize(
    ("get_fields", "options", "message"),
    [
        (lambda row: {"id": row["id"] + "x", "score": 1}, {}, "no score for 24 of the 24 rows"),
        (lambda _: {"id": "same", "score": 1}, {}, "duplicate id `same`"),
        (lambda _: {"score": "high"}, {}, "line 1: the score `high`"),
        (lambda _: {}, {}, "expected an `id`"),
        (lambda _: {"p_real": 1, "p_fake": 0}, {}, "has the classes real, fake"),
        (lambda _: {"score": 1, "flagged": "maybe"}, {}, "line 1: `flagged` is not as"),
        (
            lambda _: {"score": 1, "machine_fraction": 1, "spans": [{"start": 0, "end": 9999, "label": "x"}]},
            {},
            "are not within that row's `text`",
        ),
        (lambda _: {"score": 1}, {"split": "dev"}, "no `dev` split"),
    ],
)
def test_evaluate_rejects_invalid_scores(evaluate_scores, small_corpus, get_fields, options, message):
    with pytest.raises(InputError, match=message):
        evaluate_scores(small_corpus, get_fields, **options)


def test_evaluate_rejects_corpus_as_output_directory(model, corpus):
    with pytest.raises(InputError, match="not modified"):
        evaluate_detector(model.directory, corpus, corpus)
