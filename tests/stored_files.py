"""Snapshots of directories, and corrupt variants of the JSON that commands read back."""

import json

MALFORMED_DOCUMENTS = ["", "{", "[]", "{}", "null", '"text"', "1", '{"format_version": 1}']


def read_files(directory):
    """Return the content of each file below `directory` by relative path, without lock files."""
    paths = [path for path in directory.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def iter_malformed_documents(value, max_depth):
    """Yield the JSON value `value` as text, with each key in turn missing or of another type."""
    yield from MALFORMED_DOCUMENTS
    yield from map(json.dumps, _iter_mutations(value, max_depth))


def _iter_mutations(value, max_depth):
    if not max_depth or not isinstance(value, dict | list):
        return
    for key in value if isinstance(value, dict) else range(min(1, len(value))):
        copy = value.copy()
        del copy[key]
        yield copy
        for replacement in (None, [], {}, "text", 7, *_iter_mutations(value[key], max_depth - 1)):
            if replacement != value[key]:
                copy = value.copy()
                copy[key] = replacement
                yield copy
