"""Hugging Face data sets, loaded by name."""

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.files import File
from hero_data.sources.readers.parquet import convert_batches
from hero_data.sources.record import Columns, Records


def find_arrow_files(config: ReaderConfig) -> list[File]:
    """Return the Arrow files in which `datasets` caches the requested revision."""
    try:
        import datasets
    except ImportError as error:
        raise InputError(f"{config.path}: format `huggingface` requires hero-data's `hub` extra.") from error
    try:
        splits = datasets.load_dataset(config.path, config.hub_config, revision=config.hub_revision)
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        hint = "check `path`, `hub_config` and `hub_revision`"
        raise InputError(f"{config.path}: cannot be loaded; {hint}. {error}") from error
    if config.hub_split and config.hub_split not in splits:
        raise InputError(f"{config.path}: `hub_split` must be one of {', '.join(splits)}.")
    return [
        File(LocalFileSystem(), cache_file["filename"], f"{split}-{index}", f"{config.path} ({split})")
        for split in ([config.hub_split] if config.hub_split else splits)
        for index, cache_file in enumerate(splits[split].cache_files)
    ]


def read_huggingface(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    with file.open_binary() as stream:
        yield from convert_batches(file, pa.ipc.open_stream(stream))
