"""Fine-tuning of one network. Each step derives its own seed, so a resumed run gives identical weights."""

import logging
import math
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sized
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.optim.lr_scheduler import LambdaLR

from hero_data import metrics
from hero_data.detector import encoder
from hero_data.detector.artifact import TRAINING_DIRECTORY, Network
from hero_data.detector.device import DeviceConfig
from hero_data.detector.recipe import Recipe
from hero_data.detector.tokenization import Tokenizer
from hero_data.errors import HeroError
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import compute_digest
from hero_data.training import acceleration, distributed
from hero_data.training.checkpoint import (
    TrainingState,
    load_checkpoint,
    save_checkpoint,
    validate_finite_tensors,
)

log = logging.getLogger(__name__)
CHECKPOINT_INTERVAL_SECONDS = 180
WARMUP_FRACTION = 0.1
PREFETCHED_BATCHES = 4
MAX_PENDING_LOSSES = 100  # reading a loss from a GPU waits for its queue to drain


class Batch(NamedTuple):
    sequences: list[np.ndarray]
    targets: np.ndarray  # by sequence, and for a token head also by token
    weights: np.ndarray  # by sequence


class Epoch(NamedTuple):
    batches: list[np.ndarray]  # the example indices of each step
    load_batch: Callable[[np.ndarray], Batch]


