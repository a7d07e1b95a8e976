"""Reading one source's articles as a build does, without storing them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hero_data.manifest.schema import Manifest
from hero_data.manifest.source import Source
from hero_data.runtime.storage import Location
from hero_data.sources.article import Article, Skipped
from hero_data.sources.assessment_cache import open_assessment_cache
from hero_data.sources.database import open_database
from hero_data.sources.deduplication import open_record_pool
from hero_data.sources.filtering import filter_documents
from hero_data.sources.formats import create_config, find_source_files
from hero_data.sources.splits import SplitTable


def read_articles(
    path: Location, format: str | None = None, *, max_article_tokens: int | None = None, **options: Any
) -> Iterator[Article | Skipped]:
    """Yield an `Article` or a `Skipped` for each record, in input order.

    `options` are the keys of a manifest's source, such as `encoding` or `text_column`.
    Splits use the default seed. An article that split counts exclude has an empty `split`.
    """
    source = create_config(Source, path, format, {"name": "source", **options})
    max_tokens = max_article_tokens or Manifest.model_fields["max_article_tokens"].default
    with open_database() as database, open_assessment_cache(None, is_writable=False) as cache:
        results = filter_documents(source, find_source_files(source), max_tokens, cache)
        with open_record_pool(database, [results]) as pool:
            splits = SplitTable(database, Manifest.model_fields["seed"].default)
            splits.assign_splits(source, pool.article_counts[source.name])
            for index in range(len(pool)):
                if isinstance(item := pool[index], Article):
                    item = replace(item, split=splits.get_split(item.source_id) or "")
                yield item
            pool.require_articles(source)
