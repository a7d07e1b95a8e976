"""Weights, optimizer state and training state in one safetensors file, which is replaced atomically."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from hero_data.errors import HeroError, InputError


@dataclass
class TrainingState:
    """The field names are stored keys."""

    step: int = 0  # within the current epoch
    loss: float = 0  # summed over those steps
    seconds: float = 0
    halvings: int = 0  # of the learning rate, under the plateau schedule
    batch_scale: int = 1  # fixed at the start, so that any device resumes with the same batches
    best_epoch: int | None = None
    epochs: list[dict[str, Any]] = field(default_factory=list)


def validate_finite_tensors(named_tensors: Iterable[tuple[str, Tensor]], path: Path) -> None:
    """Call before writing `path`. A non-finite gradient corrupts the weights before the loss shows it."""
    for name, tensor in named_tensors:
        if not tensor.isfinite().all():
            raise HeroError(f"{path}: not written, since `{name}` is not finite. Reduce the learning rate.")


def save_checkpoint(path: Path, model: Module, optimizer: Optimizer, state: TrainingState) -> None:
    tensors = {f"weights/{name}": weight.detach().contiguous() for name, weight in model.named_parameters()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": moment.contiguous() for name, moment in moments.items()}
    validate_finite_tensors(tensors.items(), path)
    temporary_path = path.with_suffix(".partial")
    save_file(tensors, temporary_path, {"state": json.dumps(asdict(state))})
    temporary_path.replace(path)


def load_checkpoint(path: Path, model: Module, optimizer: Optimizer) -> TrainingState:
    try:
        with safe_open(path, "pt") as file:
            state = TrainingState(**json.loads(file.metadata()["state"]))
        tensors = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path}: corrupt ({error}). Delete it to restart this expert.") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path}: corrupt (it has non-finite values). Delete it to restart this expert.")
    tensors_by_prefix: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        prefix, name = key.split("/", 1)
        tensors_by_prefix[prefix][name] = tensor.clone()
    model.load_state_dict(tensors_by_prefix.pop("weights"), strict=False)
    optimizer_state = {int(index): moments for index, moments in tensors_by_prefix.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})
    return state
