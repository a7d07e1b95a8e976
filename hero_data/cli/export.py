"""The `export` command."""

from typing import Annotated

from typer import Option

from hero_data.cli.options import Corpus


def run_export_command(
    corpus: Corpus,
    out: Annotated[
        str, Option(metavar="URL", help="A directory, an fsspec URL, or hf://datasets/OWNER/NAME.")
    ],
    public: Annotated[bool, Option("--public", help="Create the Hub repository as public.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the export of another corpus.")] = False,
) -> None:
    """Copy a corpus's publishable files: shards, card, corpus.json and report."""
    from hero_data.pipeline.export import export_corpus

    copy = export_corpus(corpus, out, public=public, overwrite=overwrite)
    row_count = sum(sum(counts.values()) for counts in copy.metadata["counts"]["rows"].values())
    print(f"{copy.directory}: exported {row_count:,} rows.")
