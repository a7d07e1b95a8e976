"""Loading transformers classifiers, and running them on sequences of token ids."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    PreTrainedModel,
)

from hero_data.detector.device import DeviceConfig
from hero_data.detector.recipe import Head
from hero_data.errors import HeroError, InputError

ATTENTION_DROPOUT_KEYS = ("attention_dropout", "attention_probs_dropout_prob")
# The module after which a layer processes each token independently.
ATTENTION_OUTPUT_MODULES = {
    "distilbert": "transformer.layer.{}.sa_layer_norm",
    "bert": "encoder.layer.{}.attention.output",
    "roberta": "encoder.layer.{}.attention.output",
}
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 32_768
# On a CPU each new shape compiles and caches kernels, which costs more time and memory than padding.
PADDING_MULTIPLE = 16
# cuDNN's backend gives non-finite gradients at some padded widths (pytorch issue 196678).
ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@contextmanager
def disable_transformers_logging() -> Iterator[None]:
    """Hide progress bars, and the warning that a new classification head is untrained."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    try:
        with disable_transformers_logging():
            return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{name}: cannot be loaded as an encoder ({cause}). Pass a Hub model name or a directory."
        ) from error


def load_encoder_config(name: str) -> Any:
    return load_pretrained(AutoConfig, name)


def get_max_input_length(config: Any) -> int:
    return getattr(config, "max_position_embeddings", 2**20) - (2 if "roberta" in config.model_type else 0)


def has_classification_head(config: Any) -> bool:
    return any(name.endswith("SequenceClassification") for name in config.architectures or ())


def create_classifier(
    backbone: str,
    outputs: Sequence[str],
    device_config: DeviceConfig,
    attention_dropout: bool,
    head: Head = "text",
) -> PreTrainedModel:
    config = load_encoder_config(backbone)
    config.id2label = dict(enumerate(outputs))
    config.label2id = {name: index for index, name in enumerate(outputs)}
    config.problem_type = "single_label_classification"
    if not attention_dropout:
        config.update({key: 0.0 for key in ATTENTION_DROPOUT_KEYS if hasattr(config, key)})
    model = _load_model(backbone, device_config, head, config=config, ignore_mismatched_sizes=True)
    if any(name.endswith("Classification") for name in config.architectures or ()):
        # Another detector's logits represent other classes, even if their number matches.
        [module for module in model.modules() if isinstance(module, torch.nn.Linear)][-1].reset_parameters()
    return model


def load_classifier(name: str, device_config: DeviceConfig, head: Head = "text") -> PreTrainedModel:
    """Load for inference. The head stays in float32, since bfloat16 logits would tie many scores."""
    model = _load_model(name, device_config, head, use_safetensors=True).eval()
    for parameter in model.base_model.parameters():
        parameter.data = parameter.data.to(device_config.dtype)

    def convert_to_float32(_module: object, _inputs: object, output: Any) -> None:
        for key in {"last_hidden_state", "pooler_output"} & output.keys():
            output[key] = output[key].float()

    model.base_model.register_forward_hook(convert_to_float32)
    return model


def _load_model(name: str, device_config: DeviceConfig, head: Head, **options: Any) -> PreTrainedModel:
    # On a CPU in bfloat16, eager attention is faster than torch's fused kernel.
    is_cpu_bfloat16 = device_config.device.type == "cpu" and device_config.dtype != torch.float32
    options["attn_implementation"] = "eager" if is_cpu_bfloat16 else None
    auto_class = AutoModelForTokenClassification if head == "token" else AutoModelForSequenceClassification
    model = load_pretrained(auto_class, name, dtype=torch.float32, **options)
    if head == "text" and (path := ATTENTION_OUTPUT_MODULES.get(model.config.model_type)):
        # The head reads only the first token, so the last feed-forward block can skip the others.
        module = model.base_model.get_submodule(path.format(model.config.num_hidden_layers - 1))
        module.register_forward_hook(lambda _module, _inputs, hidden: hidden[:, :1])
    return model.to(device_config.device)


def copy_to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """On CUDA, a copy from pageable memory would wait for every queued kernel."""
    tensor, is_cuda = torch.from_numpy(array), device.type == "cuda"
    return (tensor.pin_memory() if is_cuda else tensor).to(device, non_blocking=is_cuda)


def compute_logits(
    model: PreTrainedModel,
    sequences: Sequence[np.ndarray],
    padding_multiple: int = PADDING_MULTIPLE,
    wrapper: torch.nn.Module | None = None,
) -> torch.Tensor:
    """`wrapper`, such as DDP, is called instead of `model`."""
    lengths = np.array([len(ids) for ids in sequences])
    width = min(_pad_length(int(lengths.max()), padding_multiple), get_max_input_length(model.config))
    mask = np.arange(width) < lengths[:, None]
    padded_ids = np.full(mask.shape, model.config.pad_token_id or 0, np.int64)
    padded_ids[mask] = np.concatenate(sequences)
    input_ids = copy_to_device(padded_ids, model.device)
    attention_mask = None if mask.all() else copy_to_device(mask, model.device).long()
    with sdpa_kernel(ATTENTION_BACKENDS):
        return (wrapper or model)(input_ids=input_ids, attention_mask=attention_mask).logits.float()


@torch.inference_mode()
def compute_batched_logits(model: PreTrainedModel, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Score `sequences` in batches of similar length, and return the logits of each, in input order.

    Every score comes from here. Raise `HeroError` if a logit is not finite.
    """
    token_budget = CPU_BATCH_TOKENS if model.device.type == "cpu" else GPU_BATCH_TOKENS
    order = np.argsort([-len(ids) for ids in sequences], kind="stable").tolist()
    batches, start = [], 0
    while start < len(order):
        batch_size = max(1, token_budget // _pad_length(len(sequences[order[start]]), PADDING_MULTIPLE))
        batches.append(compute_logits(model, [sequences[i] for i in order[start : start + batch_size]]))
        start += batch_size
    arrays = [logits.cpu().double().numpy() for logits in batches]
    if not all(np.isfinite(logits).all() for logits in arrays):
        raise HeroError(
            f"{model.name_or_path}: the network returned non-finite logits on {model.device}, so there is no "
            "score. Its weights are corrupt or have diverged: train it again with a lower learning rate."
        )
    rows = [row for logits in arrays for row in logits]
    return [rows[index] for index in np.argsort(order)]


def compute_probabilities(model: PreTrainedModel, sequences: Sequence[np.ndarray]) -> np.ndarray:
    """Return a sequence classifier's probabilities by sequence and class."""
    logits = np.reshape(compute_batched_logits(model, sequences), (-1, len(model.config.id2label or ())))
    return torch.from_numpy(logits).softmax(dim=1).numpy()


def _pad_length(length: int, multiple: int) -> int:
    return math.ceil(length / multiple) * multiple