class TrainingLoop[Dataset: Sized](ABC):
    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        tokenizer: Tokenizer,
        seed: int,
        device_config: DeviceConfig,
        model_directory: Path,
    ) -> None:
        self.network, self.recipe, self.seed, self.device_config = network, recipe, seed, device_config
        self.name, self.device, self.tokenizer = network.directory_name, device_config.device, tokenizer
        self.output_directory = model_directory / self.name
        self.checkpoint_path = model_directory / TRAINING_DIRECTORY / f"{self.name}.safetensors"
        names = list(network.outputs)
        torch.manual_seed(self._compute_seed("head"))
        self.model = encoder.create_classifier(
            recipe.backbone, names, device_config, recipe.attention_dropout, recipe.head
        )
        self.optimizer = torch.optim.Adam(self.model.parameters(), recipe.learning_rate, fused=True)
        self.scaler = torch.GradScaler("cuda", enabled=device_config.dtype == torch.float16)
        self._pending_losses: list[Tensor] = []
        self.state, self._update_time = TrainingState(), time.monotonic()
        self._is_resumed = self.checkpoint_path.exists()
        if self._is_resumed:
            self.state = load_checkpoint(self.checkpoint_path, self.model, self.optimizer)
            log.info("Resuming %s in epoch %d, after step %d", self.name, self.epoch, self.state.step)
        self.rank, self.process_count = distributed.get_rank(), distributed.get_process_count()
        self._wrapper = None
        if self.process_count > 1:
            self._wrapper = DistributedDataParallel(self.model, gradient_as_bucket_view=True)

    @property
    def token_budget(self) -> int:
        """The maximum number of tokens in a step, over all processes."""
        return self.recipe.batch_size * self.network.length * self.state.batch_scale

    @property
    def epoch(self) -> int:
        return len(self.state.epochs) + 1

    def train_network(self, train_dataset: Dataset, validation_dataset: Dataset) -> Network:
        """Run the remaining epochs. `output_directory` receives the weights of the best one."""
        self._accelerate_training(self._count_tokens(train_dataset) * self.recipe.epochs)
        while self.epoch <= self.recipe.epochs:
            self._train_epoch(train_dataset)
            validate_finite_tensors(self.model.named_parameters(), self.output_directory)
            validation_map = self._validate_model(validation_dataset) if self.rank == 0 else None
            self._finish_epoch(len(train_dataset), distributed.broadcast_value(validation_map))
            if self.rank == 0 and self.epoch <= self.recipe.epochs:
                save_checkpoint(self.checkpoint_path, self.model, self.optimizer, self.state)
        history = {"epochs": self.state.epochs, "best_epoch": self.state.best_epoch}
        return self.network.model_copy(update=history)

    @abstractmethod
    def _count_tokens(self, dataset: Dataset) -> int:
        """Return an estimate for one epoch."""

    @abstractmethod
    def _sample_epoch(self, dataset: Dataset, rng: np.random.Generator) -> Epoch: ...

    @abstractmethod
    def _compute_loss(self, sequences: list[np.ndarray], targets: Tensor, weights: Tensor) -> Tensor: ...

    @abstractmethod
    def _compute_map(self, dataset: Dataset) -> metrics.MetricValue: ...

    def _accelerate_training(self, token_count: int) -> None:
        config, state = self.model.config, self.state
        if self.recipe.scale_batches and not self._is_resumed:
            max_tokens = acceleration.get_max_batch_tokens(config, self.device) * self.process_count
            batch_scale = acceleration.compute_batch_scale(token_count, self.token_budget, max_tokens)
            state.batch_scale = distributed.broadcast_value(batch_scale)
        if state.batch_scale > 1:
            log.info("%s: batches of up to %d tokens", self.name, self.token_budget)
        if acceleration.is_compilation_worthwhile(
            config, token_count // self.process_count, self.device_config
        ):
            log.info("%s: compiling the encoder, which delays the first step", self.name)
            acceleration.compile_layers(self.model)

    def _validate_model(self, dataset: Dataset) -> metrics.MetricValue:
        self.model.eval()
        with torch.compiler.set_stance("force_eager"), self.device_config.enable_autocast():
            return self._compute_map(dataset)

    def _train_epoch(self, dataset: Dataset) -> None:
        epoch = self._sample_epoch(dataset, np.random.default_rng(self._compute_seed("order", self.epoch)))
        remaining_batches = epoch.batches[self.state.step :]
        scheduler = self._create_scheduler(len(epoch.batches))
        self.model.train()
        checkpoint_time = self._update_time = time.monotonic()
        title = f"{self.name}, epoch {self.epoch} of {self.recipe.epochs}"
        progress = Progress(title, sum(map(len, remaining_batches)), "texts")
        with progress, ThreadPoolExecutor(1) as executor:
            for batch in executor.map(epoch.load_batch, remaining_batches, buffersize=PREFETCHED_BATCHES):
                self.train_step(*batch)
                scheduler.step()
                progress.advance(len(batch.sequences), sum(map(len, batch.sequences)))
                is_due = time.monotonic() - checkpoint_time >= CHECKPOINT_INTERVAL_SECONDS
                if is_due and self.rank == 0 and not self._pending_losses:
                    save_checkpoint(self.checkpoint_path, self.model, self.optimizer, self.state)
                    checkpoint_time = self._update_time = time.monotonic()
            self._update_state()

    def train_step(self, sequences: list[np.ndarray], targets: np.ndarray, weights: np.ndarray) -> None:
        """Every process receives the complete batch, and weights only its own rows."""
        torch.manual_seed(self._compute_seed("dropout", self.epoch, self.state.step) + self.rank)
        is_local = np.arange(len(weights)) % self.process_count == self.rank
        weights = weights * is_local * self.process_count  # DDP averages the gradients
        target_tensor = encoder.copy_to_device(targets, self.device)
        weight_tensor = encoder.copy_to_device(weights.astype(np.float32), self.device)
        with self.device_config.enable_autocast():
            loss = self._compute_loss(sequences, target_tensor, weight_tensor)
        self.scaler.scale(loss).backward()
        if self.recipe.max_gradient_norm:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.max_gradient_norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.state.step += 1
        self._pending_losses.append(loss.detach())
        if self.device.type != "cuda" or len(self._pending_losses) >= MAX_PENDING_LOSSES:
            self._update_state()

    def _compute_logits(self, sequences: list[np.ndarray], padding_multiple: int) -> Tensor:
        """Return zeros for the rows of other processes, so that the loss divides as in one process."""
        if self.process_count == 1:
            return encoder.compute_logits(self.model, sequences, padding_multiple)
        # A process without a row must still take part in the backward pass.
        rows = slice(min(self.rank, len(sequences) - 1), None, self.process_count)
        local_logits = encoder.compute_logits(self.model, sequences[rows], padding_multiple, self._wrapper)
        logits = local_logits.new_zeros(len(sequences), *local_logits.shape[1:])
        logits[rows] = local_logits
        return logits

    def _update_state(self) -> None:
        """Add the pending losses and the elapsed time to `state`. Raise `HeroError` for a non-finite loss."""
        losses = []
        if self._pending_losses:
            losses = distributed.average_tensor(torch.stack(self._pending_losses)).tolist()
        self._pending_losses.clear()
        for step, loss in enumerate(losses, self.state.step - len(losses) + 1):
            if not math.isfinite(loss):
                raise HeroError(
                    f"{self.output_directory}: loss={loss} at epoch {self.epoch}, step {step}. "
                    f"Reduce learning_rate={self.recipe.learning_rate}."
                )
            self.state.loss += loss
        self.state.seconds += time.monotonic() - self._update_time
        self._update_time = time.monotonic()

    def _create_scheduler(self, steps_per_epoch: int) -> LambdaLR:
        """Derive the epoch's schedule from `state`, so that a checkpoint needs no scheduler state."""
        scale = acceleration.compute_learning_rate_scale(self.state.batch_scale)
        if self.recipe.schedule == "plateau":
            return LambdaLR(self.optimizer, lambda _: scale * 0.5**self.state.halvings)
        total_steps = steps_per_epoch * self.recipe.epochs
        start = steps_per_epoch * (self.epoch - 1) + self.state.step
        warmup_steps = math.ceil(WARMUP_FRACTION * total_steps)
        decay_steps = total_steps - warmup_steps + 1
        return LambdaLR(
            self.optimizer,
            lambda step: (
                scale * min((start + step + 1) / warmup_steps, (total_steps - start - step) / decay_steps)
            ),
        )

    def _finish_epoch(self, row_count: int, validation_map: metrics.MetricValue) -> None:
        state, epoch = self.state, self.epoch
        best_map = state.epochs[state.best_epoch - 1]["validation_map"] if state.best_epoch else None
        # If the validation split has too few classes for a mAP, the last epoch counts as the best.
        gain = math.inf if validation_map is None or best_map is None else validation_map - best_map
        state.halvings += gain <= 0
        if gain >= 0:
            state.best_epoch = epoch
        if gain >= 0 and self.rank == 0:
            with encoder.disable_transformers_logging():
                self.model.save_pretrained(self.output_directory)
            # safetensors creates the file readable only by its owner, regardless of the umask.
            shutil.copymode(
                self.output_directory / "config.json", self.output_directory / "model.safetensors"
            )
        loss, throughput = state.loss / state.step, row_count / state.seconds
        record = {"loss": loss, "validation_map": validation_map, "texts_per_second": throughput}
        state.epochs.append(record | {"batch_scale": state.batch_scale})
        state.step, state.loss, state.seconds = 0, 0, 0
        formatted_map = "undefined" if validation_map is None else f"{validation_map:.3f}"
        log.info("%s, epoch %d: loss %.3f, validation mAP %s", self.name, epoch, loss, formatted_map)

    def _compute_seed(self, *purpose: object) -> int:
        return int(compute_digest(self.seed, self.name, *purpose)[:15], 16)
