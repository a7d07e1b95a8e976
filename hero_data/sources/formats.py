"""The registry of source formats, and dispatch of files to their readers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.runtime.config_loader import validate_config
from hero_data.runtime.storage import Location
from hero_data.sources.columns import TEXT_COLUMNS
from hero_data.sources.discovery import ListedFile, find_files, list_files
from hero_data.sources.files import File
from hero_data.sources.readers import (
    csv,
    demo,
    demo_repair,
    excel,
    ghostbuster,
    goodnews,
    huggingface,
    json,
    parquet,
    text,
    visualnews,
    wikitext,
)
from hero_data.sources.readers.document import read_document
from hero_data.sources.record import Columns, Records, normalize_column_name

READERS: dict[str, Callable[[File, ReaderConfig, Columns], Records]] = {
    "csv": csv.read_csv,
    "tsv": csv.read_csv,
    "json": json.read_json,
    "jsonl": json.read_jsonl,
    "parquet": parquet.read_parquet,
    "xlsx": excel.read_excel,
    "text": text.read_text,
    "markdown": text.read_markdown,
    "docx": partial(read_document, "docx:parse_docx"),
    "pdf": partial(read_document, "pdf:parse_pdf"),
    "html": partial(read_document, "html:parse_html"),
    "huggingface": huggingface.read_huggingface,
    "goodnews": goodnews.read_goodnews,
    "visualnews": visualnews.read_visualnews,
    "ghostbuster": ghostbuster.read_ghostbuster,
    "wikitext": wikitext.read_wikitext,
    "demo": demo_repair.read_demo,
}
SUFFIXES = {
    "csv": [".csv"],
    "tsv": [".tsv"],
    "json": [".json"],
    "jsonl": [".jsonl", ".ndjson"],
    "parquet": [".parquet"],
    "xlsx": [".xlsx", ".xlsm", ".xls", ".ods"],
    "text": [".txt"],
    "markdown": [".md", ".markdown"],
    "docx": [".docx", ".doc"],  # The reader's error says how to convert a .doc.
    "pdf": [".pdf"],
    "html": [".html", ".htm"],
}
SINGLE_TEXT_FORMATS = ("text", "markdown", "docx", "pdf", "html")
FORMAT_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
FILE_FINDERS: dict[str | None, Callable[[ReaderConfig], list[File]]] = {
    None: lambda config: find_files(config.path, FORMAT_BY_SUFFIX),
    "huggingface": huggingface.find_arrow_files,
    "goodnews": lambda config: find_files(config.path, [".json"]),
    "visualnews": visualnews.find_index_files,
    "ghostbuster": ghostbuster.find_human_files,
    "wikitext": lambda config: find_files(config.path, [".txt", ".tokens", ".raw", ".parquet"]),
    "demo": demo.find_demo_files,
}


def read_records(
    path: Location,
    format: str | None = None,
    *,
    expect: Columns = TEXT_COLUMNS,
    verbatim: bool = False,
    **reader_options: Any,
) -> Records:
    """Stream records with all their columns. A table's header row contains one of the names in `expect`.

    `reader_options` are the keys of `ReaderConfig`, such as `encoding`.
    """
    config = create_config(ReaderConfig, path, format, reader_options)
    files = [replace(file, verbatim=verbatim) for file in find_source_files(config)]
    return (record for file in files for record in read_file(file, config, expect))


def create_config[Config: ReaderConfig](
    model: type[Config], path: Location, format: str | None, options: dict[str, Any]
) -> Config:
    overrides = {key: value for key, value in options.items() if value is not None}
    return validate_config(model, {"path": str(path), "format": format, **overrides})


def find_source_files(config: ReaderConfig) -> list[File]:
    if (format := _get_format(config)) in SUFFIXES:
        # An explicit format applies to every file that a glob matches, regardless of its suffix.
        return find_files(config.path, SUFFIXES[format], glob_any_suffix=True)
    return FILE_FINDERS[format](config)


def list_input_files(config: ReaderConfig, files: list[File]) -> list[File]:
    """Return each of `files`, followed by the other files that its reader opens."""
    entries: list[object] = []
    for file in files:
        entries.append(file)
        if config.format == "visualnews":
            entries += visualnews.iter_article_files(file, config)
        elif config.format == "ghostbuster":
            entries.append(ghostbuster.find_prompt_file(file))
    return [entry for entry in entries if isinstance(entry, File)]


def read_file(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    if config.text_column:
        expected_columns = (normalize_column_name(config.text_column),)
    if not (format := _get_format(config) or FORMAT_BY_SUFFIX.get(file.suffix)):
        hint = "Extract the archive" if file.suffix in (".tar", ".tgz") else "Set `format` (--format)"
        formats = ", ".join(name for name in READERS if name != "demo")
        raise InputError(f"{file}: cannot infer a format from the suffix. {hint}; the formats are {formats}.")
    return READERS[format](file, config, expected_columns)


def reject_ambiguous_layout(config: ReaderConfig, files: list[File]) -> None:
    """Format `text` would read Ghostbuster's machine texts as human, and WikiText as a single article."""
    for format, module in (("ghostbuster", ghostbuster), ("wikitext", wikitext)):
        if config.format is None and module.has_layout(files, config):
            raise InputError(
                f"{config.path}: has the layout of {format}. Set `format: {format}` (--format {format}), "
                "or `format: text` to read each file as one human article."
            )


def _get_format(config: ReaderConfig) -> str | None:
    return "demo" if config.path.startswith(demo.URL_SCHEME) else config.format


def list_source_files(config: ReaderConfig) -> list[ListedFile]:
    """Return the files of `find_source_files`, and also those that it skips."""
    if _get_format(config) not in (None, *SUFFIXES):
        return list(map(ListedFile, find_source_files(config)))
    suffixes = SUFFIXES[config.format] if config.format else FORMAT_BY_SUFFIX
    return list_files(config.path, suffixes, glob_any_suffix=bool(config.format))
