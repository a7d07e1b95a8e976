"""Settings that fill a GPU. At a recipe's `batch_size` a step is bound by kernel launches, not arithmetic."""

import math
from typing import Any

import torch
from transformers import PreTrainedModel
from transformers.modeling_layers import GradientCheckpointingLayer

from hero_data.detector.device import DeviceConfig

MAX_BATCH_TOKENS = 32_768  # per GPU
MIN_STEP_COUNT = 500  # of a network's training: fewer and larger steps would underfit
MAX_LEARNING_RATE_SCALE = 2
# An upper estimate of the activations that a step stores, per token, layer and hidden unit.
ACTIVATION_BYTES = 64
# Tokens times layers, per GPU. An H100 needs about two minutes for these, which repays the compilation.
MIN_COMPILED_WORK = 700_000_000


def get_max_batch_tokens(config: Any, device: torch.device) -> int:
    """Return the tokens per step that fill `device` within half of its memory; 0 unless it is CUDA."""
    if device.type != "cuda":
        return 0
    token_bytes = ACTIVATION_BYTES * config.num_hidden_layers * config.hidden_size
    return min(MAX_BATCH_TOKENS, torch.cuda.get_device_properties(device).total_memory // 2 // token_bytes)


def compute_batch_scale(token_count: int, batch_tokens: int, max_batch_tokens: int) -> int:
    """Return the factor for `batch_tokens`, in a training that reads `token_count` tokens in all."""
    return max(1, min(max_batch_tokens, token_count // MIN_STEP_COUNT) // batch_tokens)


def compute_learning_rate_scale(batch_scale: int) -> float:
    """Apply the square root rule for Adam, up to the rate at which fine-tuning is still stable."""
    return min(math.sqrt(batch_scale), MAX_LEARNING_RATE_SCALE)


def is_compilation_worthwhile(config: Any, token_count: int, device_config: DeviceConfig) -> bool:
    """A GPU with bfloat16 is recent enough for Triton."""
    is_supported = device_config.device.type == "cuda" and device_config.dtype == torch.bfloat16
    return is_supported and token_count * config.num_hidden_layers >= MIN_COMPILED_WORK


def compile_layers(model: PreTrainedModel) -> None:
    """The layers share one compiled graph for all shapes. The last may have a hook, so it is excluded."""
    torch._dynamo.config.suppress_errors = True  # without a C compiler, warn and train uncompiled
    torch._dynamo.config.optimize_ddp = False  # gradients are already reduced between the layers' graphs
    for layer in [module for module in model.modules() if isinstance(module, GradientCheckpointingLayer)][
        :-1
    ]:
        layer.compile(dynamic=True)
