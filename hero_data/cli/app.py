"""The `hero-data` command. Each subcommand imports the library when it runs, so that `--help` is fast."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from hero_data.cli import corpus, detector, evaluation, export, importing, preview, service, sources
from hero_data.errors import HeroError, get_storage_error_types
from hero_data.runtime.process import exit_interrupted, tune_garbage_collector

app = typer.Typer(
    help="Build labelled corpora of machine-influenced text, and train detectors on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("build")(corpus.run_build_command)
app.command("plan")(corpus.run_plan_command)
app.command("preview")(preview.run_preview_command)
app.command("read")(sources.run_read_command)
app.command("verify")(corpus.run_verify_command)
app.command("report")(corpus.run_report_command)
app.command("export")(export.run_export_command)
app.command("import")(importing.run_import_command)
app.command("train")(detector.run_train_command)
app.command("evaluate")(evaluation.run_evaluate_command)
app.command("experiment")(evaluation.run_experiment_command)
app.command("submission")(evaluation.run_submission_command)
app.command("detect")(detector.run_detect_command)
app.command("serve-detector")(service.run_serve_detector_command)
app.command("calibrate")(detector.run_calibrate_command)
app.command("serve")(corpus.run_serve_command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"hero-data {version('hero-data')}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    tune_garbage_collector()
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("hero_data")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    signal.signal(signal.SIGINT, exit_interrupted)
    signal.signal(signal.SIGTERM, exit_interrupted)
    try:
        app(prog_name="hero-data")
    except HeroError as error:
        _fail_with_error(error)
    except get_storage_error_types() as error:
        _fail_with_error(HeroError(f"I/O failed: {error}"))


def _fail_with_error(error: HeroError) -> None:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
