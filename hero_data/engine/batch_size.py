"""The batch sizes of vLLM on a GPU, from its memory and the lengths of the requests."""

import math
from typing import Any

from hero_data.engine.launch import Workload
from hero_data.manifest.generator import Generator

# vLLM's smallest default. It queues the sequences that do not fit, so a low estimate need not go below it.
MIN_SEQUENCES = 256
# Each sequence also needs memory for its logits, which vLLM's defaults allow for from 70 GiB.
MAX_SEQUENCES, MAX_SMALL_GPU_SEQUENCES, LARGE_GPU_BYTES = 1024, 512, 70 * 2**30
MIN_BATCHED_TOKENS, MAX_BATCHED_TOKENS = 2048, 16384
# The rest of each GPU is for activations and CUDA graphs.
USABLE_MEMORY_FRACTION = 0.85
# Requests arrive in bursts, so a step has capacity for this multiple of its mean token count.
BURST_FACTOR = 4


def estimate_kv_bytes_per_token(config: dict[str, Any], generator: Generator, tp_size: int) -> int | None:
    """Assume full attention in every layer. Return None if `config` lacks the usual keys."""
    layer_count, head_count = config.get("num_hidden_layers"), config.get("num_attention_heads")
    if not layer_count or not head_count or not config.get("hidden_size"):
        return None
    head_size = config.get("head_dim") or config["hidden_size"] // head_count
    # With more shards than key-value heads, vLLM replicates the heads.
    kv_head_count = max(tp_size, config.get("num_key_value_heads") or head_count)
    value_bytes = 1 if generator.fp8 else 4 if generator.engine.dtype in ("float", "float32") else 2
    return 2 * layer_count * kv_head_count * head_size * value_bytes


def choose_sequence_count(
    memory_sizes: list[int], weight_bytes: int, kv_bytes_per_token: int | None, workload: Workload
) -> int:
    """Return how many sequences of `workload` fit in the KV cache of a replica on `memory_sizes`."""
    if not kv_bytes_per_token:
        return MIN_SEQUENCES
    cache_bytes = USABLE_MEMORY_FRACTION * sum(memory_sizes) - weight_bytes
    sequence_count = int(cache_bytes / kv_bytes_per_token / workload.mean_context_tokens)
    max_count = MAX_SEQUENCES if min(memory_sizes) >= LARGE_GPU_BYTES else MAX_SMALL_GPU_SEQUENCES
    return max(MIN_SEQUENCES, min(max_count, sequence_count))


def choose_batched_tokens(sequence_count: int, workload: Workload) -> int:
    """A step decodes one token of each sequence, and reads the prompts that replace the finished ones."""
    token_count = BURST_FACTOR * sequence_count * (1 + workload.input_ratio)
    token_count = min(MAX_BATCHED_TOKENS, max(MIN_BATCHED_TOKENS, 2 ** math.ceil(math.log2(token_count))))
    return max(int(token_count), sequence_count)  # vLLM refuses fewer tokens than sequences.
