"""Arguments and flags that several commands have in common."""

from typing import Annotated, Any, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Argument, Option

from hero_data.detector.options import DEVICE_HELP, HUMAN_LABEL_HELP

Corpus = Annotated[str, Argument(help="A corpus directory or URL.")]
Model = Annotated[
    str, Argument(help="A model directory, or a pretrained classifier's directory or Hub name.")
]
Format = Annotated[str | None, Option(help="Such as jsonl, csv or parquet. Default: by extension.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
TextColumn = Annotated[str | None, Option(help="The name of the text column.")]
Encoding = Annotated[str, Option(help="The encoding of text files, such as cp1252.")]
Delimiter = Annotated[str | None, Option(help="The field delimiter of CSV files.")]
Device = Annotated[str | None, Option(help=DEVICE_HELP)]
Fpr = Annotated[float, Option(help="The maximum false-positive rate.")]
Flag = Annotated[list[str] | None, Option(help="A class to flag. Default: generated kinds.")]
Threshold = Annotated[float | None, Option(help="Flag above this score. Default: fitted.")]
HumanLabel = Annotated[str | None, Option(help=HUMAN_LABEL_HELP)]


def create_flag(name: str, field: FieldInfo) -> Any:
    """A list field is a repeatable flag with a singular name. Only a true default gets a `--no-` form."""
    is_list = any(get_origin(member) is list for member in get_args(field.annotation))
    flag = (name.removesuffix("s") if is_list else name).replace("_", "-")
    return Option(f"--{flag}/--no-{flag}" if field.default is True else f"--{flag}", help=field.description)


def format_metric(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
