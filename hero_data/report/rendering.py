"""Jinja rendering with autoescaping."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hero_data.runtime.redaction import redact_location, redact_message

_ENVIRONMENT = Environment(
    loader=PackageLoader("hero_data.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["number"] = lambda value, digits=0: "–" if value is None else f"{value:,.{digits}f}"
_ENVIRONMENT.filters["percent"] = lambda value, digits=0: "–" if value is None else f"{value:.{digits}%}"
_ENVIRONMENT.filters |= {"redact_location": redact_location, "redact_message": redact_message}


def render_template(template: str, **values: Any) -> str:
    """Render the file `template` of `templates/`. The number filters format None as a dash."""
    return _ENVIRONMENT.get_template(template).render(values)
