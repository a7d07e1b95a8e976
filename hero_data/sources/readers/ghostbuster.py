"""The human texts of Ghostbuster, in its published layout."""

import posixpath
import re

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.discovery import find_files
from hero_data.sources.files import File
from hero_data.sources.record import Columns, Record, Records

_HUMAN_FILE = re.compile(r"(.*/|)human/((?:[^/]+/)?\d+\.txt)")


def has_layout(files: list[File], config: ReaderConfig) -> bool:
    return 0 < sum(bool(_HUMAN_FILE.fullmatch("/" + file.name)) for file in files) < len(files)


def find_human_files(config: ReaderConfig) -> list[File]:
    files = find_files(config.path, [".txt"], warn=False)
    if human_files := [file for file in files if _HUMAN_FILE.fullmatch(file.path)]:
        return human_files
    raise InputError(f"{config.path}: no human/N.txt. Set `path` to the essay, wp or reuter directory.")


def find_prompt_file(file: File) -> File | None:
    """Reuters articles have no prompt file, and the headlines under gpt/ may not match them."""
    path = _HUMAN_FILE.sub(r"\1prompts/\2", file.path)
    return File(file.fs, path, posixpath.basename(path), path) if file.fs.isfile(path) else None


def read_ghostbuster(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    prompt = find_prompt_file(file)
    fields = {"title": prompt and prompt.read_text(config.encoding), "text": file.read_text(config.encoding)}
    yield Record(file.name, file.name, file.name.replace("human/", "").removesuffix(".txt"), fields)
