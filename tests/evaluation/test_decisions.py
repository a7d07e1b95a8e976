import json
from dataclasses import replace

import pytest

from hero_data import load_detector, open_corpus, train_detector
from hero_data.detector.recipe import load_recipe
from hero_data.evaluation.evaluate import evaluate_detector
from hero_data.evaluation.worst_errors import split_text
from hero_data.text.spans import build_spans
from tests.tiny import generate_text, make_corpus, make_row, make_rows

HTML_PAYLOAD = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def mixed_corpus(tmp_path_factory):
    """Each text has 100 characters. A continuation starts at 60, and an infill covers 40 to 60."""
    ends = {
        "human": [(100, "human")],
        "generated": [(100, "generated")],
        "continued": [(60, "human"), (100, "continued")],
        "infilled": [(40, "human"), (60, "infilled"), (100, "human")],
    }
    text = HTML_PAYLOAD.ljust(100, "😀")
    rows = [
        replace(row, id=f"{row.id}-{label}", label=label, text=text, spans=build_spans(ends[label]))
        for label in ends
        for row in make_rows(["human" if label == "human" else "generated"], test=12)
    ]
    return make_corpus(tmp_path_factory.mktemp("mixed"), rows)


def predict_second_half(row):
    spans = [] if row["label"] == "human" else [{"start": 50, "end": 100, "label": "machine", "score": 0.9}]
    return {"score": len(spans) * 0.9, "machine_fraction": len(spans) / 2, "spans": spans}


def test_span_metrics_cover_all_rows_and_each_mixed_class(evaluate_scores, mixed_corpus, tmp_path):
    spans = evaluate_scores(mixed_corpus, predict_second_half)["spans"]
    groups = {"all": spans, "mixed": spans["mixed"]} | spans["by_class"]
    assert {name: (group["precision"], group["recall"], group["rows"]) for name, group in groups.items()} == {
        "all": (100 / 150, 100 / 160, 48),
        "mixed": (50 / 100, 50 / 60, 24),
        "continued": (40 / 50, 1, 12),
        "infilled": (10 / 50, 10 / 20, 12),
    }
    reloaded = evaluate_detector(
        tmp_path / "out" / "scores.parquet", mixed_corpus, tmp_path / "b", samples=50
    )
    assert reloaded["spans"] == spans


def test_spans_without_machine_fraction_are_ignored(evaluate_scores, mixed_corpus):
    results = evaluate_scores(mixed_corpus, lambda row: {"score": 0.5, "spans": row["spans"]})
    assert (results["spans"], results["false_positives"], results["errors"]["spans"]) == (None, None, [])


@pytest.mark.parametrize("error_count", [0, 2])
def test_report_shows_worst_errors_as_text(evaluate_scores, mixed_corpus, tmp_path, error_count):
    def predict_row(row):
        return predict_second_half(row) | {"score": int(row["original_id"]) / 20}

    errors = evaluate_scores(mixed_corpus, predict_row, report=True, errors=error_count)["errors"]
    assert [row["machine_score"] for row in errors["human"]] == [11 / 20, 10 / 20][:error_count]
    assert [row["machine_score"] for row in errors["machine"]] == [0, 0][:error_count]
    assert [row["label"] for row in errors["spans"]] == ["infilled"] * error_count
    report = (tmp_path / "out" / "report.html").read_text()
    assert "<script>" not in report and report.count("&lt;script&gt;") == 3 * error_count
    assert "alert" not in (tmp_path / "out" / "metrics.json").read_text()


def test_split_text_marks_actual_and_predicted_segments():
    assert split_text("😀bcdef", [(1, 4)], [(3, 5)]) == [
        ("😀", False, False),
        ("bc", True, False),
        ("d", True, True),
        ("e", False, True),
        ("f", False, False),
    ]


def test_false_positives_match_detect_on_raw_texts(model, tmp_path):
    raw_texts = {
        "town": [generate_text("human", 96, seed) for seed in range(3)] + ["Too short."],
        "city": [generate_text("generated", 96, seed) for seed in range(4)],
    }
    rows = [
        replace(make_row(index, "test", "human", source=source), raw_text=text)
        for source, texts in raw_texts.items()
        for index, text in enumerate(texts)
    ]
    corpus = make_corpus(tmp_path / "corpus", [*rows, make_row(0, "test", "generated")])
    rates = evaluate_detector(model.directory, corpus, tmp_path / "out", lengths=[128])["false_positives"]
    detector = load_detector(model.directory)
    for source, texts in raw_texts.items():
        flags, group = (
            [prediction.flagged for prediction in detector.predict(texts)],
            rates["by_source"][source],
        )
        assert (group["flagged"], group["undecided"]) == (flags.count(True), flags.count(None))
    assert (rates["nominal_fpr"], rates["rows"], rates["by_source"]["city"]["fpr"]) == (0.05, 7, 1)
    assert rates["by_source"]["city"]["intervals"]["fpr"] == pytest.approx([0.025**0.25, 1])
    assert "above the nominal rate" in (tmp_path / "out" / "report.html").read_text()


def test_model_is_evaluated_on_classes_that_it_lacks(model, mixed_corpus, tmp_path):
    results = evaluate_detector(model.directory, mixed_corpus, tmp_path, lengths=[128], report=False)
    assert "no class for continued, infilled" in results["warnings"][0]
    assert results["rows"] == open_corpus(mixed_corpus).rows().count_rows() and results["spans"] is None


def test_span_model_is_scored_on_full_texts_and_cached(corpus, backbone, tmp_path, monkeypatch, command):
    recipe = load_recipe("span").apply_overrides(backbone=backbone, lengths=[64], learning_rate=0.01)
    model = train_detector(corpus, tmp_path / "model", recipe, device="cpu").directory
    prefix, suffix = generate_text("human", 160) + " ", generate_text("generated", 96)
    spans = build_spans([(len(prefix), "human"), (len(prefix + suffix), "continued")])
    mixed_row = replace(
        make_row(0, "test", "generated"), label="continued", text=prefix + suffix, spans=spans
    )
    test_corpus = make_corpus(tmp_path / "corpus", [make_row(0, "test", "human", word_count=96), mixed_row])
    results = evaluate_detector(model, test_corpus, tmp_path / "out")
    assert results["spans"]["by_class"]["continued"]["f1"] > 0.8 and results["auroc"] == 1
    assert results["false_positives"]["rows"] == 1 and not results["by_length"] and not results["four_class"]
    monkeypatch.setattr("hero_data.evaluation.evaluate.compute_scores", None)
    assert "continued" in command("evaluate", model, test_corpus, "--out", tmp_path / "out").out
    assert json.loads((tmp_path / "out" / "metrics.json").read_text()) == results
