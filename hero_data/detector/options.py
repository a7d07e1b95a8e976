"""Options that training, detection and evaluation have in common, and their expansion into parameters."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo

DEVICE_HELP = "cuda, cuda:N, mps or cpu. Default: the first that is available."
HUMAN_LABEL_HELP = "A pretrained classifier's label for human text, if its config does not identify it."
Device = Annotated[str | None, Field(description=DEVICE_HELP)]
Limit = Annotated[int | None, Field(ge=1, description="Rows per split, rounded up to complete articles.")]


def expand_options[Result](
    model: type[BaseModel], create_marker: Callable[[str, FieldInfo], object] = lambda _, field: field
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Return a decorator that replaces `**options` in a signature with the fields of `model`, in order.

    Typer and Prefect read signatures. `create_marker(name, field)` is a parameter's `Annotated` metadata.
    """

    def wrap_function(function: Callable[..., Result]) -> Callable[..., Result]:
        *parameters, _ = inspect.signature(function).parameters.values()
        for name, field in model.model_fields.items():
            annotation: Any = Annotated[field.annotation, create_marker(name, field)]
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            parameters.append(inspect.Parameter(name, kind, default=field.default, annotation=annotation))
        signature = inspect.Signature(parameters)

        @wraps(function)
        def call_function(*args: Any, **kwargs: Any) -> Result:
            return function(**signature.bind(*args, **kwargs).arguments)

        call_function.__signature__ = signature  # type: ignore[attr-defined]
        call_function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call_function

    return wrap_function
