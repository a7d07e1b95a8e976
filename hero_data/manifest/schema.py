"""The manifest, which declares the contents of a corpus."""

import os
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hero_data.manifest.gates import Gates
from hero_data.manifest.generator import Generator
from hero_data.manifest.sampling import Decodings
from hero_data.manifest.source import Source
from hero_data.manifest.task_graph import TaskGraph, create_task_graph
from hero_data.manifest.task_validation import validate_tasks
from hero_data.manifest.tasks import (
    Task,
    load_bundled_tasks,
    validate_language,
    wrap_single_value,
)
from hero_data.runtime.config_loader import Name, StrictModel, find_config, load_config, resolve_config_path
from hero_data.text.attacks import resolve_attack_names
from hero_data.text.language import CORPUS_LANGUAGE

MAX_TASKS = 200


class BleuBins(StrictModel):
    low_under: float = Field(default=30, ge=0, le=100)
    high_from: float = Field(default=50, ge=0, le=100)

    @model_validator(mode="after")
    def _validate_edges(self) -> Self:
        if self.low_under > self.high_from:
            raise ValueError("`low_under` cannot be above `high_from`")
        return self

    def get_bin_name(self, bleu: float) -> str:
        return "low" if bleu < self.low_under else "medium" if bleu < self.high_from else "high"


class Manifest(StrictModel):
    name: Name
    note: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)
    sources: tuple[Source, ...] = Field(min_length=1)
    generators: tuple[Generator, ...] = Field(min_length=1)
    classes: tuple[str, ...] | None = None
    tasks: dict[Name, Task] = Field(default={}, max_length=MAX_TASKS)
    decodings: Decodings = ()
    attacks: tuple[str, ...] = ()
    languages: tuple[str, ...] = Field(default_factory=lambda: load_bundled_tasks().languages)
    extents: tuple[Annotated[float, Field(ge=0.2, le=1)], ...] = Field(default=(1.0,), min_length=1)
    prompts: str | None = None
    max_article_tokens: int = Field(default=2000, ge=64)
    passage_tokens: int | None = Field(default=100, ge=16)
    window_tokens: int | None = Field(default=None, ge=32)
    match_lengths: bool = True
    bleu_bins: BleuBins = BleuBins()
    gates: Gates = Field(default_factory=Gates)  # reads an environment variable

    def create_task_graph(self, prompts: Mapping[str, str] | None = None) -> TaskGraph:
        """`prompts` has the templates in the `prompts` directory, by file name."""
        attacks = [name for name in self.attacks if name in load_bundled_tasks().attacks]
        return create_task_graph(self.tasks, self.classes, self.languages, attacks, self.gates, prompts or {})

    def get_decodings(self, generator: Generator) -> Decodings:
        return self.decodings if generator.decodings is None else generator.decodings

    @property
    def generator_configs(self) -> list[tuple[Generator, str | None]]:
        """(generator, decoding name) for each decoding setting, whose sampling the generator then has."""
        configs: list[tuple[Generator, str | None]] = []
        for generator in self.generators:
            decodings = self.get_decodings(generator)
            configs += ((generator.override_sampling(decoding), decoding.name) for decoding in decodings)
            if not decodings:
                configs.append((generator, None))
        return configs

    @model_validator(mode="after")
    def _reject_duplicate_generators(self) -> Self:
        for (config, decoding), (other, other_decoding) in combinations(self.generator_configs, 2):
            names = format_generator_name(config, decoding), format_generator_name(other, other_decoding)
            if names[0] == names[1]:
                raise ValueError(f"the decoding setting `{decoding}` is listed twice")
            if config.identity == other.identity and set(config.splits) & set(other.splits):
                raise ValueError(
                    f"`{names[0]}` and `{names[1]}` have the same model and sampling, so they would use one "
                    "response cache; if their servers run different weights, set a `revision` for each"
                )
        return self

    @model_validator(mode="after")
    def _validate_tasks(self) -> Self:
        # Without `classes`, the graph has every task that the manifest declares.
        for classes in (None, self.classes):
            validate_tasks(self.model_copy(update={"classes": classes}).create_task_graph(), self.sources)
        return self

    @field_validator("classes", "attacks", "languages", mode="before")
    @classmethod
    def _wrap_single_name(cls, names: Any) -> Any:
        if isinstance(names, list) and any(isinstance(name, bool) for name in names):
            raise ValueError("YAML reads a word such as `no` as a boolean; quote it")
        return wrap_single_value(names)

    @field_validator("attacks")
    @classmethod
    def _expand_attacks(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        generator_attacks = [name for name in load_bundled_tasks().attacks if name in names]
        return (
            *resolve_attack_names([name for name in names if name not in generator_attacks]),
            *generator_attacks,
        )

    @field_validator("sources", "generators", "languages", "extents")
    @classmethod
    def _reject_duplicates(cls, items: tuple[Any, ...]) -> tuple[Any, ...]:
        for name, count in Counter(getattr(item, "name", item) for item in items).items():
            if count > 1:
                raise ValueError(f"`{name}` is listed twice")
        return items

    @field_validator("languages")
    @classmethod
    def _validate_languages(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        if CORPUS_LANGUAGE in codes:
            raise ValueError(f"`{CORPUS_LANGUAGE}` is the language of the articles, so it cannot be a pivot")
        return tuple(map(validate_language, codes))

    @field_validator("prompts")
    @classmethod
    def _resolve_prompt_directory(cls, directory: str | None, info: ValidationInfo) -> str | None:
        return directory and str(resolve_config_path(directory, info))


def format_generator_name(generator: Generator, decoding: str | None) -> str:
    return f"{generator.name} ({decoding})" if decoding else generator.name


def load_manifest(manifest: Manifest | str | os.PathLike[str]) -> Manifest:
    """Load `manifest`, which is a path or the name of a bundled manifest."""
    if isinstance(manifest, Manifest):
        return manifest
    return load_config(find_config(manifest, "manifest", Path(str(files("hero_data.manifests")))), Manifest)
