"""Comparing the model that a manifest requests with the model that a server reports."""

import re

from hero_data.errors import InputError
from hero_data.manifest.generator import Generator

# A file format, a quantization, a floating tag or a routing option. None of them selects another model.
_PACKAGING = re.compile(
    r"(?:@.*|[-_.:](?:gguf|latest|free|nitro|floor|b?f16|fp?32|fp16|(?:ud-)?i?q\d(?:_[0-9a-z]{1,3})*|\d{5}-of-\d{5}))+$"
)
_SNAPSHOT = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|\d{8}|\d{4}|0\d\d)$")


def is_same_model(name: str, other_name: str) -> bool:
    """Whether the names differ only in publisher, packaging, or a snapshot date that one of them omits."""
    (family, snapshot), (other_family, other_snapshot) = map(_parse_model_name, (name, other_name))
    return family == other_family and (snapshot == other_snapshot or not (snapshot and other_snapshot))


def validate_served_model(generator: Generator, served_name: str) -> None:
    if not is_same_model(generator.served_model or generator.model, served_name):
        raise InputError(
            f"Generator {generator.name}: `model` is `{generator.model}`, but its server runs "
            f"`{served_name}`. Correct `model` or `base_url`. If `model` is an alias of that model, "
            f"set `served_model: {remove_directory(served_name)}`."
        )


def remove_directory(name: str) -> str:
    """Return `name` without the directory if it is a path, which a corpus must not publish."""
    is_path = re.match(r"[/~.]|.*\\|.*/.*/|.*\.gguf$", name)
    return _get_last_segment(name) if is_path else name


def _get_last_segment(name: str) -> str:
    if cached_model := re.search(r"models--([^/]+)/snapshots/\w+/?$", name):
        return cached_model[1].rpartition("--")[2]
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1]


def _parse_model_name(name: str) -> tuple[str, str | None]:
    name = _PACKAGING.sub("", _get_last_segment(name).lower())
    snapshot = _SNAPSHOT.search(name)
    return re.sub(r"[-_: ]", "", _SNAPSHOT.sub("", name)), snapshot and snapshot[1]
