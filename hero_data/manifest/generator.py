"""Settings of a generator model and of its server."""

import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from hero_data.labels import SPLITS, Split
from hero_data.manifest.sampling import Decodings, Sampling
from hero_data.runtime.config_loader import Name, NameOrPath, StrictModel

# Engine flags that control network access or belong in the cache key, by the manifest key that sets them.
RESERVED_FLAGS = {
    None: ("--host", "--port", "--uds", "--config", "--api-key", "--hf-token", "--served-model-name"),
    "model": ("--model",),
    "revision": ("--revision",),
    "quantization": ("--quantization", "-q"),
    "fp8": ("--kv-cache-dtype",),
    "engine.dtype": ("--dtype",),
    "context": ("--max-model-len",),
    "trust_remote_code": ("--trust-remote-code",),
    "engine.tensor_parallel_size": ("--tensor-parallel-size", "-tp"),
    "engine.pipeline_parallel_size": ("--pipeline-parallel-size", "-pp"),
    "engine.data_parallel_size": ("--data-parallel-size", "-dp"),
    "sampling": ("--generation-config", "--override-generation-config"),
}
RESERVED_BODY_FIELDS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


class Engine(StrictModel):
    """Settings of a managed server. The build selects each unset value."""

    kind: Literal["vllm", "transformers"] | None = None
    executable: NameOrPath | None = None
    dtype: str | None = None
    tensor_parallel_size: PositiveInt | None = None
    pipeline_parallel_size: PositiveInt = 1
    data_parallel_size: PositiveInt | None = None
    start_timeout: PositiveFloat = 1800
    args: tuple[str, ...] = ()

    @property
    def min_gpu_count(self) -> int:
        return (self.tensor_parallel_size or 1) * self.pipeline_parallel_size * (self.data_parallel_size or 1)

    @field_validator("args")
    @classmethod
    def _reject_reserved_flags(cls, args: tuple[str, ...]) -> tuple[str, ...]:
        for flag in (re.split(r"[=\s]", arg)[0].replace("_", "-") for arg in args):
            # argparse accepts a prefix of a long flag.
            is_long_flag = len(flag) > 3 and flag.startswith("--")
            for key, names in RESERVED_FLAGS.items():
                if flag in names or (is_long_flag and any(name.startswith(flag) for name in names)):
                    fix = f"set the generator's `{key}`" if key else "start the server and set `base_url`"
                    raise ValueError(f"{flag} cannot be passed here; {fix} instead")
        return args


class Prices(StrictModel):
    """The prices of one million tokens, in any one currency."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def compute_cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Generator(StrictModel):
    name: Name
    model: NameOrPath = Field(min_length=1)
    revision: str | None = None
    quantization: str | None = None
    fp8: bool = False  # for the weights and the KV cache
    tokenizer: NameOrPath | None = None
    context: int | None = Field(default=None, ge=256)
    trust_remote_code: bool = False
    sampling: Sampling = Sampling()
    decodings: Decodings | None = None  # overrides `Manifest.decodings`
    extra_body: dict[str, JsonValue] = Field(default={})
    reasoning_tokens: int = Field(default=0, ge=0)
    splits: tuple[Split, ...] = Field(default=SPLITS, min_length=1)
    engine: Engine = Engine()
    base_url: tuple[str, ...] = ()
    served_model: str | None = Field(default=None, min_length=1)  # the model that the alias `model` selects
    api_key_env: str | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    concurrency: int | None = Field(default=None, ge=1, le=10_000)
    requests_per_minute: PositiveFloat | None = None
    timeout: PositiveFloat | None = None
    prices: Prices | None = None

    @property
    def identity(self) -> tuple[Any, ...]:
        """The values that form the key of this generator's response cache."""
        sampling = self.sampling.model_dump(exclude_none=True)
        # Omitted unless set, so that the keys of earlier caches remain valid.
        extra_parts = ["fp8"] if self.fp8 else []
        return self.model, self.revision, self.quantization, sampling, self.extra_body, *extra_parts

    def override_sampling(self, overrides: Sampling) -> Generator:
        return self.model_copy(update={"sampling": overrides.apply_overrides(self.sampling)})

    @field_validator("base_url", mode="before")
    @classmethod
    def _wrap_single_url(cls, urls: Any) -> Any:
        return [urls] if isinstance(urls, str) else urls or ()

    @field_validator("base_url")
    @classmethod
    def _validate_urls(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        for parts in map(urlsplit, urls):
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("expected a URL such as http://127.0.0.1:8000/v1")
            if parts.username or parts.password or parts.query:
                raise ValueError("errors print the URL: remove its login and query; use `api_key_env`")
        return tuple(url.rstrip("/").removesuffix("/chat/completions") for url in urls)

    @field_validator("api_key_env")
    @classmethod
    def _validate_variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("expected the name of an environment variable, such as MY_KEY, not the key")
        return name

    @field_validator("extra_body")
    @classmethod
    def _reject_reserved_fields(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if conflicts := body.keys() & {*RESERVED_BODY_FIELDS, *Sampling.model_fields}:
            raise ValueError(f"`{min(conflicts)}` is set by the build or by another key")
        return body

    @model_validator(mode="after")
    def _validate_server_keys(self) -> Self:
        if self.base_url and self.engine != Engine():
            raise ValueError("`engine` has no effect with `base_url`, which starts no server; remove one")
        if self.fp8 and self.base_url:
            raise ValueError(
                "`fp8` has no effect with `base_url`; name the server's precision in `quantization`"
            )
        if self.fp8 and self.quantization:
            raise ValueError("`fp8` sets the quantization of the weights, so remove `quantization`")
        if self.served_model and not self.base_url:
            raise ValueError("`served_model` requires `base_url`")
        return self
