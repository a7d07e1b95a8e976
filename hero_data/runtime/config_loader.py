"""Validated settings from YAML files and keyword arguments. Each error names its key, and its line."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from hero_data.errors import InputError

MAX_CONFIG_BYTES = 1_000_000


def _validate_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name[0].isalnum() and all(c.isalnum() or c in " ._-" for c in name)):
        raise ValueError("a name starts with a letter or digit, and has up to 100 of those, spaces and ._-")
    return name


def _resolve_if_path(name: str, info: ValidationInfo) -> str:
    is_path = name.startswith((".", "~")) and info.context
    return os.path.normpath(resolve_config_path(name, info)) if is_path else name


Name = Annotated[str, AfterValidator(_validate_name)]
NameOrPath = Annotated[str, AfterValidator(_resolve_if_path)]


class StrictModel(BaseModel):
    """Settings that reject an unknown key and suggest the closest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                matches = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1)
                hint = f"did you mean `{matches[0]}`?" if matches else f"use {', '.join(cls.model_fields)}"
                raise PydanticCustomError("unknown_key", "unknown key; {hint}", {"key": key, "hint": hint})
            # YAML reads `yes`, `no` and `off` as booleans, which pydantic would convert to 1 and 0.
            annotation = cls.model_fields[key].annotation
            if isinstance(data[key], bool) and bool not in (annotation, *get_args(annotation)):
                raise PydanticCustomError(
                    "boolean", "cannot be a boolean; null disables it, and quotes make it text", {"key": key}
                )
        return data


class _UniqueKeyLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would silently keep the last of two equal keys.
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise yaml.MarkedYAMLError(None, None, f"duplicate key `{key.value}`", key.start_mark)
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def list_bundled_configs(bundled_directory: Path) -> list[str]:
    return sorted(path.stem for path in bundled_directory.glob("*.yaml"))


def find_config(
    name: str | os.PathLike[str], kind: str, bundled_directory: Path, info: ValidationInfo | None = None
) -> Path:
    """Return the file at the path `name`, or else the one of that name in `bundled_directory`."""
    if (path := resolve_config_path(name, info)).is_file():
        return path
    if name in (bundled_names := list_bundled_configs(bundled_directory)):
        return bundled_directory / f"{name}.yaml"
    matches = difflib.get_close_matches(str(name), bundled_names, n=1)
    hint = f" Did you mean `{matches[0]}`?" if matches else ""
    raise InputError(
        f"{name}: no such file or bundled {kind}.{hint} "
        f"Use the path of a YAML file, or one of {', '.join(bundled_names)}."
    )


def resolve_config_path(path: str | os.PathLike[str], info: ValidationInfo | None) -> Path:
    """Expand `~` in `path`, and resolve it against the directory of the file that `info` validates."""
    return (info.context["directory"] if info and info.context else Path()) / Path(path).expanduser()


def load_config[Config: StrictModel](path: Path, model: type[Config]) -> Config:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{path}: too large for a settings file (over {MAX_CONFIG_BYTES:,} bytes).")
        content = path.read_bytes()
        data = yaml.load(content, _UniqueKeyLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not readable text; save it as UTF-8.") from error
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected YAML with the keys {', '.join(model.model_fields)}.")
    try:
        return model.model_validate(data, context={"directory": path.absolute().parent})
    except ValidationError as error:
        line = _find_line_number(yaml.compose(content, _UniqueKeyLoader), _get_key_path(error))
        raise InputError(f"{path}, line {line}: {format_validation_error(error)}") from error


def validate_config[Config: BaseModel](model: type[Config], values: Mapping[str, Any]) -> Config:
    """Return `values` as a `model`, or raise `InputError` for the first invalid one."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{format_validation_error(error)}.") from error


def format_validation_error(error: ValidationError) -> str:
    details = error.errors()[0]
    key_path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in _get_key_path(error))
    cause = "required, and missing" if details["type"] == "missing" else details["msg"]
    return (f"`{key_path.lstrip('.')}`: " if key_path else "") + cause.removeprefix("Value error, ")


def _get_key_path(error: ValidationError) -> list[int | str]:
    details = error.errors()[0]
    invalid_key = [details["ctx"]["key"]] if details["type"] in ("unknown_key", "boolean") else []
    return [*details["loc"], *invalid_key]


def _find_line_number(node: Any, key_path: list[int | str]) -> int:
    line_index = node.start_mark.line
    for key in key_path:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node = node.value[key]
            line_index = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key_node, value_node in node.value:
                if key_node.value == key:
                    line_index, node = key_node.start_mark.line, value_node
    return line_index + 1
