import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data import InputError, evaluate_detector, import_corpus
from hero_data.evaluation.raid import fit_threshold
from tests.evaluation.raid_scores import SHAPES, generate_scored_rows
from tests.tiny import make_corpus, make_row, make_rows

RAID_BENCH = json.loads(Path(__file__).with_name("raid-bench.json").read_text())


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def collect_tprs(raid):
    overall = raid["with_attacks"]
    groups = [raid["by_attack"], *(overall[f"by_{column}"] for column in ("domain", "generator", "decoding"))]
    cells = overall["by_domain_and_generator"]
    return (
        {"all": overall["tpr"]}
        | {name: rates["tpr"] for group in groups for name, rates in group.items()}
        | {f"{domain} {name}": tpr for domain in cells for name, tpr in cells[domain].items()}
    )


@pytest.fixture(scope="module")
def raid_corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("raid")
    import_corpus(
        write_lines(directory / "raid.jsonl", generate_scored_rows("spread")),
        directory / "corpus",
        splits={"test": 1},
    )
    return directory / "corpus"


@pytest.fixture
def evaluate_scores(tmp_path):
    def run_evaluation(corpus, scores, **options):
        path = tmp_path / "predictions.json"
        path.write_text(json.dumps([{"id": id, "score": score} for id, score in scores.items()]))
        options = {"metric": "raid", "samples": 0, "report": False} | options
        return evaluate_detector(path, corpus, tmp_path / "out", **options)

    return run_evaluation


@pytest.mark.parametrize("shape", SHAPES)
def test_raid_tprs_match_raid_bench(evaluate_scores, raid_corpus, shape):
    raid = evaluate_scores(raid_corpus, {row["id"]: row["score"] for row in generate_scored_rows(shape)})[
        "raid"
    ]
    assert collect_tprs(raid) == pytest.approx(RAID_BENCH[shape], abs=1e-9)
    assert raid["without_attacks"]["tpr"] == raid["by_attack"]["none"]["tpr"]


def test_fixed_threshold_has_higher_fpr_in_high_scoring_domain(evaluate_scores, raid_corpus):
    rows = generate_scored_rows("spread")
    scores = {row["id"]: row["score"] for row in rows}
    results = evaluate_scores(
        raid_corpus, scores, threshold=0.6, sources=["news", "wiki"], attacks=False, samples=30
    )
    unattacked = results["raid"]["without_attacks"]
    for domain, rates in unattacked["by_domain"].items():
        selected = [row for row in rows if row["domain"] == domain and row["attack"] == "none"]
        assert rates["fixed_fpr"] == np.mean([r["score"] >= 0.6 for r in selected if r["model"] == "human"])
        assert rates["fixed_tpr"] == np.mean([r["score"] >= 0.6 for r in selected if r["model"] != "human"])
        assert rates["fpr"] == pytest.approx(0.05)
    assert unattacked["by_domain"]["news"]["fixed_fpr"] < 0.05 < unattacked["by_domain"]["wiki"]["fixed_fpr"]
    assert unattacked["tpr_interval"][0] < unattacked["tpr"] < unattacked["tpr_interval"][1]
    assert results["raid"]["with_attacks"] is None and len(unattacked["by_domain"]) == 2


def test_raid_tpr_is_undefined_for_ties_and_report_escapes_names(evaluate_scores, tmp_path):
    names = {"generator": "<script>g", "source": "<script>s"}
    rows = [make_row(n, "test", label, **names) for n in range(20) for label in ("human", "generated")]
    results = evaluate_scores(
        make_corpus(tmp_path / "corpus", rows), {row.id: 1 for row in rows}, report=True
    )
    assert results["raid"]["without_attacks"]["tpr"] is None and "Tied scores" in results["warnings"][0]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "TPR by domain and generator" in page and "<script>" not in page


def test_raid_rejects_domain_with_too_few_human_rows(evaluate_scores, tmp_path):
    rows = make_rows(["human", "generated"], test=20)
    rows += [make_row(n, "test", "human", source="farm", attack="number" if n else None) for n in range(30)]
    corpus, scores = make_corpus(tmp_path / "corpus", rows), {row.id: n / 99 for n, row in enumerate(rows)}
    with pytest.raises(InputError, match=r"too few human rows .* needs 20 .* `farm` has 1\."):
        evaluate_scores(corpus, scores)
    assert evaluate_scores(corpus, scores, metric="hero")["raid"] is None
    assert list(evaluate_scores(corpus, scores, sources=["town"])["raid"]["thresholds"]) == ["town"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=20, max_size=80))
def test_fit_threshold_returns_actual_fpr(scores):
    threshold, rate = fit_threshold(np.array(scores))
    assert rate == pytest.approx(np.mean(np.array(scores) >= threshold))
