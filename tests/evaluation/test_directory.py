import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hero_data.corpus.reader import open_corpus
from hero_data.errors import InputError
from hero_data.evaluation import evaluate
from hero_data.evaluation.experiment import run_experiment
from hero_data.evaluation.scores import read_cached_scores
from hero_data.evaluation.selection import select_rows
from hero_data.runtime.storage import resolve_location
from tests.stored_files import MALFORMED_DOCUMENTS, iter_malformed_documents, read_files, write_files


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run_evaluation(model, small_corpus, directory, monkeypatch):
    monkeypatch.setattr(
        evaluate, "render_evaluation_report", lambda results, _segments: results["corpus"]["split"]
    )

    def evaluate_model(model=model.directory, **options):
        return evaluate.evaluate_detector(model, small_corpus, directory, lengths=[128], samples=0, **options)

    return evaluate_model


def write_user_scores(path, corpus):
    ids = open_corpus(corpus).rows("test").to_table()["id"]
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"id": ids, "score": [0.5] * len(ids)}), path)


def test_evaluate_refuses_user_scores_unless_they_are_its_input(run_evaluation, small_corpus, directory):
    write_user_scores(directory / "scores.parquet", small_corpus)
    write_files(directory, {"report.html": b"<p>Notes.</p>"})
    user_files = read_files(directory)
    with pytest.raises(InputError, match="not a hero-data evaluation"):
        run_evaluation()
    assert read_files(directory) == user_files
    run_evaluation(directory / ".." / "out" / "scores.parquet")
    assert read_files(directory).keys() - user_files.keys() == {"metrics.json", "report.hero-data.html"}
    with pytest.raises(InputError, match=r"scores\.parquet: is corrupt or was not written"):
        run_evaluation()
    assert read_files(directory).items() >= user_files.items()


def test_failed_evaluation_retains_previous_result_and_new_scores(run_evaluation, directory, monkeypatch):
    run_evaluation()
    expected_files = read_files(directory)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(evaluate, "Breakdowns", None)
        run_evaluation(split="validation")
    assert read_files(directory).items() >= expected_files.items()
    monkeypatch.setattr(evaluate, "compute_scores", None)
    run_evaluation(split="validation")
    files = read_files(directory)
    assert files.keys() == expected_files.keys() and not files.items() & expected_files.items()


def test_evaluation_without_report_removes_only_outdated_report(run_evaluation, directory):
    run_evaluation()
    run_evaluation(report=False)
    assert (directory / "report.html").exists()
    run_evaluation(report=False, split="validation")
    assert not (directory / "report.html").exists()


def test_evaluate_refuses_malformed_or_newer_metrics(run_evaluation, directory):
    run_evaluation()
    for content in [*MALFORMED_DOCUMENTS, '{"format_version": 99}']:
        (directory / "metrics.json").write_text(content)
        with pytest.raises(InputError, match=r"metrics\.json: (is corrupt|has format version 99)"):
            run_evaluation()
        assert (directory / "metrics.json").read_text() == content


def test_malformed_scores_metadata_is_cache_miss_or_harmless(run_evaluation, model, small_corpus, directory):
    expected_results, path = run_evaluation(), resolve_location(directory / "scores.parquet")
    table = pq.read_table(path)
    metadata = json.loads(table.schema.metadata[b"hero_data"])
    selection = select_rows(open_corpus(small_corpus), "test")
    expected = read_cached_scores(path, metadata["key"], model, selection)
    for content in iter_malformed_documents(metadata, 2):
        pq.write_table(table.replace_schema_metadata({"hero_data": content}), path)
        if scores := read_cached_scores(path, metadata["key"], model, selection):
            assert (scores.classes, scores.labels) == (expected.classes, expected.labels)
            assert scores.by_length.keys() == expected.by_length.keys()
    pq.write_table(table.replace_schema_metadata({"hero_data": "[]"}), path)
    assert run_evaluation() == expected_results


def test_evaluation_has_no_local_path(model, small_corpus, directory, tmp_path):
    classifier = shutil.copytree(model.directory / "expert-128", tmp_path / "classifier")
    results = evaluate.evaluate_detector(classifier, small_corpus, directory, metric="hero", samples=0)
    assert results["model"]["name"] == "classifier"
    assert not any(tmp_path.name.encode() in content for content in read_files(directory).values())


def test_experiment_refuses_user_runs_and_another_experiment(small_corpus, backbone, directory, tmp_path):
    def run_grid(name, out, **options):
        (tmp_path / "grid.yaml").write_text(f"name: {name}\nrecipes: [distilbert]")
        options |= {"backbone": backbone, "epochs": 1, "lengths": [512], "samples": 0}
        return run_experiment(tmp_path / "grid.yaml", small_corpus, out, **options)

    write_files(tmp_path / "project", {"runs/1/events": b"", "metrics.json": b"{}"})
    with pytest.raises(InputError, match="not a hero-data experiment"):
        run_grid("first", tmp_path / "project")
    run_grid("first", directory)
    with pytest.raises(InputError, match="another experiment, `first`"):
        run_grid("second", directory)
    assert run_grid("second", directory, overwrite=True)["name"] == "second"
    assert not any(str(tmp_path.parent).encode() in content for content in read_files(directory).values())


def test_cached_non_finite_scores_are_recomputed(run_evaluation, directory):
    expected_results, path = run_evaluation(), directory / "scores.parquet"
    table = pq.read_table(path)
    column = pa.array([float("nan")] * len(table))
    pq.write_table(table.set_column(table.column_names.index("p_human"), "p_human", column), path)
    assert run_evaluation() == expected_results
