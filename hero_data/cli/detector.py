"""The commands that train and run a detector."""

import os
import sys
from typing import Annotated, Any

from typer import Argument, Option

from hero_data.cli.options import (
    Delimiter,
    Device,
    Encoding,
    Flag,
    Format,
    Fpr,
    HumanLabel,
    Model,
    Sheet,
    TextColumn,
    Threshold,
    create_flag,
    format_metric,
)
from hero_data.detector.options import expand_options
from hero_data.errors import InputError
from hero_data.training.options import TrainingOptions


@expand_options(TrainingOptions, create_flag)
def run_train_command(
    corpus: Annotated[list[str], Argument(help="One or more corpus directories or URLs.")],
    out: Annotated[str, Option(help="The model directory.")],
    recipe: Annotated[str, Option(help="A bundled recipe, such as span, or a YAML file.")] = "hero",
    **options: Any,
) -> None:
    """Train a detector on one or more corpora. The same command resumes an interrupted run."""
    from hero_data.training.train import train_detector

    model = train_detector(corpus, out, recipe, **options)
    for network in model.metadata.networks:
        validation_map = format_metric(network.validation_map)
        print(f"{network.directory_name}: best epoch {network.best_epoch}, validation mAP {validation_map}")
    print(f"Model: {model.directory}")


def run_detect_command(
    model: Model,
    paths: Annotated[
        list[str] | None, Argument(help="Files, directories, globs or URLs. Default, or -: standard input.")
    ] = None,
    format: Format = None,
    fpr: Fpr = 0.05,
    flag: Flag = None,
    threshold: Threshold = None,
    human_label: HumanLabel = None,
    cleaned: Annotated[bool, Option("--cleaned", help="Skip cleaning: the texts are corpus rows.")] = False,
    encoding: Encoding = "utf-8",
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    id_column: Annotated[str | None, Option(help="The name of the id column.")] = None,
    device: Device = None,
    int8: Annotated[
        bool, Option("--int8", help="Run faster on an x86 CPU, with approximate scores.")
    ] = False,
    highlight: Annotated[
        bool, Option("--highlight", help="Print each text with its machine spans marked, instead of JSON.")
    ] = False,
) -> None:
    """Print a prediction for each text, as JSON Lines. If `flagged` is null, `reason` explains why."""
    import orjson

    from hero_data.detection.files import detect_with_texts
    from hero_data.detection.highlighting import highlight_text

    errors: list[InputError] = []
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for text, prediction in detect_with_texts(
        model,
        paths or ["-"],
        format,
        fpr=fpr,
        flag=flag or [],
        threshold=threshold,
        human_label=human_label,
        cleaned=cleaned,
        on_error=errors.append,
        device=device,
        int8=int8,
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        text_column=text_column,
        id_column=id_column,
    ):
        if highlight:
            sys.stdout.buffer.write(f"{highlight_text(text, prediction, color=color)}\n\n".encode())
        else:
            sys.stdout.buffer.write(orjson.dumps(prediction, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.flush()
    if errors:
        raise InputError(
            f"Unreadable files: {len(errors):,}, each with a `reason` in the output. {errors[0]}"
        )


def run_calibrate_command(
    model: Annotated[str, Argument(help="A model directory.")],
    paths: Annotated[list[str], Argument(help="Files, directories, globs or URLs, with human texts only.")],
    format: Format = None,
    encoding: Encoding = "utf-8",
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    device: Device = None,
) -> None:
    """Refit a model's thresholds on your own human texts. They hold for the worst of the paths."""
    from hero_data.detection.recalibration import calibrate_detector

    reader_options = {
        "encoding": encoding,
        "delimiter": delimiter,
        "sheet": sheet,
        "text_column": text_column,
    }
    result = calibrate_detector(model, paths, format, device=device, **reader_options)
    for fpr, thresholds in result.metadata.thresholds.items():
        bins = [f"{value:.3f} from {length} tokens" for length, value in (thresholds or {}).items()]
        print(f"False-positive rate {100 * float(fpr):g}%: {', '.join(bins) or 'too few texts'}")
    print(f"Model: {result.directory}")
