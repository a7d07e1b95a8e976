"""Builds the article store from the sources, in memory that does not grow with their size."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import fields
from itertools import groupby, starmap
from typing import Any

from upath import UPath

from hero_data.manifest.schema import Manifest
from hero_data.sources.article import Article, choose_bucket_digits, get_bucket
from hero_data.sources.article_store import ArticleStore, StoredArticle, write_article_store
from hero_data.sources.assessment_cache import open_assessment_cache
from hero_data.sources.database import open_database
from hero_data.sources.deduplication import open_record_pool
from hero_data.sources.files import File
from hero_data.sources.filtering import FilterResult, filter_documents
from hero_data.sources.history import open_split_history
from hero_data.sources.splits import SplitTable

log = logging.getLogger(__name__)

_SELECT_SIZES = """
SELECT count(*), max(token_count), max(sentence_count) FROM splits JOIN articles USING (source_id)
"""
_SELECT_ARTICLES = """
SELECT record_index, split FROM splits JOIN retained USING (source_id) ORDER BY source_id
"""
_FIELD_NAMES = [field.name for field in fields(Article) if field.name != "split"]


def build_store(
    manifest: Manifest,
    files: list[list[File]],
    directory: UPath,
    temporary_directory: UPath | None,
    limit: int | None,
    metadata: dict[str, Any],
) -> ArticleStore:
    """`files` has those of each source, and `metadata` goes into the index. See `prepare_articles`."""

    def filter_sources() -> Generator[Iterator[FilterResult]]:
        with open_assessment_cache(directory, is_writable=not temporary_directory) as cache:
            for source, source_files in zip(manifest.sources, files, strict=True):
                yield filter_documents(source, source_files, manifest.max_article_tokens, cache)

    with open_database() as database:
        splits = SplitTable(database, manifest.seed)
        with (
            open_split_history(database, directory, manifest) as history,
            closing(filter_sources()) as sources,
            open_record_pool(database, sources, history.find_origin) as pool,
        ):
            history.fill_previous_splits()
            for source in manifest.sources:
                pool.require_articles(source)
                usable_count, record_count = pool.article_counts[source.name], pool.record_counts[source.name]
                log.info(f"{source.name}: {usable_count:,} of {record_count:,} records are usable")
                splits.assign_splits(source, usable_count)
            if limit is not None:
                splits.apply_limit(limit)

            def load_article(record_index: int, split: str) -> StoredArticle:
                record = pool[record_index]
                values = {name: getattr(record, name) for name in _FIELD_NAMES}
                return StoredArticle(
                    **values, split=split, split_settings=history.split_settings[record.source]
                )

            [(article_count, *longest)] = database.execute(_SELECT_SIZES)
            digit_count = choose_bucket_digits(article_count)
            articles = starmap(load_article, database.execute(_SELECT_ARTICLES))
            groups = groupby(articles, lambda article: get_bucket(article.source_id, digit_count))
            unused_count = pool.article_counts.total() - article_count
            return write_article_store(
                temporary_directory or directory,
                ((bucket, list(group)) for bucket, group in groups),
                (record for source in manifest.sources for record in pool.iter_skipped(source)),
                () if temporary_directory else history.iter_retired_articles(),
                metadata | {"records": len(pool), "unused": unused_count, "longest": longest},
            )
