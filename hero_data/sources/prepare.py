"""The first step of a build: filter, deduplicate and split the sources' articles, and store them."""

from importlib.metadata import version

from upath import UPath

from hero_data.errors import CorruptFileError
from hero_data.manifest.schema import Manifest
from hero_data.runtime.storage import compute_digest, write_json
from hero_data.sources.article_store import INDEX_NAME, ArticleStore, find_article_store

# Increment it when unchanged sources and settings give another store, so that old stores are replaced.
PREPARATION_REVISION = 1


def prepare_articles(
    manifest: Manifest, directory: UPath, limit: int | None = None, temporary_directory: UPath | None = None
) -> ArticleStore:
    """Return the article store of the corpus in `directory`, writing it if it is missing or stale.

    The splits in the previous store are retained.
    If `temporary_directory` is set, a new store is written there, and `directory` is only read.
    """
    # Imported lazily, because workers only open prepared articles and need no reader.
    from hero_data.sources.fingerprint import compute_content_hash, compute_stat_fingerprint
    from hero_data.sources.formats import find_source_files, list_input_files

    files = list(map(find_source_files, manifest.sources))
    input_files = list(map(list_input_files, manifest.sources, files, strict=True))
    source_settings = [source.model_dump(exclude={"path", "credit"}) for source in manifest.sources]
    limits = {"max_article_tokens": manifest.max_article_tokens, "limit": limit}
    code_version = version("hero-data"), PREPARATION_REVISION
    settings_digest = compute_digest(code_version, source_settings, manifest.seed, limits)
    fingerprints = list(map(compute_stat_fingerprint, input_files))
    store = _open_reusable_store(directory, settings_digest)
    if store and all(fingerprints) and store.index["stamps"] == fingerprints:
        return store
    content_hashes = list(map(compute_content_hash, input_files))
    metadata = {"settings": settings_digest, "stamps": fingerprints, "contents": content_hashes}
    if store and store.index["contents"] == content_hashes:
        if all(fingerprints) and not temporary_directory:
            write_json(store.directory / INDEX_NAME, store.index | metadata)
        return store
    from hero_data.sources.store_builder import build_store

    return build_store(manifest, files, directory, temporary_directory, limit, metadata)


def _open_reusable_store(directory: UPath, settings_digest: str) -> ArticleStore | None:
    try:
        store = find_article_store(directory)
    except CorruptFileError:
        return None
    return store if store and store.index["settings"] == settings_digest and store.is_complete() else None
