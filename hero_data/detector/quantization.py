"""Linear layers in int8 on an x86 CPU. Each token has its own scale, so a batch does not affect a score."""

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hero_data.detector.encoder import compute_logits

# Without VNNI, sums of two products are computed in 16 bits, which 8-bit weights would saturate.
MAX_WEIGHT = 63
MAX_ACTIVATION = 255
MIN_SCALE = 1e-12
MIN_CHANNEL_RANGE = 1e-3
# An encoder's outlier channels are the same for any text, so a short one reveals them.
SAMPLE_TEXT = (
    'The committee met on Tuesday, 4 March, to discuss the harbour. "It\'s too early to say," Smith said. '
    "However, results show that costs (about $3 million) rose; why did nobody notice? We don't know. In "
    "conclusion, further research into these complex questions remains essential for everyone who lives "
    "there."
)


class Int8Linear(nn.Module):
    """An input row is approximated as `minimum + scale * integers`.

    A few large channels would dominate `scale`. So each channel's mean in `sample_rows` moves to the bias,
    and the square root of its excess range to the weights (SmoothQuant).
    """

    @torch.no_grad()
    def __init__(self, linear: nn.Linear, sample_rows: Tensor) -> None:
        super().__init__()
        means = sample_rows.mean(dim=0)
        ranges = (sample_rows - means).abs().amax(dim=0).clamp(min=MIN_CHANNEL_RANGE)
        self._input_scales = (ranges / ranges.median()).clamp(min=1).rsqrt()
        self._input_offsets = -means * self._input_scales
        weight = linear.weight / self._input_scales
        self._weight_scales = (weight.abs().amax(dim=1) / MAX_WEIGHT).clamp(min=MIN_SCALE)
        integers = (weight / self._weight_scales[:, None]).round()
        self._weight = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)
        self._zero_points = torch.zeros(linear.out_features, dtype=torch.long)
        self._weight_sums = integers.sum(dim=1) * self._weight_scales
        self._bias = nn.functional.linear(means, linear.weight, linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = torch.addcmul(self._input_offsets, inputs.flatten(0, -2), self._input_scales)
        minima = rows.amin(dim=1, keepdim=True)
        scales = ((rows.amax(dim=1, keepdim=True) - minima) / MAX_ACTIVATION).clamp(min=MIN_SCALE)
        # The conversion truncates, so 0.5 is added. It is vectorized only through int32.
        integers = torch.addcmul(0.5 - minima / scales, rows, 1 / scales, out=rows).int().to(torch.uint8)
        weight = self._weight, self._weight_scales, self._zero_points
        outputs = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, 0, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self._bias, outputs, scales, out=outputs).addcmul_(minima, self._weight_sums)
        return outputs.unflatten(0, inputs.shape[:-1])


@torch.inference_mode()
def quantize_encoder(model: PreTrainedModel, sample_ids: np.ndarray) -> None:
    """Replace the linear layers, except the head. `sample_ids` should encode `SAMPLE_TEXT`."""
    linears = {name: m for name, m in model.base_model.named_modules() if isinstance(m, nn.Linear)}
    samples: dict[nn.Module, Tensor] = {}
    for linear in linears.values():
        linear.register_forward_pre_hook(lambda module, inputs: samples.update({module: inputs[0]}))
    compute_logits(model, [sample_ids], padding_multiple=1)
    for name, linear in linears.items():
        if linear in samples:
            model.base_model.set_submodule(name, Int8Linear(linear, samples[linear].flatten(0, -2)))
