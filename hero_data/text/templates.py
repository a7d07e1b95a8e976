"""Prompt templates. A value is inserted as text, whatever braces it contains."""

from collections.abc import Mapping
from functools import cache
from string import Formatter

BRACE_HINT = "write a brace itself as {{ or }}"


def list_placeholders(template: str) -> list[str]:
    """Raise `ValueError` if `template` is malformed."""
    return [name for _, name in _parse_template(template) if name is not None]


def render_template(template: str, values: Mapping[str, object]) -> str:
    # `str.format` would read a dot or a bracket in a column's name as an attribute or an index.
    parts = _parse_template(template)
    return "".join(literal if name is None else f"{literal}{values[name]}" for literal, name in parts)


@cache
def _parse_template(template: str) -> list[tuple[str, str | None]]:
    try:
        fields = list(Formatter().parse(template))
    except ValueError as error:
        raise ValueError(f"{error}; {BRACE_HINT}") from None
    for _, name, specification, conversion in fields:
        if specification or conversion:
            raise ValueError(f"unknown placeholder {{{name}}} with a format specification; {BRACE_HINT}")
    return [(literal, name) for literal, name, _, _ in fields]
