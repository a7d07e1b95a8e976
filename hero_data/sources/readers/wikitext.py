"""WikiText, detokenised and grouped into articles."""

import re
from collections.abc import Iterator
from itertools import chain

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.files import File
from hero_data.sources.readers.parquet import read_parquet
from hero_data.sources.record import Columns, Record, Records, Unreadable

_TITLE = re.compile(r"= ([^=].*) =")
_SECTION = re.compile(r"= = .* = =")
_DETOKENIZATION_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r" @([-,.])@ ", r"\1"),
        (r" ('(?:s|t|re|ve|ll|d|m)|n't)\b", r"\1"),
        (r"\b([OLDld]) '(?=[A-Za-z]{2})", r"\1'"),
        (r'" (.*?) "', r'"\1"'),
        (r"(?<![^ (\"])' ([^']*?) '(?!\w)", r"'\1'"),
        (r"(?<=s) '(?!\w)", "'"),
        (r"(?<=\d) : (?=\d\d\b)", ":"),
        (r"(?<=\d) – (?=\d)", "–"),
        (r" ([.,;:!?%)\]])", r"\1"),
        (r"([(\[$£€#]) ", r"\1"),
        (r"(?<=\w) / (?=\w)", "/"),
        (r"(?<=\d) ° (?=[CF]\b)", " °"),
    ]
]


def has_layout(files: list[File], config: ReaderConfig) -> bool:
    prefix = next(files[0].iter_text(config.encoding, 300), "") if files[0].suffix == ".txt" else ""
    return bool(re.match(r"\s* = [^=\n]+ = ?\n", prefix))


def detokenize_line(line: str) -> str:
    for pattern, replacement in _DETOKENIZATION_RULES:
        line = pattern.sub(replacement, line)
    return line


def read_wikitext(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    if file.suffix == ".parquet":
        rows = read_parquet(file, config, expected_columns)
        lines: Iterator[str] = (row.fields.get("text") or "" for row in rows if isinstance(row, Record))
    else:
        lines = file.iter_text(config.encoding)
    record_number = 0
    for record_number, (line_number, title, paragraphs) in enumerate(_split_articles(lines), 1):
        position = file.locate_record("line", line_number, record_number)
        text = "\n\n".join(map(detokenize_line, paragraphs))
        if title is None:
            yield Unreadable(*position, "malformed", "text under no ` = Title = ` line", text)
        else:
            yield Record(*position, {"title": detokenize_line(title), "text": text})
    if not record_number:
        raise InputError(f"{file}: empty.")


def _split_articles(lines: Iterator[str]) -> Iterator[tuple[int, str | None, list[str]]]:
    """Yield each article's first line number, title and paragraphs."""
    start, title, paragraphs = 1, None, list[str]()
    previous_line = line = ""
    for line_number, next_line in enumerate(chain(map(str.strip, lines), [""])):
        # Fragments of equations also match `_TITLE`, but are not surrounded by blank lines.
        if not previous_line and not next_line and (heading := _TITLE.fullmatch(line)):
            if title or paragraphs:
                yield start, title, paragraphs
            start, title, paragraphs = line_number, heading[1], []
        elif line and not _SECTION.fullmatch(line):
            paragraphs.append(line)
        previous_line, line = line, next_line
    if title or paragraphs:
        yield start, title, paragraphs
