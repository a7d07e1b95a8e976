import json

import pytest

from hero_data.corpus.reader import open_corpus
from hero_data.evaluation.evaluate import evaluate_detector


@pytest.fixture
def evaluate_scores(tmp_path):
    """Return a function that evaluates a score file with `get_fields(row)` for each test row."""

    def run_evaluation(corpus, get_fields, **options):
        rows = open_corpus(corpus).rows("test").to_table().to_pylist()
        path = tmp_path / "scores.jsonl"
        path.write_text("".join(json.dumps({"id": row["id"]} | get_fields(row)) + "\n" for row in rows))
        return evaluate_detector(path, corpus, tmp_path / "out", **{"samples": 50, "report": False} | options)

    return run_evaluation
