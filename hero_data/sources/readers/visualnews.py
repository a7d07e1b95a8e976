"""VisualNews, in its published layout: the index `data.json`, and one text file per article."""

import posixpath
import re
from collections.abc import Iterator

from hero_data.manifest.source import ReaderConfig
from hero_data.runtime.storage import resolve_location
from hero_data.sources.discovery import find_files
from hero_data.sources.files import File
from hero_data.sources.readers.json import read_json
from hero_data.sources.record import Columns, Record, Records, Unreadable

_MISSING_BREAK = re.compile(r"(?:(?<=[a-z]{2}[.!?])|(?<=[a-z]{2}[.!?][\"”]))(?=[A-Z][a-z]*[ ,'’]|“)")


def find_index_files(config: ReaderConfig) -> list[File]:
    path = resolve_location(config.path)
    return find_files(str(path / "data.json") if path.is_dir() else config.path, [".json"])


def iter_article_files(index_file: File, config: ReaderConfig) -> Iterator[File | Unreadable]:
    """Yield each article's file once. The index has an entry per image, so it repeats most articles."""
    seen_names = set()
    for entry in read_json(index_file, config, ("article_path",)):
        if isinstance(entry, Unreadable):
            yield entry
        elif not isinstance(name := entry.fields.get("article_path"), str):
            yield Unreadable(entry.file, entry.location, entry.default_id, "malformed", "no `article_path`")
        elif (name := posixpath.normpath(name)) not in seen_names:
            seen_names.add(name)
            if name.startswith(("/", "../")):
                detail = "a path outside the data set"
                yield Unreadable(entry.file, entry.location, entry.default_id, "malformed", detail)
            elif index_file.fs.isfile(path := posixpath.join(posixpath.dirname(index_file.path), name)):
                yield File(index_file.fs, path, name, path)
            else:
                yield Unreadable(entry.file, entry.location, name, "missing", f"no file {name}")


def read_visualnews(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    for article in iter_article_files(file, config):
        if isinstance(article, Unreadable):
            yield article
        else:
            text = _MISSING_BREAK.sub("\n\n", article.read_text(config.encoding))
            yield Record(file.name, article.name, article.name.removesuffix(".txt"), {"text": text})
