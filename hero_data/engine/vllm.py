"""The launch configuration of `vllm serve`."""

import math
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from joblib import cpu_count

from hero_data.engine import batch_size, launch
from hero_data.engine.model_files import ModelInfo, fetch_weights, get_stop_settings, identify_weights
from hero_data.engine.protocol import ServerInfo
from hero_data.errors import InputError
from hero_data.manifest.generator import Generator
from hero_data.runtime.hardware import get_gpu_memory_sizes, has_native_cpu_bfloat16

CONCURRENCY = 256  # on a CPU, and for a running server, whose memory is unknown
FP8_QUANTIZATION = "fp8_per_tensor"
# Stops a response when an n-gram of up to 64 tokens has occurred 6 times in a row.
LOOP_DETECTION = {"repetition_detection": {"min_pattern_size": 4, "max_pattern_size": 64, "min_count": 6}}
# Compilation and graph capture take minutes, which a job with fewer output tokens does not recover.
MIN_TOKENS_TO_COMPILE_ON_CPU, MIN_TOKENS_TO_COMPILE_ON_GPU = 100_000, 500_000
# The default of 128 is longer than the common prefix of the prompts, which would then never be cached.
CPU_BLOCK_SIZE = 32
MAX_SINGLE_PROCESS_CORES = 4
# The size of quantized weights relative to 16 bits. Embeddings and scales are not quantized.
QUANTIZED_SIZE_RATIOS = {"fp8|int8": 0.6, "fp4|bitsandbytes": 0.4}
# vLLM runs these through transformers, which has no tensor parallel plan for them.
UNSHARDABLE_MODEL_TYPES = ("stablelm",)


def find_executable(generator: Generator) -> str | None:
    """Return the path of `vllm`, or None if `generator` uses `transformers serve`."""
    if generator.engine.kind == "transformers":
        return None
    requested_name = generator.engine.executable or os.environ.get("HERO_VLLM")
    path = shutil.which(requested_name or "vllm")
    if not path and (requested_name or generator.engine.kind == "vllm"):
        raise InputError(
            f"Generator {generator.name}: `{requested_name or 'vllm'}` is not an executable. Install vLLM, "
            "and set HERO_VLLM or `engine.executable` to the path of `vllm`."
        )
    return path and str(Path(path).absolute())


def validate_engine(generator: Generator) -> None:
    if 0 < (actual := len(get_gpu_memory_sizes())) < (required := generator.engine.min_gpu_count):
        raise InputError(f"Generator {generator.name}: `engine` requires {required} GPUs; found {actual}.")
    if generator.fp8 and not actual:
        raise InputError(f"Generator {generator.name}: `fp8` requires an NVIDIA GPU; found none.")


def get_quantization(generator: Generator, config: dict[str, Any]) -> str | None:
    """Return the value of --quantization. `fp8` does not convert weights that are already quantized."""
    is_converted = generator.fp8 and not config.get("quantization_config")
    return FP8_QUANTIZATION if is_converted else generator.quantization


def estimate_weight_memory(file_bytes: int, config: dict[str, Any], generator: Generator) -> int:
    """Return the bytes of GPU memory for weight files of `file_bytes`, after conversion and quantization."""
    if config.get("quantization_config"):
        return file_bytes
    is_float32 = (config.get("dtype") or config.get("torch_dtype")) == "float32"
    ratio = (2 if generator.engine.dtype in ("float", "float32") else 1) / (2 if is_float32 else 1)
    for pattern, quantized_ratio in QUANTIZED_SIZE_RATIOS.items():
        if re.search(pattern, get_quantization(generator, config) or ""):
            ratio *= quantized_ratio
    return round(file_bytes * ratio)


