"""The `train-detector` and `evaluate-detector` flows."""

from typing import Any

from prefect import flow

from hero_data.detector.options import expand_options
from hero_data.evaluation import evaluate
from hero_data.evaluation.bootstrap import METRIC_NAMES
from hero_data.evaluation.options import EvaluationOptions
from hero_data.flows.supervision import supervise_run
from hero_data.flows.ui import forward_to_ui
from hero_data.training import train
from hero_data.training.options import TrainingOptions


@flow(name="train-detector", persist_result=False)
@expand_options(TrainingOptions)
def train_detector(
    corpus: str | list[str] = "corpus/demo", out: str = "models/demo", recipe: str = "hero", **options: Any
) -> str:
    """Train a detector on one or more corpora, or resume. `recipe` is a bundled name or a path."""
    with supervise_run(), forward_to_ui():
        return str(train.train_detector(corpus, out, recipe, **options).directory)


@flow(name="evaluate-detector", persist_result=False)
@expand_options(EvaluationOptions)
def evaluate_detector(
    model: str = "models/demo", corpus: str = "corpus/demo", out: str = "evaluations/demo", **options: Any
) -> dict[str, float | None]:
    """Evaluate a detector on a corpus, and write metrics.json and report.html."""
    with supervise_run(), forward_to_ui():
        results = evaluate.evaluate_detector(model, corpus, out, **options)
    raid, views = results["raid"] or {}, ("without_attacks", "with_attacks")
    raid_tprs = {f"raid_tpr_{view}": raid[view]["tpr"] for view in views if raid.get(view)}
    return {name: results[name] for name in METRIC_NAMES} | raid_tprs
