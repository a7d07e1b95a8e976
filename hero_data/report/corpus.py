"""The report of a corpus. Counts cover every row, and distributions cover a sample."""

from collections import Counter
from dataclasses import asdict
from itertools import islice
from statistics import median

import pyarrow.dataset as ds

from hero_data.corpus.queries import IS_UNATTACKED, build_membership_filter, sample_source_ids
from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.corpus.token_uses import TOKEN_USES, sum_token_uses
from hero_data.report.audit import Audit, run_audit
from hero_data.report.charts import render_box_plot, render_scatter_plot
from hero_data.report.comparison import iter_row_diffs
from hero_data.report.probes import RowValues
from hero_data.report.rendering import render_template
from hero_data.runtime.documents import AUDIT_FILE, REPORT_FILE, select_document_name, sign_document
from hero_data.runtime.storage import Location, compute_digest, write_json, write_text
from hero_data.text.tokens import count_tokens

MIN_CHART_ARTICLES = 5
MAX_SAMPLE_ARTICLES, MAX_SAMPLE_ROWS = 600, 4000
MAX_DIFFS, MAX_EXAMPLES_PER_REASON = 140, 3


def report_corpus(location: Location) -> Audit:
    """Write `report.html` and `audit.json` into the corpus at `location`."""
    corpus = open_corpus(location)
    rows = _read_sample(corpus)
    sampled_labels = {row["label"] for row in rows}
    audit = run_audit(
        rows, [label for label, info in corpus.labels.items() if info.is_mixed and label in sampled_labels]
    )
    values = {column: _group_by_label(corpus, rows, column) for column in ("token_count", "bleu", "fidelity")}
    sentence_counts = [(row["sentences_asked"], row["sentences_written"]) for row in rows]
    sentence_counts = [counts for counts in sentence_counts if None not in counts]
    article_count = len({row["source_id"] for row in rows})
    has_charts = article_count >= MIN_CHART_ARTICLES
    html = render_template(
        "corpus.html.jinja",
        corpus=corpus,
        metadata=corpus.metadata,
        label_counts=corpus.count_labels(),
        article_count=article_count,
        audit=audit,
        medians={name: {label: median(group[label]) for label in group} for name, group in values.items()},
        bleu_bin_counts=Counter((row["label"], row["bleu_bin"]) for row in rows),
        sentence_medians=[median(counts) for counts in zip(*sentence_counts, strict=True)],
        length_chart=has_charts and render_box_plot(values["token_count"], "tokens in text"),
        bleu_chart=has_charts and values["bleu"] and render_box_plot(values["bleu"], "round-trip BLEU"),
        sentence_chart=has_charts
        and sentence_counts
        and render_scatter_plot(sentence_counts, "requested", "generated"),
        token_uses=TOKEN_USES,
        has_token_uses=bool(sum_token_uses(corpus.metadata)),
        reject_examples=_sample_rejects(corpus),
        diffs=list(islice(iter_row_diffs(rows, corpus.labels), MAX_DIFFS)),
    )
    summary = {"fingerprint": corpus.fingerprint, **asdict(audit), "warnings": audit.warnings}
    write_json(corpus.directory / select_document_name(corpus.directory, AUDIT_FILE), summary)
    write_text(corpus.directory / select_document_name(corpus.directory, REPORT_FILE), sign_document(html))
    return audit


def _read_sample(corpus: Corpus) -> list[RowValues]:
    """Return the unattacked rows of the articles with the lowest hashes, grouped by article."""
    source_ids = sample_source_ids(corpus, None, IS_UNATTACKED, MAX_SAMPLE_ROWS)[:MAX_SAMPLE_ARTICLES]
    where = IS_UNATTACKED & build_membership_filter("source_id", source_ids)
    table = corpus.rows().head(
        2 * MAX_SAMPLE_ROWS, filter=where, batch_size=2048, batch_readahead=1, fragment_readahead=1
    )
    rows = sorted(table.to_pylist(), key=lambda row: compute_digest(row["source_id"]))
    return [row | {"token_count": count_tokens(row["text"])} for row in rows]


def _group_by_label(corpus: Corpus, rows: list[RowValues], column: str) -> dict[str, list[float]]:
    """Return the non-null values of `column` for each label that has any."""
    return {
        label: values
        for label, _, _ in corpus.count_labels()
        if (values := [row[column] for row in rows if row["label"] == label and row[column] is not None])
    }


def _sample_rejects(corpus: Corpus) -> list[tuple[str, int, list[RowValues]]]:
    """Return (reason, count, examples) for each reject reason, by descending count."""
    counts = sum(map(Counter, corpus.metadata["counts"]["rejects"].values()), Counter[str]())
    rejects = corpus.rejects()
    return [
        (
            reason,
            count,
            rejects.head(MAX_EXAMPLES_PER_REASON, filter=ds.field("reason") == reason).to_pylist(),
        )
        for reason, count in counts.most_common()
    ]