def choose_parallelism(
    weight_bytes: int, memory_sizes: list[int], generator: Generator, config: dict[str, Any]
) -> tuple[int, int, int]:
    """Return the tensor, pipeline and data parallel sizes. Replicas scale best, so maximize them."""
    engine = generator.engine
    tp_size, pp_size = engine.tensor_parallel_size or 1, engine.pipeline_parallel_size
    gpu_count = len(memory_sizes) // (engine.data_parallel_size or 1)
    # A third of each GPU is reserved for the key-value cache and activations.
    capacity = min(memory_sizes, default=0) * 2 // 3
    is_shardable = config.get("model_type") not in UNSHARDABLE_MODEL_TYPES
    while weight_bytes > capacity * tp_size * pp_size and tp_size * pp_size * 2 <= gpu_count:
        if engine.tensor_parallel_size:
            break
        # vLLM divides the attention heads evenly among the shards.
        if is_shardable and config.get("num_attention_heads", 0) % (tp_size * 2) == 0:
            tp_size *= 2
        else:
            pp_size *= 2
    return tp_size, pp_size, engine.data_parallel_size or max(1, gpu_count // (tp_size * pp_size))


def create_launch_config(
    executable: str, generator: Generator, model: ModelInfo, workload: launch.Workload
) -> launch.LaunchConfig:
    file_bytes = sum(path.stat().st_size for path in fetch_weights(generator))
    weight_bytes, gpus = estimate_weight_memory(file_bytes, model.config, generator), get_gpu_memory_sizes()
    tp_size, pp_size, dp_size = choose_parallelism(weight_bytes, gpus, generator, model.config)
    sequence_count = CONCURRENCY
    if generator.concurrency:
        sequence_count = math.ceil(generator.concurrency / dp_size)
    elif gpus:
        kv_bytes = batch_size.estimate_kv_bytes_per_token(model.config, generator, tp_size)
        replica_gpus = [min(gpus)] * tp_size * pp_size
        sequence_count = batch_size.choose_sequence_count(replica_gpus, weight_bytes, kv_bytes, workload)
    concurrency = generator.concurrency or sequence_count * dp_size
    min_tokens_to_compile = MIN_TOKENS_TO_COMPILE_ON_GPU if gpus else MIN_TOKENS_TO_COMPILE_ON_CPU
    flags = launch.format_flags(
        generator,
        cpu_dtype="bfloat16" if has_native_cpu_bfloat16() else "float32",
        # A branch can move between two starts of the engine.
        revision=model.commit,
        tokenizer_revision=model.commit,
        max_model_len=workload.context_tokens,
        max_num_seqs=sequence_count,
        max_num_batched_tokens=bool(gpus) and batch_size.choose_batched_tokens(sequence_count, workload),
        # `engine.executable` may be a release that lacks this flag.
        performance_mode=bool(gpus) and not generator.engine.executable and "throughput",
        quantization=get_quantization(generator, model.config),
        kv_cache_dtype=generator.fp8 and "fp8",
        block_size=not gpus and CPU_BLOCK_SIZE,
        enforce_eager=workload.output_tokens < min_tokens_to_compile,
        tensor_parallel_size=tp_size,
        pipeline_parallel_size=pp_size,
        data_parallel_size=dp_size,
        # Every request includes its sampling parameters, so only the recorded values take effect.
        generation_config="vllm",
        disable_uvicorn_access_log=True,
    )
    environment = launch.build_environment() | {
        **({} if gpus else get_cpu_environment()),
        "VLLM_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        # vLLM compiles kernels with tools from its virtual environment.
        "PATH": os.pathsep.join([str(Path(executable).parent), *os.get_exec_path()]),
    }
    stop_settings = get_stop_settings(generator.model, str(model.config.get("_name_or_path")))
    body = {"model": generator.model, **model.sampling, **LOOP_DETECTION, **stop_settings}
    commit = identify_weights(model)
    info = ServerInfo("vllm", body, concurrency, workload.context_tokens, model.sampling, commit)
    return launch.LaunchConfig([executable, "serve", generator.model, *flags], environment, info)


def get_cpu_environment() -> dict[str, str]:
    """Return the variables that speed up vLLM on a CPU, except those that the user has set."""
    defaults, overrides = launch.RETAIN_FREED_MEMORY | {"THP_MEM_ALLOC_ENABLE": "1"}, {}
    if (core_count := cpu_count(only_physical_cores=True)) <= MAX_SINGLE_PROCESS_CORES:
        # A separate scheduler process busy-waits while the model runs, which occupies one of the few cores.
        defaults |= {"VLLM_ENABLE_V1_MULTIPROCESSING": "0", "KMP_BLOCKTIME": "5"}
        # A few threads are saturated without splitting the attention of one request among them.
        defaults["VLLM_CPU_ATTN_SPLIT_KV"] = "0"
        # vLLM overrides this only for a worker process, and Ray sets it to 1.
        overrides["OMP_NUM_THREADS"] = str(core_count)
    return {name: value for name, value in defaults.items() if name not in os.environ} | overrides
