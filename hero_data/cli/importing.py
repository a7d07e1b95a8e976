"""The `import` command."""

from typing import Annotated

from typer import Argument, Context, Option

from hero_data.cli.options import Delimiter, Encoding, Sheet, TextColumn
from hero_data.cli.output import print_corpus_summary
from hero_data.errors import InputError
from hero_data.labels import SPLITS


def run_import_command(
    context: Context,
    path: Annotated[str, Argument(help="Records with a text and a label: a file, directory, glob or URL.")],
    out: Annotated[str, Option(help="The output directory or URL.")],
    format: Annotated[
        str | None, Option(help="raid, coling, or a file format. Default: inferred from columns and suffix.")
    ] = None,
    splits: Annotated[
        str | None, Option(help="Train, validation and test fractions. Default: 0.8,0.1,0.1, or the paper's.")
    ] = None,
    hold_out: Annotated[list[str] | None, Option(help="Restrict a generator or source to `test`.")] = None,
    labels: Annotated[list[str] | None, Option("--label", help="Map a label, as in 1=generated.")] = None,
    classes: Annotated[
        list[str] | None,
        Option(
            "--class", help="Declare a class by its kind, as in simplified=edited or ending=generated:suffix."
        ),
    ] = None,
    match_lengths: Annotated[bool, Option(help="Truncate an article's texts to a common length.")] = True,
    attacks: Annotated[
        list[str] | None, Option("--attack", help="An attack to apply to copies of the test rows, or all.")
    ] = None,
    per_generator: Annotated[
        int | None, Option(min=0, help="Rows to sample per generator; 0 is all. Default for coling: 10,000.")
    ] = None,
    seed: Annotated[int, Option(help="The random seed for splits, sampling and attacks.")] = 0,
    text_column: TextColumn = None,
    encoding: Encoding = "utf-8",
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a corpus of another origin.")] = False,
) -> None:
    """Convert a labelled data set to a corpus."""
    from hero_data.pipeline.importing.import_corpus import import_corpus

    try:
        fractions = dict(zip(SPLITS, map(float, splits.split(",")), strict=True)) if splits else {}
    except ValueError as error:
        raise InputError(f"--splits {splits}: expected three fractions, as in 0.8,0.1,0.1.") from error
    options = {name: value for name, value in context.params.items() if value is not None}
    options |= {
        "splits": fractions,
        "labels": _parse_pairs(labels, "--label", "FILE_LABEL=CLASS", "1=generated"),
        "classes": _parse_pairs(classes, "--class", "NAME=KIND", "simplified=edited"),
    }
    print_corpus_summary(import_corpus(**options), out)


def _parse_pairs(pairs: list[str] | None, option: str, syntax: str, example: str) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or []):
        raise InputError(f"{option}: expected {syntax}, as in {option} {example}.")
    return dict(pair.rsplit("=", 1) for pair in pairs or [])
