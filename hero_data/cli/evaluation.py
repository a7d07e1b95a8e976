"""The commands that evaluate detectors."""

from typing import Annotated, Any

from typer import Argument, Option

from hero_data.cli.options import (
    Corpus,
    Delimiter,
    Device,
    Encoding,
    Format,
    HumanLabel,
    Model,
    Sheet,
    TextColumn,
    create_flag,
    format_metric,
)
from hero_data.cli.output import format_report_location, print_table
from hero_data.detector.options import expand_options
from hero_data.evaluation.options import EvaluationOptions, ExperimentOptions

HERO_COLUMNS = {
    "map": "mAP",
    "chance_map": "Chance",
    "pd_at_5fpr": "PD@5%",
    "f1": "F1",
    "tpr_at_5fpr": "TPR@5%",
    "tpr_at_1fpr": "TPR@1%",
    "auroc": "AUROC",
}
SPAN_COLUMNS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
FIXED_COLUMNS = {"fixed_tpr": "Fixed TPR", "fixed_fpr": "Fixed FPR"}
RAID_COLUMNS = {"tpr": "TPR", "fpr": "FPR"} | FIXED_COLUMNS
RAID_EXPERIMENT_COLUMNS = {"tpr_with_attacks": "Attacked", "tpr": "Clean TPR"} | FIXED_COLUMNS


@expand_options(EvaluationOptions, create_flag)
def run_evaluate_command(
    model: Annotated[str, Argument(help="A model directory, a pretrained classifier, or a file of scores.")],
    corpus: Corpus,
    out: Annotated[str, Option(help="The directory for metrics.json, report.html and scores.parquet.")],
    **options: Any,
) -> None:
    """Evaluate a detector on a corpus, with bootstrap intervals and the paper's breakdowns."""
    from hero_data.evaluation.evaluate import evaluate_detector

    results = evaluate_detector(model, corpus, out, **options)
    if results["metric"] == "raid":
        raid = results["raid"]
        total = {"all": raid["with_attacks"]} if raid["with_attacks"] else {}
        _print_metrics("Attack", raid["by_attack"] | total, RAID_COLUMNS)
    else:
        subsets = {name: results[name] for name in ("seen", "unseen") if results[name]["rows"]}
        _print_metrics("Generators", {"all": results} | subsets, HERO_COLUMNS)
    if spans := results["spans"]:
        print()
        _print_metrics("Spans", {"all rows": spans} | spans["by_class"], SPAN_COLUMNS)
    if rates := results["false_positives"]:
        print()
        _print_metrics("Human texts", rates["by_source"], {"fpr": "Flagged by detect"})
    print(f"Report: {format_report_location(out)}")


@expand_options(ExperimentOptions, create_flag)
def run_experiment_command(
    experiment: Annotated[str, Argument(help="A bundled name, such as ablation or leidos, or a YAML file.")],
    corpus: Corpus,
    out: Annotated[str, Option(help="The directory for the runs and the report.")],
    test_corpus: Annotated[str | None, Option(help="Test on this corpus's test split instead.")] = None,
    **options: Any,
) -> None:
    """Train and evaluate a grid of recipes and seeds, into one report. The same command resumes it."""
    from hero_data.evaluation.experiment import run_experiment

    results = run_experiment(experiment, corpus, out, test_corpus=test_corpus, **options)
    columns = RAID_EXPERIMENT_COLUMNS if results["view"] == "raid" else HERO_COLUMNS
    _print_metrics("Recipe", results["recipes"], columns)
    print(f"Report: {format_report_location(out)}")


def run_submission_command(
    model: Model,
    path: Annotated[str, Argument(help="RAID's test file, with the columns id and generation.")],
    out: Annotated[str, Option(help="The output file, such as predictions.json.")],
    human_label: HumanLabel = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    device: Device = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing output file.")] = False,
) -> None:
    """Write the scores for RAID's leaderboard. The same command resumes. Nothing is uploaded."""
    from hero_data.detection.submission import write_submission

    row_count = write_submission(
        model,
        path,
        out,
        human_label=human_label,
        device=device,
        overwrite=overwrite,
        format=format,
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        text_column=text_column,
    )
    print(f"{out}: {row_count:,} scores")


def _print_metrics(title: str, groups: dict[str, dict[str, Any]], columns: dict[str, str]) -> None:
    rows = [[name, *(format_metric(values[key]) for key in columns)] for name, values in groups.items()]
    print_table([title, *columns.values()], rows)
