"""Training of a detector, from corpora to a model directory."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hero_data.corpus.reader import open_corpus
from hero_data.detector import artifact
from hero_data.detector.artifact import ARTICLES_FILE, Model, ModelMetadata
from hero_data.detector.recipe import Recipe, load_recipe
from hero_data.runtime.config_loader import validate_config
from hero_data.runtime.redaction import redact_location
from hero_data.runtime.storage import Location, compute_checksum, list_locations, resolve_location
from hero_data.training.model_directory import find_finished_model, stage_model
from hero_data.training.options import TrainingOptions
from hero_data.training.plan import TrainingPlan, plan_training

log = logging.getLogger(__name__)
RECIPE_OVERRIDES = {"paper", "backbone", "epochs", "batch_size", "learning_rate"}


def train_detector(
    corpus: Location | Sequence[Location], out: Location, recipe: str | Path | Recipe = "hero", **options: Any
) -> Model:
    """Train a detector into `out`, resume its training, or return the finished model.

    `corpus` is one corpus or several. `options` are the fields of `TrainingOptions`.
    """
    artifact.require_torch()
    config = validate_config(TrainingOptions, options)
    recipe = load_recipe(recipe).apply_overrides(**config.model_dump(include=RECIPE_OVERRIDES))
    directory = artifact.resolve_model_directory(out)
    corpora = [open_corpus(location) for location in list_locations(corpus)]
    plan = plan_training(corpora, recipe, config.limit, config.seed)
    recipe = plan.recipe
    if model := find_finished_model(directory, plan.run_digest, config.overwrite):
        log.info("%s is already trained on this corpus with these settings", directory)
        return model

    from hero_data.training.calibration import score_calibration_rows, write_calibration
    from hero_data.training.trainer import Trainer

    trainer = Trainer(plan, recipe, config.seed, config.device, config.processes)
    declared_classes = dict.fromkeys(recipe.labels.get(label) for data in corpora for label in data.labels)
    if not recipe.by_generator and (missing := [c for c in declared_classes if c and c not in plan.classes]):
        log.warning("The model omits the classes without training rows: %s.", ", ".join(missing))
    network_names = [network.directory_name for network in artifact.plan_networks(recipe, plan.classes)]
    with stage_model(directory, plan.run_digest, network_names, config.overwrite) as staging_directory:
        metadata = ModelMetadata(
            run_digest=plan.run_digest,
            recipe=recipe.model_copy(update={"backbone": redact_location(recipe.backbone)}),
            seed=config.seed,
            limit=config.limit,
            classes=plan.classes,
            kinds=plan.kinds,
            networks=trainer.train_networks(staging_directory),
            corpus=plan.corpus_metadata,
            device=str(trainer.device_config),
            versions={library: version(library) for library in ("hero-data", "torch", "transformers")},
        )
        model = Model(staging_directory, metadata)
        pq.write_table(_build_article_table(plan), staging_directory / ARTICLES_FILE)
        calibration = score_calibration_rows(plan, model, str(trainer.device_config.device))
        metadata.checksums = _compute_checksums(staging_directory)
        write_calibration(staging_directory, metadata, calibration)
    return Model(directory, metadata)


def _build_article_table(plan: TrainingPlan) -> pa.Table:
    """Return the articles that affected the weights, the choice of epoch or the thresholds."""
    train_ids = sorted(plan.selections["train"].count_values("source_id"))
    validation_ids = sorted(plan.held_out.count_values("source_id"))
    splits = ["train"] * len(train_ids) + ["validation"] * len(validation_ids)
    return pa.table({"source_id": train_ids + validation_ids, "split": splits})


def _compute_checksums(directory: Path) -> dict[str, str]:
    paths = [directory / ARTICLES_FILE, *sorted(directory.glob("expert-*/*"))]
    return {
        path.relative_to(directory).as_posix(): compute_checksum(resolve_location(path)) for path in paths
    }
