"""`transformers serve` with two faster CPU operations. Only the engine process imports this module."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from hero_data.runtime.hardware import has_native_cpu_bfloat16

WEIGHT_CHUNK_ELEMENTS = 2**19  # 2 MB in float32, which stays in the CPU's cache


def compute_attention_per_request(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Continuous batching otherwise compares each query with the keys of all requests, and masks the rest."""
    if mask is None or "cu_seq_lens_q" not in options:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    query_slices, key_slices = (
        [slice(*bounds) for bounds in pairwise(options[name].tolist())]
        for name in ("cu_seq_lens_q", "cu_seq_lens_k")
    )
    outputs = []
    for queries, keys in zip(query_slices, key_slices, strict=True):
        inputs = query[:, :, queries].float(), key[:, :, keys].float(), value[:, :, keys].float()
        output, _ = sdpa_attention_forward(module, *inputs, mask[..., queries, keys].float(), **options)
        outputs.append(output)
    return torch.cat(outputs, dim=1).to(query.dtype), None


def compute_linear_in_float32(self: torch.nn.Linear, input: Tensor) -> Tensor:
    """Emulated bfloat16 products are up to ten times slower, and float32 weights need twice the memory."""
    rows = input.reshape(-1, self.in_features).float()
    # For few rows, oneDNN is up to twice as fast as the default BLAS.
    rows = rows.to_mkldnn() if torch.backends.mkldnn.is_available() else rows
    chunks = self.weight.split(max(1, WEIGHT_CHUNK_ELEMENTS // self.in_features))
    output = torch.cat([linear(rows, chunk.float()).to_dense() for chunk in chunks], dim=1)
    output = output if self.bias is None else output + self.bias
    return output.to(input.dtype).view(*input.shape[:-1], self.out_features)


# The model runs in a spawned child process, which imports this module as `__mp_main__`.
if __name__ in ("__main__", "__mp_main__"):
    AttentionInterface.register("sdpa", compute_attention_per_request)
    if not has_native_cpu_bfloat16():
        torch.nn.Linear.forward = compute_linear_in_float32  # type: ignore[method-assign]

if __name__ == "__main__":
    from transformers.cli.transformers import app

    app()
