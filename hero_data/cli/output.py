"""Tables and summaries on standard output."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hero_data.corpus.reader import Corpus


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from tabulate import tabulate

    print(tabulate(rows, header, intfmt=",", floatfmt=".3f"))


def format_report_location(out: str) -> str:
    """The report has another name if `report.html` in `out` is the user's."""
    from hero_data.runtime.documents import REPORT_FILE, select_document_name
    from hero_data.runtime.storage import resolve_location

    return f"{out.rstrip('/')}/{select_document_name(resolve_location(out), REPORT_FILE)}"


def print_corpus_summary(corpus: Corpus, out: str, warnings: Sequence[str] = ()) -> None:
    """Print source filtering, rows and rejects by label, and the next command for the corpus at `out`."""
    from hero_data.runtime.documents import REPORT_FILE, list_generated_documents

    record_counts, filter_counts = corpus.metadata["ledger"], corpus.filtered_record_counts
    if (article_count := record_counts.get("articles")) is not None:
        print(f"Articles: {article_count:,} selected, of {article_count + record_counts['unused']:,} usable.")
    if filter_counts:
        print(f"Source records filtered out: {filter_counts.total():,} ({_format_counts(filter_counts)}).")
    print()
    rows = [(*row, _format_counts(corpus.count_reject_reasons(row[0]))) for row in corpus.count_labels()]
    print_table(("label", "rows", "rejects", "reasons"), rows)
    print()
    if line := _format_token_uses(corpus):
        print(line, end="\n\n")
    if note := corpus.metadata["note"]:
        print(note.strip())
    for warning in warnings:
        print(f"Warning: {warning}")
    reports = list_generated_documents(corpus.directory, REPORT_FILE)
    print(f"Corpus: {corpus.directory}{f', described in its {reports[0]}' if reports else ''}")
    print(f"Next: {_format_next_command(corpus, out)}")


def _format_token_uses(corpus: Corpus) -> str:
    from hero_data.corpus.token_uses import LOST_USES, sum_token_uses

    counts = sum_token_uses(corpus.metadata)
    if not (total := counts.total()):
        return ""
    lost_counts = Counter({use: counts[use] for use in LOST_USES if counts[use]})
    causes = ", ".join(f"{use} {count / total:.1%}" for use, count in lost_counts.most_common())
    return (
        f"Output tokens: {total:,}, with {counts['rows'] / total:.1%} in rows and "
        f"{counts['intermediate'] / total:.1%} in the intermediate texts of rows.\n"
        f"Lost: {lost_counts.total() / total:.1%}{f' ({causes})' if causes else ''}."
    )


def _format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{reason} {count:,}" for reason, count in counts.most_common())


def _format_next_command(corpus: Corpus, out: str) -> str:
    location, name = shlex.quote(out), corpus.directory.name or corpus.metadata["name"]
    if {"train", "validation"} <= set(corpus.splits):
        # The Makefile sets this to its own target, since it does not put `hero-data` on the PATH.
        if (template := os.environ.get("HERO_TRAIN_COMMAND")) and "test" in corpus.splits:
            return template.format(corpus=location)
        return f"hero-data train {location} --out {shlex.quote(f'models/{name}')}"
    if "test" in corpus.splits:
        return f"hero-data evaluate MODEL {location} --out {shlex.quote(f'evaluations/{name}')}"
    return f"hero-data verify {location}"
