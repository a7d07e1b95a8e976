"""The launch configuration of `transformers serve`."""

import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import orjson
from huggingface_hub import snapshot_download

from hero_data.engine import launch
from hero_data.engine.model_files import NEUTRAL_SAMPLING, ModelInfo, fetch_weights, identify_weights
from hero_data.engine.protocol import ServerInfo
from hero_data.engine.tokenizer import load_tokenizer
from hero_data.errors import InputError
from hero_data.manifest.generator import Generator
from hero_data.runtime.hardware import get_gpu_memory_sizes

CONCURRENCY = 24
BLOCK_SIZE = 32


def validate_engine(generator: Generator) -> None:
    if not all(map(find_spec, ["torch", "openai", "uvicorn", "accelerate"])):
        raise InputError(
            f"Generator {generator.name}: no engine is installed. Install vLLM (and set HERO_VLLM), "
            "install hero-data's `serving` extra for the CPU, or set `base_url` to a running server."
        )
    if generator.fp8:
        raise InputError(f"Generator {generator.name}: `fp8` requires vLLM. Install it.")
    for key in generator.engine.model_dump(exclude_defaults=True):
        if key.endswith("parallel_size"):
            raise InputError(f"Generator {generator.name}: `engine.{key}` requires vLLM. Install it.")


def create_launch_config(
    generator: Generator, model: ModelInfo, workload: launch.Workload, directory: Path
) -> launch.LaunchConfig:
    requested = generator.sampling.model_dump(exclude_none=True)
    # Continuous batching ignores these two parameters, so it is disabled if the manifest sets one.
    unsupported = {key: NEUTRAL_SAMPLING[key] for key in ("min_p", "repetition_penalty")}
    is_batching = all(requested.get(key, neutral) == neutral for key, neutral in unsupported.items())
    sampling = model.sampling | (unsupported if is_batching else {})
    concurrency = generator.concurrency or (CONCURRENCY if is_batching else 2)
    # By default, the cache takes most of the machine's memory.
    cache_tokens = max(2 * workload.context_tokens, concurrency * min(workload.mean_request_tokens, 1024))
    flags = launch.format_flags(
        generator,
        cpu_dtype="bfloat16",
        device="auto" if get_gpu_memory_sizes() else "cpu",
        max_model_len=workload.context_tokens,
        continuous_batching=is_batching,
        cb_block_size=is_batching and BLOCK_SIZE,
        cb_num_blocks=is_batching and cache_tokens // BLOCK_SIZE,
        cb_max_batch_tokens=is_batching and 256,
    )
    _stage_model(generator, model, sampling, directory)
    module = (
        "transformers.cli.transformers" if get_gpu_memory_sizes() else "hero_data.engine.transformers_cpu"
    )
    command = [sys.executable, "-m", module, "serve", str(directory), *flags]
    engine, body = f"transformers {version('transformers')}", {"model": str(directory)}
    info = ServerInfo(engine, body, concurrency, workload.context_tokens, sampling, identify_weights(model))
    return launch.LaunchConfig(command, launch.RETAIN_FREED_MEMORY | launch.build_environment(), info)


def _stage_model(generator: Generator, model: ModelInfo, sampling: dict[str, float], directory: Path) -> None:
    """Link the model into `directory`, with `sampling` in the config: continuous batching reads only that."""
    name, revision, weights = generator.model, generator.revision, fetch_weights(generator)
    tokenizer = load_tokenizer(name, revision, generator.trust_remote_code, for_engine=True)
    if not weights:
        raise InputError(f"{name}: has no safetensors weights. Serve it with vLLM.")
    if generator.trust_remote_code and model.commit:
        snapshot_download(name, revision=revision, allow_patterns="*.py")
    tokenizer.save_pretrained(directory)
    for path in [model.config_path, *weights, *model.config_path.parent.glob("*.py")]:
        if not (directory / path.name).exists():
            (directory / path.name).symlink_to(path)
    token_ids = {key: value for key, value in model.generation_config.items() if key.endswith("_token_id")}
    config = {"eos_token_id": tokenizer.eos_token_id, **token_ids, "do_sample": sampling["temperature"] > 0}
    for key, value in sampling.items():
        # min_p=0 would still add a logits processor, which continuous batching warns about.
        if (config["do_sample"] or key == "repetition_penalty") and (key, value) != ("min_p", 0):
            config[key] = value
    (directory / "generation_config.json").write_bytes(orjson.dumps(config))
