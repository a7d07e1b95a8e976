"""A generator's configuration and weights, from the Hugging Face Hub or a local directory."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from hero_data.errors import InputError
from hero_data.manifest.generator import Generator
from hero_data.runtime.hub import fetch_file

NEUTRAL_SAMPLING = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
WEIGHT_PATTERNS = ("*.safetensors", "pytorch_model*.bin")
SAMPLES_PER_FILE, SAMPLE_BYTES = 2048, 4096
CHATGLM3_STOP_TOKEN_IDS = [64795, 64797]  # <|user|> and <|observation|>
_download_lock = threading.Lock()


@dataclass(frozen=True)
class ModelInfo:
    config_path: Path
    config: dict[str, Any]
    commit: str | None  # None for a local directory
    context_tokens: int | None
    generation_config: dict[str, Any]
    sampling: dict[str, float]  # the manifest's values, else the model's defaults, else neutral ones


def load_model_info(generator: Generator) -> ModelInfo:
    config_path = fetch_file(generator.model, "config.json", generator.revision)
    if config_path is None:
        raise InputError(f"{generator.model}: has no config.json, so it cannot be served.")
    config = _read_json_object(config_path)
    config |= config.get("text_config") or {}
    context = config.get("max_position_embeddings") or config.get("seq_length") or config.get("n_positions")
    path = fetch_file(generator.model, "generation_config.json", generator.revision)
    generation_config = _read_json_object(path) if path else {}
    defaults = {key: value for key in NEUTRAL_SAMPLING if (value := generation_config.get(key)) is not None}
    sampling = NEUTRAL_SAMPLING | defaults | generator.sampling.model_dump(exclude_none=True)
    commit = None if Path(generator.model).is_absolute() else config_path.parent.name
    return ModelInfo(config_path, config, commit, context, generation_config, sampling)


def fetch_weights(generator: Generator) -> list[Path]:
    """Return the safetensors files and their index, or no paths for a model in another format."""
    index = fetch_file(generator.model, "model.safetensors.index.json", generator.revision)
    names = set(_read_json_object(index).get("weight_map", {}).values()) if index else {"model.safetensors"}
    paths = [fetch_file(generator.model, name, generator.revision) for name in sorted(names)]
    return [path for path in [index, *paths] if path]


def identify_weights(model: ModelInfo) -> str:
    """Return the commit on the Hub, or a fingerprint of the weight files in a local directory."""
    if model.commit:
        return model.commit
    digest = hashlib.sha256()
    for path in sorted(
        path for pattern in WEIGHT_PATTERNS for path in model.config_path.parent.glob(pattern)
    ):
        size = path.stat().st_size
        digest.update(f"{path.name} {size}".encode())
        # Sampled, because hashing tens of gigabytes would delay every start.
        with path.open("rb") as file:
            for offset in range(0, size, max(SAMPLE_BYTES, size // SAMPLES_PER_FILE)):
                file.seek(offset)
                digest.update(file.read(SAMPLE_BYTES))
    return f"fingerprint-{digest.hexdigest()[:32]}"


def get_stop_settings(*model_names: str) -> dict[str, list[int]]:
    """Return the request fields that end a turn of a model whose own configuration omits those tokens."""
    is_chatglm3 = any("chatglm3" in name.lower() for name in model_names)
    return {"stop_token_ids": CHATGLM3_STOP_TOKEN_IDS} if is_chatglm3 else {}


def start_weight_download(generator: Generator) -> None:
    """Fetch the weights in the background, one model at a time, while an earlier generator runs."""

    def download_weights() -> None:
        # The generator's launch retries the download, and reports a failure.
        with _download_lock, suppress(InputError, OSError):
            fetch_weights(generator)

    threading.Thread(target=download_weights, daemon=True).start()


def _read_json_object(path: Path) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(value := orjson.loads(path.read_bytes()), dict):
            return value
    raise InputError(f"{path}: expected a JSON object. Restore the file.")
