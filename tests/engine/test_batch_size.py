import random

import pytest

from hero_data.engine import batch_size
from hero_data.engine.launch import Workload
from hero_data.manifest.generator import Generator
from tests.engine.models import GB, LLAMA_8B


@pytest.mark.parametrize(
    ("config", "settings", "tp_size", "expected"),
    [
        (LLAMA_8B, {}, 1, 131_072),
        (LLAMA_8B, {"fp8": True}, 1, 65_536),
        (LLAMA_8B, {"engine": {"dtype": "float32"}}, 1, 262_144),
        (LLAMA_8B, {}, 16, 262_144),
        (LLAMA_8B | {"num_key_value_heads": None}, {}, 1, 524_288),
        (LLAMA_8B | {"head_dim": 64}, {}, 1, 65_536),
        ({"num_layers": 28}, {}, 1, None),
    ],
)
def test_kv_bytes_follow_attention_shape_and_dtype(config, settings, tp_size, expected):
    generator = Generator(name="fake", model="org/model", **settings)
    assert batch_size.estimate_kv_bytes_per_token(config, generator, tp_size) == expected


@pytest.mark.parametrize(
    ("gpus", "context_tokens", "expected"),
    [
        ([80], 200, 1024),
        ([80], 800, 532),
        ([80], 3000, 256),
        ([40], 100, 512),
        ([24], 400, 256),
        ([40] * 2, 1000, 425),
    ],
)
def test_sequence_count_fills_kv_cache_within_limits(gpus, context_tokens, expected):
    workload = Workload(4096, mean_context_tokens=context_tokens)
    assert (
        batch_size.choose_sequence_count([size * GB for size in gpus], 16 * GB, 2**17, workload) == expected
    )


def test_batched_tokens_cover_every_sequence():
    rng = random.Random(0)
    for _ in range(200):
        sequence_count, workload = rng.randint(1, 10_000), Workload(4096, input_ratio=rng.uniform(0, 20))
        token_count = batch_size.choose_batched_tokens(sequence_count, workload)
        assert max(sequence_count, 2048) <= token_count <= 16384
