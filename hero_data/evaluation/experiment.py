"""A grid of recipes and seeds, trained and evaluated into one report."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from hero_data.corpus.reader import open_corpus
from hero_data.detector.artifact import require_torch, resolve_model_directory
from hero_data.detector.pretrained import open_detector
from hero_data.detector.recipe import ModelName, Recipe, load_recipe
from hero_data.errors import InputError
from hero_data.evaluation.bootstrap import Results
from hero_data.evaluation.comparison import aggregate_evaluations
from hero_data.evaluation.directory import FORMAT_VERSION, publish_results, validate_experiment_directory
from hero_data.evaluation.evaluate import evaluate_detector
from hero_data.evaluation.options import ExperimentOptions
from hero_data.evaluation.raid import find_unavailable_reason
from hero_data.evaluation.report import render_experiment_report
from hero_data.evaluation.selection import select_rows
from hero_data.runtime.config_loader import Name, StrictModel, find_config, load_config, validate_config
from hero_data.runtime.output_directory import lock_output_directory
from hero_data.runtime.storage import Location, resolve_location
from hero_data.training.model_directory import find_finished_model
from hero_data.training.plan import plan_training
from hero_data.training.train import train_detector

log = logging.getLogger(__name__)
EXPERIMENTS_DIRECTORY = Path(__file__).with_name("experiments")


def _resolve_recipe(recipe: Any, info: ValidationInfo) -> Any:
    """Load a bundled name or a path. An inline recipe is returned unchanged."""
    try:
        return load_recipe(recipe, info) if isinstance(recipe, str) else recipe
    except InputError as error:
        raise ValueError(error) from error


class Baseline(StrictModel):
    """A pretrained classifier that is evaluated without fine-tuning."""

    name: Name
    model: ModelName
    human_label: str | None = None


class Experiment(StrictModel):
    name: Name
    description: str = ""
    recipes: list[Annotated[Recipe, BeforeValidator(_resolve_recipe)]] = Field(min_length=1)
    seeds: list[int] = Field(default=[0], min_length=1)
    view: Literal["all_classes", "four_class", "raid"] = "all_classes"
    off_the_shelf: list[Baseline] = Field(default=[])
    needs_test_corpus: bool = False

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        names = [recipe.name for recipe in self.recipes] + [baseline.name for baseline in self.off_the_shelf]
        if len(set(map(str.casefold, names))) < len(names):
            raise ValueError("two detectors have the same name")
        return self


def load_experiment(experiment: str | Path) -> Experiment:
    return load_config(find_config(experiment, "experiment", EXPERIMENTS_DIRECTORY), Experiment)


def run_experiment(
    experiment: str | Path,
    corpus: Location,
    out: Location,
    *,
    test_corpus: Location | None = None,
    **options: Any,
) -> Results:
    """Write metrics.json and report.html into `out`, and return the metrics. Finished runs are reused.

    Detectors are trained on `corpus`, and tested on the test split of `test_corpus` (default: `corpus`).
    `options` are the fields of `ExperimentOptions`.
    """
    require_torch()
    from hero_data.training.trainer import validate_backbone

    config, grid = validate_config(ExperimentOptions, options), load_experiment(experiment)
    train_data, directory = open_corpus(corpus), resolve_model_directory(out)
    validate_experiment_directory(location := resolve_location(directory), grid.name, config.overwrite)
    if grid.needs_test_corpus and not test_corpus:
        raise InputError(f"The experiment `{grid.name}` tests on another corpus. Pass --test-corpus.")
    test_data = open_corpus(test_corpus or corpus)
    test_rows = select_rows(test_data, "test").rows
    if grid.view == "raid" and (reason := find_unavailable_reason(test_rows)):
        raise InputError(f"{test_data.directory}: `test` has {reason}.")
    baselines = grid.off_the_shelf if config.off_the_shelf else []
    for baseline in baselines:
        open_detector(baseline.model, baseline.human_label)
    overrides = config.model_dump(include={"paper", "backbone", "epochs"})
    recipes = [recipe.apply_overrides(**overrides) for recipe in grid.recipes]
    seeds = list(dict.fromkeys(config.seeds or grid.seeds))
    runs = [(r, seed, directory / "runs" / r.name / f"seed-{seed}") for r in recipes for seed in seeds]
    # Validate every run first, so that an error in the last one does not surface after hours of training.
    for recipe, seed, run_directory in runs:
        plan = plan_training([train_data], recipe, config.limit, seed)
        if not find_finished_model(run_directory / "model", plan.run_digest, config.overwrite):
            validate_backbone(recipe)
    training_options = config.model_dump(include={"limit", "device", "overwrite"})
    evaluation_options = config.model_dump(include={"lengths", "samples", "device"})
    evaluation_options["metric"] = "raid" if grid.view == "raid" else "hero"
    # Each test corpus has a separate directory, so that it does not replace another's cached scores.
    evaluation_name = f"evaluation-{test_data.fingerprint}" if test_corpus else "evaluation"
    evaluations: dict[str, list[Results]] = defaultdict(list)

    def evaluate_run(model: Location, run_directory: Path, **overrides: Any) -> Results:
        path, values = run_directory / evaluation_name, evaluation_options | overrides
        return evaluate_detector(model, test_corpus or corpus, path, report=False, **values)

    for index, (recipe, seed, run_directory) in enumerate(runs, 1):
        log.info("Run %d of %d: %s, seed %d", index, len(runs), recipe.name, seed)
        model = train_detector(corpus, run_directory / "model", recipe, seed=seed, **training_options)
        evaluations[recipe.name].append(evaluate_run(model.directory, run_directory))
    for baseline in baselines:
        run_directory, label = directory / "runs" / baseline.name, baseline.human_label
        evaluations[baseline.name].append(evaluate_run(baseline.model, run_directory, human_label=label))
    results = {
        "format_version": FORMAT_VERSION,
        **grid.model_dump(include={"name", "description", "view"}),
        "corpus": evaluations[recipes[0].name][0]["corpus"],
        "seeds": seeds,
        "recipes": {name: aggregate_evaluations(group, grid.view) for name, group in evaluations.items()},
    }
    with lock_output_directory(location):
        validate_experiment_directory(location, grid.name, config.overwrite)
        publish_results(location, results, render_experiment_report(results), has_staged_scores=False)
    return results
