"""A model directory and its detector.json. This module does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, model_validator

from hero_data.detector.recipe import Recipe, resolve_label_kinds
from hero_data.errors import CorruptFileError, InputError
from hero_data.labels import Kind, LabelInfo
from hero_data.runtime.output_directory import recover_result
from hero_data.runtime.storage import (
    Location,
    RelativePath,
    compute_checksum,
    is_local,
    parse_stored,
    read_versioned_json,
    resolve_location,
)

FORMAT_VERSION = 2
METADATA_FILE = "detector.json"
ARTICLES_FILE = "articles.parquet"
CALIBRATION_FILE = "calibration.parquet"
STAGING_DIRECTORY = ".unfinished-model"  # the model that is being trained
TRAINING_DIRECTORY = ".training"  # its checkpoints, in `STAGING_DIRECTORY`
CORRUPTION_FIX = "Restore it from a backup, or retrain it with --overwrite."


class StoredModel(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """A field's alias is its key in detector.json."""


class Network(StoredModel):
    """One classifier. An expert is one network, or for coarse-to-fine several of the same `length`."""

    directory_name: str = Field(alias="folder")
    length: int
    outputs: dict[str, list[str]]  # the classes that each logit represents
    epochs: list[dict[str, float | None]] = []
    best_epoch: int | None = None

    @model_validator(mode="after")
    def _validate_best_epoch(self) -> Self:
        evaluated_epochs = [n for n, epoch in enumerate(self.epochs, 1) if "validation_map" in epoch]
        if self.best_epoch not in (None, *evaluated_epochs):
            raise ValueError(f"best_epoch={self.best_epoch} has no `validation_map` in `epochs`")
        return self

    @property
    def validation_map(self) -> float | None:
        return self.epochs[self.best_epoch - 1]["validation_map"] if self.best_epoch else None


class CorpusMetadata(StoredModel):
    name: str
    fingerprint: str
    row_counts: dict[str, int] = Field(alias="rows")
    sources: list[str]
    generators: list[str]
    verbatim: bool = False


class ModelMetadata(StoredModel):
    format_version: int = FORMAT_VERSION
    run_digest: str = Field(alias="run")
    recipe: Recipe
    seed: int
    limit: int | None
    classes: list[str]
    # Each label's resolved kind. A model of format 1 has the paper's labels.
    kinds: dict[str, Kind] = Field(default_factory=lambda: resolve_label_kinds({}))
    networks: list[Network]
    corpus: CorpusMetadata | None  # None for a pretrained classifier
    device: str
    versions: dict[str, str]
    thresholds: dict[str, dict[str, float] | None] = {}
    checksums: dict[RelativePath, str] = {}


@dataclass(frozen=True)
class Model:
    directory: Path
    metadata: ModelMetadata

    def read_table(self, file_name: str) -> pa.Table:
        return pq.read_table(self.directory / file_name)

    def locate_network(self, network: Network) -> str:
        return str(self.directory / network.directory_name)

    def cover_labels(self, infos: Mapping[str, LabelInfo]) -> Self:
        """Return a copy whose recipe also maps the labels of another corpus, by their kinds."""
        recipe = self.metadata.recipe.resolve_labels(infos)
        return replace(self, metadata=self.metadata.model_copy(update={"recipe": recipe}))

    @property
    def is_verbatim(self) -> bool:
        """Whether the model was trained on uncleaned texts."""
        return self.metadata.corpus is None or self.metadata.corpus.verbatim


def plan_networks(recipe: Recipe, classes: list[str]) -> list[Network]:
    groups = {
        name: present_members
        for name, members in (recipe.groups or {}).items()
        if recipe.coarse_to_fine and len(present_members := [c for c in members if c in classes]) > 1
    }
    grouped_classes = {member for members in groups.values() for member in members}
    stages = {"": {c: [c] for c in classes if c not in grouped_classes} | groups}
    stages |= {f"-{name}": {c: [c] for c in members} for name, members in groups.items()}
    return [
        Network(directory_name=f"expert-{length}{suffix}", length=length, outputs=outputs)
        for length in recipe.lengths
        for suffix, outputs in stages.items()
    ]


def resolve_model_directory(location: Location) -> Path:
    directory = resolve_location(location)
    if not is_local(directory):
        raise InputError(f"{location}: a model must be in a local directory. Copy it to or from this URL.")
    return Path(directory.path)


def read_model_metadata(directory: Path) -> ModelMetadata:
    path = resolve_location(directory / METADATA_FILE)
    try:
        metadata = parse_stored(ModelMetadata, read_versioned_json(path, FORMAT_VERSION), path)
    except CorruptFileError as error:
        raise CorruptFileError(f"{error} {CORRUPTION_FIX}") from error
    for length in {*metadata.recipe.lengths, *(network.length for network in metadata.networks)}:
        outputs = [c for n in metadata.networks if n.length == length for c in n.outputs.values()]
        if length not in metadata.recipe.lengths or set(chain(*outputs)) != set(metadata.classes):
            cause = f"the `networks` of length {length} differ from `classes` or `recipe.lengths`"
            raise _create_corruption_error(directory / METADATA_FILE, cause)
    return metadata


def open_model(location: Location) -> Model:
    """Read the model's metadata, and verify the checksum of every file."""
    directory = resolve_model_directory(location)
    if not (directory / METADATA_FILE).is_file():
        recover_result(resolve_location(directory))
    if not (directory / METADATA_FILE).is_file():
        if (directory / STAGING_DIRECTORY).is_dir() or (directory / TRAINING_DIRECTORY).is_dir():
            raise InputError(f"{directory}: training is unfinished. Run the same `hero-data train` again.")
        raise InputError(f"{directory}: not a model: {METADATA_FILE} is missing. Run `hero-data train`.")
    metadata = read_model_metadata(directory)
    weight_files = [f"{network.directory_name}/model.safetensors" for network in metadata.networks]
    for name in dict.fromkeys([ARTICLES_FILE, CALIBRATION_FILE, *weight_files, *metadata.checksums]):
        if not (directory / name).is_file():
            raise _create_corruption_error(directory / name, "the file is missing")
        if compute_checksum(resolve_location(directory / name)) != metadata.checksums.get(name):
            raise _create_corruption_error(directory / name, "its checksum has changed since training")
    return Model(directory, metadata)


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError("Running a detector requires PyTorch. Install hero-data's `train` extra.")


def _create_corruption_error(path: Path, cause: str) -> CorruptFileError:
    return CorruptFileError(f"{path}: the model is corrupt ({cause}). {CORRUPTION_FIX}")
