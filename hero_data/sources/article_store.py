"""Prepared articles on disk: JSON Lines files for the buckets, skipped and retired records, and an index."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple, TypedDict

import orjson
from pydantic import TypeAdapter, ValidationError
from upath import UPath

from hero_data.errors import CorruptFileError, HeroError, InputError
from hero_data.labels import SPLITS, Split
from hero_data.runtime import storage
from hero_data.sources.article import MIN_BUCKET_DIGITS, Article, Skipped

log = logging.getLogger(__name__)

FORMAT_VERSION = 2  # Format 1 has buckets of `MIN_BUCKET_DIGITS` only.
DIRECTORY_NAME = "articles"
INDEX_NAME = "index.json"
SKIPPED_STEM = "skipped"
# The articles of earlier builds that are in no bucket. Their splits apply to later versions of them.
RETIRED_STEM = "retired"
_BUCKET_NAME = re.compile(rf"[0-9a-f]{{{MIN_BUCKET_DIGITS},}}\.jsonl")


@dataclass(frozen=True, slots=True)
class StoredArticle(Article):
    split_settings: str = ""  # from `compute_split_settings`; version 0.1 stored none


class _Index(TypedDict):
    settings: str
    stamps: list[str | None]
    contents: list[str]
    records: int
    unused: int
    counts: dict[str, dict[Split, int]]
    sha256: dict[str, str]
    bytes: dict[str, int]
    longest: tuple[int, int]


_parse_article = TypeAdapter(StoredArticle).validate_json
_serialize_row = partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE)


class MaxArticleSize(NamedTuple):
    """The maximum token count and sentence count, which may come from different articles."""

    tokens: int
    sentences: int


@dataclass(frozen=True)
class ArticleStore:
    directory: UPath
    index: dict[str, Any]

    @property
    def max_article_size(self) -> MaxArticleSize:
        return MaxArticleSize(*self.index["longest"])

    @property
    def buckets(self) -> list[str]:
        return sorted(self.index["counts"])

    @property
    def bucket_digits(self) -> int:
        return max(map(len, self.index["counts"]), default=MIN_BUCKET_DIGITS)

    @property
    def record_count(self) -> int:
        """The total of stored articles, unused articles and skipped records."""
        return self.index["records"]

    @property
    def unused_count(self) -> int:
        """The number of usable articles that split counts or `limit` excluded."""
        return self.index["unused"]

    def count_articles(self, splits: Iterable[str] = SPLITS, buckets: Iterable[str] | None = None) -> int:
        counts, selected_splits = self.index["counts"], set(splits)
        buckets = counts if buckets is None else buckets
        return sum(counts.get(bucket, {}).get(split, 0) for bucket in buckets for split in selected_splits)

    def count_bytes(self, buckets: Iterable[str]) -> int:
        return sum(self.index["bytes"][bucket] for bucket in buckets)

    def get_checksum(self, bucket: str) -> str:
        return self.index["sha256"][bucket]

    def read_articles(self, bucket: str) -> list[Article]:
        return list(self._read_rows(bucket, _parse_article)) if bucket in self.index["counts"] else []

    def read_skipped(self) -> Iterator[Skipped]:
        return self._read_rows(SKIPPED_STEM, _parse_skipped)

    def is_complete(self) -> bool:
        """Return whether every file exists and has the size that the index records."""
        sizes = _list_file_sizes(self.directory)
        return all(sizes.get(f"{stem}.jsonl") == size for stem, size in self.index["bytes"].items())

    def _read_rows[T](self, stem: str, parse_line: Callable[[bytes], T]) -> Iterator[T]:
        path, checksum = self.directory / f"{stem}.jsonl", hashlib.sha256()
        message = f"{path}: missing, modified or corrupt. Remove its {INDEX_NAME} and build again."
        try:
            with path.fs.open(path.path, "rb") as file:
                for line in file:
                    checksum.update(line)
                    yield parse_line(line)
        except (FileNotFoundError, ValueError, TypeError) as error:
            raise HeroError(message) from error
        if checksum.hexdigest() != self.index["sha256"][stem]:
            raise HeroError(message)


def find_article_store(corpus_directory: storage.Location) -> ArticleStore | None:
    """Return None if there is no index. Raise `CorruptFileError` for an invalid one."""
    index_path = storage.resolve_location(corpus_directory) / DIRECTORY_NAME / INDEX_NAME
    index_path.fs.invalidate_cache()
    if not index_path.exists():
        return None
    index = storage.read_versioned_json(index_path, FORMAT_VERSION)
    try:
        TypeAdapter(_Index).validate_json(orjson.dumps(index), strict=True)
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise CorruptFileError(
            f"{index_path}: corrupt: `{key}` is missing or invalid. Build again."
        ) from error
    if not index["sha256"].keys() == index["bytes"].keys() == {*index["counts"], SKIPPED_STEM}:
        raise CorruptFileError(
            f"{index_path}: corrupt: `counts`, `sha256` and `bytes` disagree. Build again."
        )
    return ArticleStore(index_path.parent, index)


def open_article_store(corpus_directory: storage.Location) -> ArticleStore:
    """Open the articles that `prepare_articles` wrote, without accessing the source files."""
    if store := find_article_store(corpus_directory):
        return store
    raise InputError(f"{corpus_directory}: contains no prepared articles. Run `hero-data build` first.")


def iter_stored_articles(corpus_directory: UPath) -> Iterator[StoredArticle]:
    """Yield the retired articles, then those of the buckets. An interrupted store has them all too."""
    directory = corpus_directory / DIRECTORY_NAME
    names = _list_file_sizes(directory).keys()
    for name in [*names & {f"{RETIRED_STEM}.jsonl"}, *sorted(filter(_BUCKET_NAME.fullmatch, names))]:
        with directory.fs.open((directory / name).path, "rb") as file:
            for line_number, line in enumerate(file, 1):
                try:
                    yield _parse_article(line)
                except ValidationError:
                    log.warning("%s, line %d: corrupt, so its split is lost.", directory / name, line_number)


def write_article_store(
    corpus_directory: UPath,
    buckets: Iterable[tuple[str, list[StoredArticle]]],
    skipped_records: Iterable[Skipped],
    retired_articles: Iterable[StoredArticle],
    metadata: dict[str, Any],
) -> ArticleStore:
    """Replace the store. The index is removed first and written last, so a partial store cannot be opened.

    The retired articles are written before any bucket is replaced, so an interruption loses no split.
    """
    directory = corpus_directory / DIRECTORY_NAME
    if (directory / INDEX_NAME).exists():
        storage.remove_file(directory / INDEX_NAME)
        storage.sync_directory(directory)
    index = {"format_version": FORMAT_VERSION, **metadata, "counts": {}, "sha256": {}, "bytes": {}}
    _write_rows(directory, RETIRED_STEM, retired_articles)
    for bucket, articles in buckets:
        index["sha256"][bucket], index["bytes"][bucket] = _write_bucket(directory, bucket, articles)
        index["counts"][bucket] = dict(Counter(article.split for article in articles))
    rows = map(_serialize_skipped, skipped_records)
    index["sha256"][SKIPPED_STEM], index["bytes"][SKIPPED_STEM] = _write_rows(directory, SKIPPED_STEM, rows)
    for name in _list_file_sizes(directory):
        is_stale_bucket = _BUCKET_NAME.fullmatch(name) and name.partition(".")[0] not in index["counts"]
        if is_stale_bucket or (name.startswith(".") and name.endswith(storage.TEMPORARY_SUFFIX)):
            storage.remove_file(directory / name)
    storage.write_json(directory / INDEX_NAME, index)
    return ArticleStore(directory, index)


def _write_bucket(directory: UPath, bucket: str, articles: list[StoredArticle]) -> tuple[str, int]:
    """Like `_write_rows`, but leave a file that already has this content."""
    content = b"".join(map(_serialize_row, articles))
    with suppress(FileNotFoundError):
        if directory.fs.cat_file((directory / f"{bucket}.jsonl").path) == content:
            return hashlib.sha256(content).hexdigest(), len(content)
    return _write_rows(directory, bucket, articles)


def _write_rows(directory: UPath, stem: str, rows: Iterable[Article | dict[str, str]]) -> tuple[str, int]:
    """Return the file's checksum and size."""
    checksum = hashlib.sha256()
    with storage.write_atomically(directory / f"{stem}.jsonl") as file:
        for line in map(_serialize_row, rows):
            checksum.update(line)
            file.write(line)
        return checksum.hexdigest(), file.tell()


def _list_file_sizes(directory: UPath) -> dict[str, int]:
    directory.fs.invalidate_cache()
    listing = directory.fs.ls(directory.path, detail=True) if directory.exists() else []
    return {entry["name"].rpartition("/")[2]: entry["size"] for entry in listing}


def _serialize_skipped(skipped: Skipped) -> dict[str, str]:
    """Format 1 stores `location` under the key `place`."""
    return {"place" if key == "location" else key: value for key, value in asdict(skipped).items()}


def _parse_skipped(line: bytes) -> Skipped:
    row = dict(orjson.loads(line))
    return Skipped(**{"location" if key == "place" else key: value for key, value in row.items()})
