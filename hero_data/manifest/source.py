"""Settings of a source of human articles."""

import math
import re
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from hero_data.labels import Split
from hero_data.runtime.config_loader import Name, StrictModel, resolve_config_path

Format = Literal[
    "csv",
    "tsv",
    "json",
    "jsonl",
    "parquet",
    "xlsx",
    "text",
    "markdown",
    "docx",
    "pdf",
    "html",
    "huggingface",
    "goodnews",
    "visualnews",
    "ghostbuster",
    "wikitext",
]


class ReaderConfig(StrictModel):
    """The location of the records, and the options of their reader."""

    format: Format | None = None
    path: str = Field(min_length=1)
    encoding: str = "utf-8"
    delimiter: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    sheet: str | None = None
    text_column: str | None = None
    title_column: str | None = None
    id_column: str | None = None
    hub_config: str | None = None
    hub_split: str | None = None
    hub_revision: str | None = None

    @field_validator("path")
    @classmethod
    def _resolve_local_path(cls, path: str, info: ValidationInfo) -> str:
        if "://" in path or not info.context:
            return path
        local_path = resolve_config_path(path, info)
        is_hub_name = info.data.get("format") == "huggingface" and not local_path.exists()
        return path if is_hub_name else str(local_path)

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"unknown encoding `{name}`; use one such as utf-8, utf-16 or cp1252") from None
        return name

    @field_validator("delimiter", mode="before")
    @classmethod
    def _unescape_tab(cls, delimiter: Any) -> Any:
        return "\t" if delimiter == r"\t" else delimiter


class Source(ReaderConfig):
    name: Name
    credit: str | None = None
    splits: dict[Split, int | float] = Field(default={"train": 0.8, "validation": 0.1, "test": 0.1})
    min_words: int = Field(default=40, ge=2)
    drop_recurring_lines: bool = True
    # Omitted from dumps when empty, so that the digests of a source without it stay valid.
    keep_columns: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)

    @property
    def has_counts(self) -> bool:
        return all(isinstance(size, int) for size in self.splits.values())

    @field_validator("path")
    @classmethod
    def _reject_password(cls, path: str) -> str:
        if re.match(r"\w+://[^/@]*:[^/@]*@", path):
            raise ValueError("messages and logs print the path, so it must contain no password")
        return path

    @field_validator("splits")
    @classmethod
    def _validate_splits(cls, splits: dict[Split, int | float]) -> dict[Split, int | float]:
        sizes = splits.values()
        if any(size < 0 for size in sizes) or not any(sizes):
            raise ValueError("at least one split must be above 0, and none may be negative")
        if any(isinstance(size, float) for size in sizes) and not math.isclose(sum(sizes), 1, abs_tol=1e-6):
            raise ValueError(f"fractions must add up to 1, but add up to {sum(sizes):g}; or use only counts")
        return splits
