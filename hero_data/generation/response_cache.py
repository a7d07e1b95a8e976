"""The response cache: `answers/<generator key>/<bucket>/<writer>.jsonl`, with one writer per file.

The bucket `abcd` is the directory `ab/c/d`. Builds of other sizes use longer or shorter buckets, so a reader
also includes the directories above and below its own.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path

import orjson
from pydantic import TypeAdapter, ValidationError
from upath import UPath

from hero_data.engine.client import REQUEST_REFUSED, SERVER_FAILURE
from hero_data.engine.redaction import mask_private_data
from hero_data.errors import CorruptFileError
from hero_data.manifest.generator import Generator
from hero_data.runtime import storage
from hero_data.runtime.config_loader import format_validation_error
from hero_data.sources.article import MIN_BUCKET_DIGITS, get_bucket

FORMAT_VERSION = 2
# The keys of an fsspec listing that change with a file, on local disks and the usual object stores.
_VERSION_KEYS = "size", "mtime", "created", "ETag", "etag"
_OUTAGE_MESSAGE = re.compile(
    r"(?i)upstream|unavailable|not available|overload|timed? ?out|gateway|try again|temporar|connection"
)

type CacheListing = dict[str, str]  # path -> a value that changes with the file, in chronological order


@dataclass(frozen=True, slots=True)
class Response:
    """The fields are keys of the stored records. Those with a default are absent from format 1."""

    key: str
    source_id: str
    task: str
    attempt: int
    text: str
    finish: str  # stop, length or repetition; or a reject reason, with the detail in `text`
    input_tokens: int
    output_tokens: int
    budget: int  # the intended token limit
    max_tokens: int  # `budget` and `reasoning_allowance`, reduced to fit the context
    context: int | None  # the manifest's value, like `timeout`
    timeout: float | None
    engine: str
    commit: str | None
    sampling: dict[str, int | float] | None
    run_started: float
    arrived: float
    model: str | None = None  # as an external server reports it
    reasoning_allowance: int = 0
    reasoning_tokens: int = 0  # the part of `output_tokens` that is not in `text`
    format_version: int = 1

    @property
    def is_final(self) -> bool:
        """Whether the response is independent of the budget, the context and the timeout."""
        return self.finish in ("stop", "repetition") and not self.is_recoverable

    @property
    def is_recoverable(self) -> bool:
        """Whether format 1 stored this after an outage, or after reasoning had consumed its budget."""
        if self.format_version > 1:
            return False
        if self.finish == REQUEST_REFUSED:
            return bool(_OUTAGE_MESSAGE.search(self.text))
        return (not self.output_tokens or self.finish == "length") and not self.text.strip()


_RESPONSE_ADAPTER = TypeAdapter(Response)


class ResponseCache:
    def __init__(self, corpus_directory: UPath, generator: Generator) -> None:
        self._format_file, self._stored_version = corpus_directory / "answers" / "format.json", None
        if self._format_file.exists():
            header = storage.read_versioned_json(self._format_file, FORMAT_VERSION)
            self._stored_version = header["format_version"]
        key = storage.compute_digest(*generator.identity)
        slug = re.sub(r"[^A-Za-z0-9]+", "-", generator.model.rpartition("/")[2])[:60]
        self.directory = corpus_directory / "answers" / f"{slug}-{key[:16]}"

    def list_buckets(self, buckets: list[str]) -> dict[str, CacheListing]:
        """Return the files that may have responses of each of `buckets`, which have one length."""
        listings: dict[str, CacheListing] = {bucket: {} for bucket in buckets}
        listings_by_prefix = defaultdict[str, list[CacheListing]](list)
        for bucket, listing in listings.items():
            for length in range(MIN_BUCKET_DIGITS, len(bucket) + 1):
                listings_by_prefix[bucket[:length]].append(listing)
        root = self.directory / get_bucket(buckets[0]) if len(buckets) == 1 else self.directory
        for path, version in self._list_files(root).items():
            prefix = "".join(path.rpartition(self.directory.name)[2].split("/")[:-1])
            for listing in listings_by_prefix[prefix[: len(buckets[0])]]:
                listing[path] = version
        return listings

    def load_bucket(self, bucket: str) -> dict[str, Response]:
        return self.load_files(self.list_buckets([bucket])[bucket])

    def load_files(self, paths: Iterable[str]) -> dict[str, Response]:
        """Return, by key, the first final response in `paths`, or else the last one."""
        responses: dict[str, Response] = {}
        for path, content in self._read_files(list(paths)).items():
            for response in _parse_responses(path, content):
                if response.key not in responses or not responses[response.key].is_final:
                    responses[response.key] = response
        return responses

    def sample_runs(self) -> list[Response]:
        """Return the responses in one file of each earlier run, in chronological order."""
        # A file name starts with the writer's name, which has one hyphen.
        paths = {tuple(Path(path).stem.split("-")[:2]): path for path in self._list_files(self.directory)}
        responses: list[Response] = []
        for path in paths.values():
            with suppress(FileNotFoundError):  # Another task of a cluster has just compacted it.
                responses += _parse_responses(path, self.directory.fs.cat_file(path))
        return responses

    def compact_bucket(self, bucket: str) -> None:
        """On object storage, replace the objects of `bucket` with one.

        It sorts after them, and they are removed in reverse order. An interruption thus leaves the first
        of them followed by all their responses, from which `load_files` selects the same ones.
        """
        if storage.is_local(self.directory):
            return
        directory, listing = (
            (self.directory / get_subdirectory(bucket)).path,
            self.list_buckets([bucket])[bucket],
        )
        # The merged responses must not move past a file of a longer or shorter bucket.
        paths = list(takewhile(lambda path: path.rpartition("/")[0] == directory, reversed(listing)))[::-1]
        if len(paths) < 2:
            return
        lines = dict.fromkeys(chain.from_iterable(map(_split_lines, self._read_files(paths).values())))
        self.directory.fs.pipe_file(f"{paths[-1].removesuffix('.jsonl')}c.jsonl", b"\n".join([*lines, b""]))
        for path in reversed(paths):
            self.directory.fs.rm_file(path)

    def _list_files(self, directory: UPath) -> CacheListing:
        directory.fs.invalidate_cache()
        infos = directory.fs.find(directory.path, detail=True)
        # File names start with a timestamp. macOS adds a binary `._` file for each one on some volumes.
        names = sorted((path.rpartition("/")[2], path) for path in infos if path.endswith(".jsonl"))
        return {
            path: repr([name, *map(infos[path].get, _VERSION_KEYS)]) for name, path in names if name[0] != "."
        }

    def _read_files(self, paths: list[str]) -> dict[str, bytes]:
        contents = self.directory.fs.cat_ranges(paths, None, None, on_error="raise") if paths else []
        return dict(zip(paths, contents, strict=True))

    def write_format_version(self) -> None:
        if self._stored_version != FORMAT_VERSION:
            # A release that reads only format 1 must refuse the cache, or it would discard the new records.
            storage.write_json(self._format_file, {"format_version": FORMAT_VERSION})


def get_subdirectory(bucket: str) -> str:
    return "/".join([bucket[:MIN_BUCKET_DIGITS], *bucket[MIN_BUCKET_DIGITS:]])


def _split_lines(content: bytes) -> list[bytes]:
    """Omit a last line that a crash truncated."""
    lines = content.split(b"\n")
    try:
        orjson.loads(lines[-1])
    except orjson.JSONDecodeError:
        lines.pop()
    return lines


def _parse_responses(path: str, content: bytes) -> Iterator[Response]:
    """Ignore unknown fields, and raise on an invalid line."""
    for line_number, line in enumerate(_split_lines(content), start=1):
        if not line or line.isspace():
            continue
        try:
            response = _RESPONSE_ADAPTER.validate_json(line)
        except ValidationError as error:
            raise CorruptFileError(
                f"{path}, line {line_number}: corrupt response ({format_validation_error(error)}). "
                "Restore the file, or delete that line to request the response again."
            ) from error
        if response.format_version == 1 and response.finish in (REQUEST_REFUSED, SERVER_FAILURE):
            response = replace(response, text=mask_private_data(response.text))
        yield response
