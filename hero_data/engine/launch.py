"""The launch settings that `vllm serve` and `transformers serve` have in common."""

import math
import os
from dataclasses import dataclass

from hero_data.engine.protocol import ServerInfo
from hero_data.manifest.generator import Generator
from hero_data.runtime.hardware import get_gpu_memory_sizes

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "VLLM_NO_USAGE_STATS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
# Each step allocates large tensors, and by default glibc returns their pages to the system every time.
RETAIN_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


@dataclass(frozen=True)
class Workload:
    context_tokens: int
    output_tokens: float = math.inf
    mean_request_tokens: int = 1024  # prompt and response together
    mean_context_tokens: float = 1024  # of a running sequence, over all decoding steps
    input_ratio: float = 1  # input tokens per output token


@dataclass(frozen=True)
class LaunchConfig:
    command: list[str]  # without --host and --port
    environment: dict[str, str]
    server_info: ServerInfo


def build_environment() -> dict[str, str]:
    # The user's VLLM_API_KEY is for another server, and would make the managed one refuse all requests.
    return {name: value for name, value in os.environ.items() if name != "VLLM_API_KEY"} | NO_TELEMETRY


def format_flags(generator: Generator, cpu_dtype: str, **options: str | int | bool | None) -> list[str]:
    """Return the flags for `generator` and the truthy `options`, followed by `engine.args`."""
    options["dtype"] = generator.engine.dtype or ("auto" if get_gpu_memory_sizes() else cpu_dtype)
    options.setdefault("quantization", generator.quantization)
    options["trust_remote_code"] = generator.trust_remote_code
    values = {f"--{name.replace('_', '-')}": value for name, value in options.items() if value}
    flags = [flag if value is True else f"{flag}={value}" for flag, value in values.items()]
    return [*flags, *generator.engine.args]
