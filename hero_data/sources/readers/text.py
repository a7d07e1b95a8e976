"""Text and Markdown, with one record per file."""

import re
from itertools import chain

import yaml
from markdown_it import MarkdownIt

from hero_data.manifest.source import ReaderConfig
from hero_data.sources.columns import normalize_keys
from hero_data.sources.files import File
from hero_data.sources.markup import split_paragraphs, strip_html
from hero_data.sources.readers.csv import read_csv
from hero_data.sources.readers.header import find_header
from hero_data.sources.record import MAX_TEXT_CHARACTERS, Columns, Record, Records, Unreadable

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w -]*:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r"<h([12])>(.*?)</h\1>", re.DOTALL)
# Prose with indented paragraphs is more common than indented code.
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")


def read_text(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    """Spreadsheets save a tab-separated table as `.txt`, which must not become one article."""
    lines = file.iter_text(config.encoding)
    first_line = next(lines, "")
    cells = [cell.strip('"\r\n') for cell in first_line.split("\t") if cell.strip()]
    if config.format is None and len(cells) > 1 and find_header([cells], expected_columns) is not None:
        yield from read_csv(file, config, expected_columns)
    else:
        yield Record(*file.locate_file(), {"text": file.join_text(chain([first_line], lines))})


def read_markdown(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    yield _parse_markdown(file.locate_file(), file.read_text(config.encoding))


def _parse_markdown(position: tuple[str, str, str], text: str) -> Record | Unreadable:
    fields = {}
    if match := _FRONT_MATTER.match(text):
        try:
            # BaseLoader parses every value as a string, which preserves an id such as 007.
            front_matter = yaml.load(match[1], yaml.BaseLoader)
        except yaml.YAMLError:
            # The parser's message may quote the front matter.
            detail = "the front matter is not valid YAML; quote any value that contains a colon"
            return Unreadable(*position, "malformed", detail, text[match.end() :][:MAX_TEXT_CHARACTERS])
        if isinstance(front_matter, dict):
            fields, text = normalize_keys(front_matter), text[match.end() :]
    if len(text) > MAX_TEXT_CHARACTERS:
        # The text will be rejected as too large, so skip the rendering.
        return Record(*position, fields | {"text": text})
    html = _MARKDOWN.render(text)
    if heading := _HEADING.match(html):
        fields.setdefault("title", strip_html(heading[2]))
        html = html[heading.end() :]
    return Record(*position, fields | {"text": "\n\n".join(split_paragraphs(strip_html(html)))})
