"""The results of filtering a source: articles and skipped records."""

import hashlib
from dataclasses import dataclass, field

from hero_data.sources.record import Unreadable, escape_surrogates

# A bucket is a prefix of `source_id`. Part of the stored format: the response cache uses the same prefixes.
MIN_BUCKET_DIGITS = 2
MAX_MEAN_BUCKET_ARTICLES = 500


@dataclass(frozen=True, slots=True)
class Article:
    source_id: str
    original_id: str
    source: str
    split: str
    title: str
    title_inferred: bool
    text: str  # without markup or boilerplate, truncated to `max_article_tokens`, not normalised
    raw_text: str
    metadata: dict[str, str] = field(default_factory=dict, hash=False)  # the source's `keep_columns`


@dataclass(frozen=True, slots=True)
class Skipped:
    source: str
    original_id: str
    location: str
    reason: str
    detail: str
    raw_text: str


def skip_unreadable_record(source_name: str, record: Unreadable) -> Skipped:
    values = record.default_id, record.location, record.reason, record.detail, record.raw_text
    return Skipped(source_name, *map(escape_surrogates, values))


def compute_source_id(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:32]


def get_bucket(source_id: str, digit_count: int = MIN_BUCKET_DIGITS) -> str:
    return source_id[:digit_count]


def choose_bucket_digits(article_count: int) -> int:
    """Return a prefix length that bounds the size of a bucket, and so the memory of a worker."""
    digit_count = MIN_BUCKET_DIGITS
    while article_count > MAX_MEAN_BUCKET_ARTICLES * 16**digit_count:
        digit_count += 1
    return digit_count
