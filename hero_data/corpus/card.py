"""The Hugging Face dataset card, whose front matter lists the shards for `datasets`."""

import re

import yaml

from hero_data.corpus.reader import Corpus

_MARKUP_PATTERN = r"[\\`*{}\[\]<>&#|~$!@]|:(?=//)|(?<![^\W_])_|_(?![^\W_])"
_COLUMN_TABLE = """\
| Column | Meaning |
|---|---|
| `text` | The detector's input: {text}; then modified by `attack`, if that is set |
| `label`, `generator` | The class, and the generator that produced it (null for human rows) |
| `id`, `source_id`, `original_id` | Ids of the row, of its article, and of the article in its source |
| `source`, `split`, `title` | Of the article; `title_inferred` marks a first sentence used as the title |
| `raw_text`, `pivot_text` | The unmodified article or response; a round trip's text in the pivot language |
| `bleu`, `bleu_bin`, `fidelity` | A round trip's BLEU and its bin; the fraction of content words retained |
| `sentences_asked`, `sentences_written` | The requested and actual sentence counts of a generated row |
| `extent`, `decoding`, `attack` | The paraphrased fraction; the decoding setting; the attack |
| `spans` | A list of `start`, `end` and `label` that covers `text`, in Unicode code points |
| `prompt_id`, `edit_ratio` | The prompt alternative; the word-level edit distance to the input, from 0 to 1 |
| `metadata` | The source's `keep_columns`, as a list of `key` and `value` |"""


def escape_markdown(text: object) -> str:
    """Return `text` on one line, with Markdown and HTML syntax escaped."""
    return re.sub(_MARKUP_PATTERN, lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def format_label_counts(corpus: Corpus) -> str:
    lines = ["| Label | Kind | Input | Scope | Rows | Rejects |", "|---|---|---|---|---:|---:|"]
    for label, row_count, reject_count in corpus.count_labels():
        info = corpus.labels.get(label)
        cells = [label, info.kind, info.parent or "", info.scope] if info else [label, "", "", ""]
        lines.append(f"| {' | '.join(map(escape_markdown, cells))} | {row_count:,} | {reject_count:,} |")
    if filtered_count := corpus.filtered_record_counts.total():
        lines.append(f"\nSource filtering rejected {filtered_count:,} records, which produced no article.")
    return "\n".join(lines)


def render_dataset_card(corpus: Corpus) -> str:
    metadata = corpus.metadata
    files = [{"split": name, "path": f"data/{name}/{corpus.fingerprint}-*.parquet"} for name in corpus.splits]
    has_mixed_class = any(info.is_mixed for info in corpus.labels.values())
    front_matter = {
        "pretty_name": metadata["name"],
        "language": ["en"],
        "task_categories": ["text-classification", *(["token-classification"] if has_mixed_class else [])],
        "tags": ["machine-generated-text-detection", "synthetic"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    sections = [
        f"---\n{yaml.safe_dump(front_matter, sort_keys=False)}---",
        f"# {escape_markdown(metadata['name'])}",
        f"> {escape_markdown(metadata['note'])}" if metadata.get("note") else "",
        "Human and machine-influenced text, after the method of HERO (Wang et al., *Real, Fake, or "
        "Manipulated? Detecting Machine-Influenced Text*), assembled by hero-data. All rows of one article "
        "are in one split. The texts remain under the terms of their sources and generators.",
        format_label_counts(corpus),
        "`rejects/` contains each reject with its reason. `corpus.json` records the settings, prompts and "
        "checksums that `hero-data verify` checks.",
        *_format_provenance(corpus),
        "## Columns",
        _COLUMN_TABLE.format(
            text="verbatim" if corpus.is_verbatim else "cleaned, without the first sentence"
        ),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _format_provenance(corpus: Corpus) -> list[str]:
    if "manifest" not in corpus.metadata:
        return []
    sources = [
        "- " + escape_markdown(": ".join(filter(None, [source["name"], source.get("credit")])))
        for source in corpus.metadata["manifest"]["sources"]
    ]
    generators = [
        "| Generator | Model | Quantization | Engine | Effective sampling |",
        "|---|---|---|---|---|",
    ]
    quantizations = {
        settings["name"]: "FP8 weights and KV cache" if settings.get("fp8") else settings.get("quantization")
        for settings in corpus.metadata["manifest"]["generators"]
    }
    for name, generator in corpus.metadata["generators"].items():
        for origin in generator["origins"]:
            sampling = ", ".join(f"{key} {value}" for key, value in (origin["sampling"] or {}).items())
            model = origin.get("model") or generator["model"]
            cells = [name, model, quantizations.get(name) or "", origin["engine"], sampling or "unknown"]
            generators.append(f"| {' | '.join(map(escape_markdown, cells))} |")
    return ["## Sources", "\n".join(sources), "## Generators", "\n".join(generators)]
