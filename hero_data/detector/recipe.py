"""Recipes: every setting that determines what a detector learns, as data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from hero_data.errors import InputError
from hero_data.labels import HUMAN, MACHINE, Kind, LabelInfo, resolve_kind
from hero_data.manifest.tasks import get_paper_labels
from hero_data.runtime import config_loader
from hero_data.runtime.config_loader import Name, StrictModel, find_config, load_config, validate_config

RECIPES_DIRECTORY = Path(__file__).with_name("recipes")
PAPER_SETTINGS = {
    "epochs": 3,
    "batch_size": 3,
    "learning_rate": 1e-5,
    "schedule": "plateau",
    "max_gradient_norm": None,
    "attention_dropout": True,
    "mixed_precision": False,
    "sort_batches": False,
    "scale_batches": False,
}
# Format 1 has no such keys. At their defaults they are omitted from a run's digest, so that it is unchanged.
FORMAT_2_DEFAULTS = {"head": "text", "splice_ratio": 0}
Metric = Literal["hero", "raid"]
Head = Literal["text", "token"]
MachineKind = Literal["generated", "edited", "translated"]
Length = Annotated[int, Field(ge=8)]


def _resolve_model_name(model: str, info: ValidationInfo) -> str:
    """Return the directory `model`, relative to the settings file, if it exists; otherwise `model`."""
    directory = config_loader.resolve_config_path(model, info)
    return str(directory) if info.context and directory.is_dir() else model


ModelName = Annotated[str, Field(min_length=1), AfterValidator(_resolve_model_name)]


class Recipe(StrictModel):
    """In YAML, `base` names a bundled recipe that supplies every omitted key, label and kind."""

    name: Name
    base: str | None = None
    backbone: ModelName
    head: Head = "text"  # what gets a class
    labels: dict[str, Name | None] = Field(default={HUMAN: HUMAN})  # each label's class; null excludes it
    # The class of the other labels, by kind. A label of an omitted kind is its own class; null admits none.
    kinds: dict[MachineKind, Name | None] | None = None
    by_generator: bool = False  # each generator is a class, instead of `machine`
    train_on_attacks: bool = False
    metric: Metric = "hero"  # the primary metric of `evaluate`
    groups: dict[Name, list[Name]] | None = Field(default={})  # similar classes; null groups them by kind
    guidance: float = Field(default=0, ge=0)  # λ in equation 1
    coarse_to_fine: bool = False
    lengths: list[Length] = Field(default=[512], min_length=1)
    crop_probability: float = Field(default=0, ge=0, le=1)
    crop_lengths: list[Length] = Field(default=[64, 128, 256])
    splice_ratio: float = Field(default=0, ge=0)  # spliced examples per window, for a token head
    balance_classes: bool = True
    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0)
    schedule: Literal["linear", "plateau"] = "linear"
    max_gradient_norm: float | None = Field(default=1, gt=0)
    attention_dropout: bool = False
    mixed_precision: bool = True
    sort_batches: bool = True
    scale_batches: bool = True  # on CUDA; like the device, it is not part of a run's digest

    @model_validator(mode="before")
    @classmethod
    def _inherit_from_base(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not data.get("base"):
            return data
        if data["base"] not in (names := config_loader.list_bundled_configs(RECIPES_DIRECTORY)):
            raise ValueError(f"`base`: no bundled recipe `{data['base']}`; use one of {', '.join(names)}")
        base = load_bundled_recipe(data["base"]).model_dump()
        for key in ("labels", "kinds"):
            if isinstance(data.get(key), dict):
                data = data | {key: (base[key] or {}) | data[key]}
        return base | data | {"base": None}

    @field_validator("lengths")
    @classmethod
    def _sort_lengths(cls, lengths: list[int]) -> list[int]:
        return sorted(set(lengths))

    @model_validator(mode="after")
    def _validate_classes(self) -> Self:
        if self.labels.get(HUMAN) != HUMAN:
            raise ValueError("`labels` must have `human: human`, which is the negative class")
        if error := self._find_class_error(is_resolved=self.kinds is None):
            raise ValueError(error)
        return self

    @model_validator(mode="after")
    def _validate_head(self) -> Self:
        has_text_settings = self.lengths[1:] or self.by_generator or self.coarse_to_fine or self.guidance
        if self.head == "token" and (has_text_settings or self.crop_probability):
            raise ValueError(
                "`head: token` requires one of `lengths`, and excludes `by_generator`, `coarse_to_fine`, "
                "`guidance` and `crop_probability`"
            )
        if self.head == "text" and self.splice_ratio:
            raise ValueError("`splice_ratio` requires `head: token`")
        return self

    def _find_class_error(self, is_resolved: bool) -> str | None:
        machine_classes = {name for label, name in self.labels.items() if label != HUMAN}
        if self.by_generator and (machine_classes - {MACHINE, None} or self.groups != {}):
            return "`by_generator` requires non-human labels of `machine` or null, and no `groups`"
        members = [member for group in (self.groups or {}).values() for member in group]
        if HUMAN in members or len(members) > len(set(members)):
            return "a class may be in only one of the `groups`, and `human` in none"
        if is_resolved and (unknown_classes := set(members) - {*self.labels, *self.classes}):
            return f"`groups` names `{min(unknown_classes)}`, which is not in `labels`"
        return None

    def resolve_labels(self, infos: Mapping[str, LabelInfo] | None = None) -> Recipe:
        """Return a copy with explicit `labels` and `groups` for the paper's labels and for `infos`."""
        kinds = {label: kind for label, kind in resolve_label_kinds(infos or {}).items() if kind != "human"}
        labels: dict[str, str | None] = {HUMAN: HUMAN}
        if self.kinds is not None:
            labels |= {label: self.kinds.get(kind, label) for label, kind in kinds.items()}
        labels |= self.labels
        groups = self.groups
        if groups is None:
            members = {k: [n for n in labels if kinds.get(n) == k] for k in get_args(MachineKind)}
            groups = {kind: group for kind, group in members.items() if len(group) > 1}
        recipe = self.model_copy(update={"labels": labels, "groups": groups})
        if error := recipe._find_class_error(is_resolved=True):
            raise InputError(f"The recipe `{self.name}`: {error}.")
        return recipe

    def dump_training_settings(self) -> dict[str, Any]:
        """Return the keys of a resolved recipe that affect the weights."""
        defaults = {key for key, value in FORMAT_2_DEFAULTS.items() if getattr(self, key) == value}
        return self.model_dump(exclude={"name", "metric", "kinds", "scale_batches", *defaults})

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for name in self.labels.values() if name))

    def apply_overrides(self, *, paper: bool = False, **overrides: Any) -> Recipe:
        """Return a copy with `PAPER_SETTINGS` if `paper` is true, then the `overrides` that are not None."""
        overrides = {key: value for key, value in overrides.items() if value is not None}
        if "batch_size" in overrides:
            overrides.setdefault("scale_batches", False)
        return validate_config(Recipe, self.model_dump() | (PAPER_SETTINGS if paper else {}) | overrides)


def resolve_label_kinds(infos: Mapping[str, LabelInfo]) -> dict[str, Kind]:
    """Return the resolved kind of each of the paper's labels and of `infos`, which take precedence."""
    all_infos = {**get_paper_labels(), **infos}
    return {label: resolve_kind(label, all_infos) for label in all_infos}


def load_bundled_recipe(name: str) -> Recipe:
    return load_config(RECIPES_DIRECTORY / f"{name}.yaml", Recipe)


def load_recipe(recipe: str | Path | Recipe, info: ValidationInfo | None = None) -> Recipe:
    """Load a YAML file, relative to the file that `info` validates, or a bundled recipe by its name."""
    if isinstance(recipe, Recipe):
        return recipe
    return load_config(find_config(recipe, "recipe", RECIPES_DIRECTORY, info), Recipe)
