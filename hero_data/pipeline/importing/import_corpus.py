"""The entry point that converts a labelled data set to a corpus."""

from collections.abc import Mapping, Sequence
from typing import Any

from hero_data.corpus.directory import lock_corpus_directory, validate_corpus_directory
from hero_data.corpus.predecessor import find_predecessor
from hero_data.corpus.reader import Corpus
from hero_data.corpus.writer import publish_corpus
from hero_data.errors import InputError
from hero_data.pipeline.importing.predecessor import require_same_file
from hero_data.pipeline.importing.reading import read_labelled_data
from hero_data.runtime.redaction import extract_file_name
from hero_data.runtime.storage import Location, compute_digest, is_local, resolve_location
from hero_data.text.attacks import resolve_attack_names


def import_corpus(
    path: Location,
    out: Location,
    format: str | None = None,
    *,
    splits: Mapping[str, float] | None = None,
    hold_out: Sequence[str] = (),
    labels: Mapping[str, str] | None = None,
    classes: Mapping[str, str] | None = None,
    match_lengths: bool = True,
    attacks: Sequence[str] = (),
    per_generator: int | None = None,
    seed: int = 0,
    text_column: str | None = None,
    overwrite: bool = False,
    **reader_options: Any,
) -> Corpus:
    """Import records with a `text`, and a `label`, `spans` or `machine_start`.

    The formats `raid` and `coling` are imported verbatim.
    Each record becomes one row or one reject. `splits` sets fractions, for articles with no `split` value.
    A generator or source in `hold_out` retains only its test rows, and `attacks` add copies of the test rows.
    `labels` maps the file's labels to classes, and `classes` declares new ones, as `KIND` or `KIND:SCOPE`.
    `reader_options` are the keys of `ReaderConfig`.
    Unless `overwrite` is true, only a corpus that was imported from the same file is replaced.
    """
    try:
        attacks = resolve_attack_names(attacks)
    except ValueError as error:
        raise InputError(f"`attacks`: {error}.") from error
    location, directory = resolve_location(path), resolve_location(out)
    file_name = extract_file_name(str(location))
    validate_corpus_directory(directory)
    if not overwrite:
        find_predecessor(directory, "imported", file_name)  # Fail before a long read.
    labelled_data = read_labelled_data(
        path,
        format,
        splits=splits,
        hold_out=hold_out,
        labels=dict(labels or {}),
        classes=classes or {},
        match_lengths=match_lengths,
        attacks=attacks,
        per_generator=per_generator,
        seed=seed,
        text_column=text_column,
        **reader_options,
    )
    with labelled_data as (records, provenance), lock_corpus_directory(directory):
        location_digest = compute_digest(str(location.resolve() if is_local(location) else location))
        provenance["imported"] |= {"file": file_name, "location_digest": location_digest}
        if not overwrite and (predecessor := find_predecessor(directory, "imported", file_name)):
            records = require_same_file(records, location_digest, predecessor)
        return publish_corpus(directory, records, provenance)
