"""The keys of corpus.json that commands read back. Any other key is allowed."""

from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from hero_data.labels import Kind, Scope, Split

SHARD_PATH_PATTERN = r"^(data/(train|validation|test)|rejects)/[0-9a-f]{16}-[0-9]{5,}\.parquet$"
CountsByName = Annotated[dict[str, PositiveInt], Field(min_length=1)]


class StoredValues(BaseModel, strict=True):
    """Strict, because callers use the parsed JSON, in which no value is converted."""


class Counts(StoredValues):
    rows: dict[Split, CountsByName]
    rejects: dict[str, CountsByName]


class ShardEntry(StoredValues):
    path: str = Field(pattern=SHARD_PATH_PATTERN)
    sha256: str


class RecordCounts(StoredValues):
    articles: NonNegativeInt = 0
    records: NonNegativeInt = 0


class ImportInputs(StoredValues):
    file: str = ""
    location_digest: str = ""
    verbatim: bool = False


class GeneratorUsage(StoredValues):
    model: str
    answers: int
    input_tokens: int
    output_tokens: int
    output_tokens_by_use: dict[str, NonNegativeInt] = {}
    seconds: float


class LabelEntry(StoredValues):
    kind: Kind
    parent: str | None = None
    scope: Scope = "document"
    language: str | None = None


class CorpusFile(StoredValues):
    name: str
    fingerprint: str
    counts: Counts
    shards: list[ShardEntry]
    labels: dict[str, LabelEntry] = {}
    note: str | None = None
    ledger: RecordCounts = RecordCounts()
    imported: ImportInputs = ImportInputs()
    manifest: dict[str, object] = {}
    generators: dict[str, GeneratorUsage] = {}
