"""Thresholds of the quality gates that a response must pass."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from hero_data.runtime.config_loader import NameOrPath, StrictModel

DEFAULT_EMBEDDING_MODEL, EMBEDDING_MODEL_VARIABLE = "minishlab/potion-base-8M", "HERO_EMBEDDING_MODEL"

Reason = Literal[
    "empty",
    "refusal",
    "looping",
    "damaged",
    "untranslated",
    "wrong_language",
    "cut_off",
    "commentary",
    "copy",
    "too_short",
    "too_long",
    "placeholder",
    "low_fidelity",
]


def _get_default_embedding_model() -> str:
    directory = os.environ.get(EMBEDDING_MODEL_VARIABLE)
    return str(Path(directory).expanduser().resolve()) if directory else DEFAULT_EMBEDDING_MODEL


class Gates(StrictModel):
    """Length ratios are relative to the reference text, and the other thresholds are fractions."""

    attempts: int = Field(default=3, ge=1, le=20)
    disabled: tuple[Reason, ...] = ()
    max_repetition: float = Field(default=0.3, ge=0, le=1)
    max_untranslated: float = Field(default=0.5, ge=0, le=1)
    min_language_confidence: float = Field(default=0.01, ge=0, le=1)
    max_copied: float = Field(default=0.7, ge=0, le=1)
    min_length_ratio: float = Field(default=0.4, ge=0)
    max_length_ratio: float = Field(default=2.5, gt=0)
    max_placeholders: int = Field(default=0, ge=0)
    min_fidelity: float | None = Field(default=None, ge=0, le=1)  # 0 disables all of `low_fidelity`
    max_invented: float = Field(default=0.4, ge=0, le=1)
    max_missing: float = Field(default=0.23, ge=0, le=1)
    max_changed_numbers: float = Field(default=0.2, ge=0, le=1)
    embedding_model: NameOrPath = Field(default_factory=_get_default_embedding_model, min_length=1)

    @model_validator(mode="after")
    def _validate_length_ratios(self) -> Self:
        if self.min_length_ratio >= self.max_length_ratio:
            raise ValueError("`min_length_ratio` must be below `max_length_ratio`")
        return self
