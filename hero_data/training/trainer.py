"""The stages of a training run that require torch."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from upath import UPath

from hero_data.detector.artifact import TRAINING_DIRECTORY, Network, plan_networks
from hero_data.detector.device import DeviceConfig, disable_malloc_trimming, select_device
from hero_data.detector.encoder import get_max_input_length, load_encoder_config
from hero_data.detector.recipe import Recipe
from hero_data.detector.tokenization import Tokenizer
from hero_data.errors import CorruptFileError, HeroError, InputError
from hero_data.runtime.storage import parse_stored, read_json, resolve_location, write_json
from hero_data.training import distributed
from hero_data.training.balancing import compute_group_weights
from hero_data.training.dataset import TokenizedDataset, tokenize_dataset
from hero_data.training.plan import TrainingPlan
from hero_data.training.span_dataset import SpanDataset, tokenize_span_dataset
from hero_data.training.span_loop import SpanTrainingLoop
from hero_data.training.text_loop import TextTrainingLoop

log = logging.getLogger(__name__)
HISTORY_FIELDS = {"epochs", "best_epoch"}


def validate_backbone(recipe: Recipe) -> None:
    if recipe.lengths[-1] > (max_length := get_max_input_length(load_encoder_config(recipe.backbone))):
        raise InputError(
            f"{recipe.backbone}: accepts at most {max_length} tokens, and the recipe `{recipe.name}` has an "
            f"expert for {recipe.lengths[-1]}. Reduce its `lengths`, or choose another backbone."
        )


class Trainer:
    def __init__(
        self, plan: TrainingPlan, recipe: Recipe, seed: int, device: str | None, process_count: int = 1
    ) -> None:
        self.plan, self.recipe, self.seed, self.process_count = plan, recipe, seed, process_count
        self.device_config = select_device(device, recipe.mixed_precision)
        distributed.validate_process_count(process_count, self.device_config.device)
        validate_backbone(recipe)
        self.tokenizer = Tokenizer(recipe.backbone, recipe.head)

    def train_networks(self, directory: Path) -> list[Network]:
        datasets = [self._tokenize_split(split, directory) for split in self.plan.selections]
        log.info("Training `%s` on %d rows, on %s", self.recipe.name, len(datasets[0]), self.device_config)
        networks = plan_networks(self.recipe, self.plan.classes)
        job = TrainingJob(
            self.recipe, self.plan.classes, self.seed, self.device_config, self.tokenizer, datasets, directory
        )
        remaining_networks = [network for network in networks if not job.locate_result(network).exists()]
        for network in networks:
            if network not in remaining_networks:
                job.read_result(network)  # report corruption before the others are trained
        if self.process_count == 1:
            job.train_networks(remaining_networks)
        else:
            function, device = partial(job.train_networks, remaining_networks), self.device_config.device
            distributed.run_processes(function, self.process_count, device, directory / TRAINING_DIRECTORY)
        return list(map(job.read_result, networks))

    def _tokenize_split(self, split: str, directory: Path) -> TokenizedDataset | SpanDataset:
        path = directory / TRAINING_DIRECTORY / f"{split}.tokens"
        if self.recipe.head == "token":
            return tokenize_span_dataset(self.plan, split, self.tokenizer, path)
        batches = ((batch["text"], targets) for batch, targets in self.plan.iter_rows(split, ["text"]))
        dataset = tokenize_dataset(batches, self.tokenizer, self.recipe.lengths[-1], path)
        if len(self.plan.selections[split].parts) == 1:
            return dataset
        return replace(
            dataset, weights=compute_group_weights(self.plan.index_rows(split).groups, dataset.weights)
        )


@dataclass(frozen=True)
class TrainingJob:
    """What each training process receives."""

    recipe: Recipe
    classes: list[str]
    seed: int
    device_config: DeviceConfig
    tokenizer: Tokenizer
    datasets: list[Any]  # train and validation
    directory: Path

    def locate_result(self, network: Network) -> UPath:
        """The result file marks `network` as finished for a resumed run."""
        return resolve_location(self.directory / TRAINING_DIRECTORY / f"{network.directory_name}.json")

    def train_networks(self, networks: list[Network]) -> None:
        if self.device_config.device.type == "cpu":
            disable_malloc_trimming()
        try:
            for network in networks:
                self._train_network(network)
        except torch.OutOfMemoryError as error:
            raise HeroError(
                f"{self.device_config} ran out of memory. Free memory and run the same command again, or "
                f"restart with a --batch-size below {self.recipe.batch_size} and --overwrite."
            ) from error

    def _train_network(self, network: Network) -> None:
        datasets = self.datasets
        if self.recipe.head == "text":
            indices = {c: i for i, classes in enumerate(network.outputs.values()) for c in classes}
            targets = [indices.get(name, -1) for name in self.classes]
            datasets = [dataset.remap_targets(targets) for dataset in datasets]
        loop_class = SpanTrainingLoop if self.recipe.head == "token" else TextTrainingLoop
        loop = loop_class(network, self.recipe, self.tokenizer, self.seed, self.device_config, self.directory)
        network = loop.train_network(*datasets)
        if loop.rank == 0:
            self.tokenizer.save_pretrained(loop.output_directory, network.length)
            write_json(self.locate_result(network), network.model_dump())
            loop.checkpoint_path.unlink(missing_ok=True)

    def read_result(self, network: Network) -> Network:
        result_path = self.locate_result(network)
        try:
            trained = parse_stored(Network, read_json(result_path), result_path)
            if trained.model_dump(exclude=HISTORY_FIELDS) != network.model_dump(exclude=HISTORY_FIELDS):
                raise CorruptFileError(f"{result_path}: corrupt (it describes another network).")
        except CorruptFileError as error:
            raise CorruptFileError(f"{error} Delete it to train this network again.") from error
        return trained
