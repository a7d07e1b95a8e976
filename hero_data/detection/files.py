"""Detection on the texts in files or standard input."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import tee
from typing import Any

from hero_data.detection.predictor import Detector, Prediction
from hero_data.detection.records import InputRecord, assign_unique_ids, read_input_records
from hero_data.errors import InputError
from hero_data.runtime.storage import Location, list_locations
from hero_data.sources.documents import Document
from hero_data.sources.spool import Spool

log = logging.getLogger(__name__)
DETECTOR_OPTIONS = {"fpr", "flag", "threshold", "human_label", "device", "int8"}


def detect(
    model: Location,
    paths: Location | Sequence[Location],
    format: str | None = None,
    *,
    cleaned: bool = False,
    on_error: Callable[[InputError], None] = log.warning,
    **options: Any,
) -> Iterator[Prediction]:
    """Return a prediction for each text in `paths`, in order. The path `-` is standard input.

    `model` may be a pretrained classifier. `options` are `fpr`, `flag`, `threshold` (which replaces the
    thresholds fitted for `fpr`), `human_label`, `device`, `int8`, and reader keys such as `text_column`.
    An unreadable file gets a prediction with a `reason`, and its error is passed to `on_error`. If that is
    the only prediction, the error is raised instead.
    """
    results = detect_with_texts(model, paths, format, cleaned=cleaned, on_error=on_error, **options)
    return (prediction for _, prediction in results)


def detect_with_texts(
    model: Location,
    paths: Location | Sequence[Location],
    format: str | None,
    *,
    cleaned: bool,
    on_error: Callable[[InputError], None],
    **options: Any,
) -> Iterator[tuple[str, Prediction]]:
    """Like `detect`, but pair each prediction with the text that its offsets refer to."""
    detector_options = {name: options.pop(name) for name in DETECTOR_OPTIONS & options.keys()}
    records = read_input_records(list_locations(paths), format, options)
    detector = Detector(model, **detector_options)
    return _predict_records(detector, records, cleaned, on_error)


def _predict_records(
    detector: Detector, records: Iterator[InputRecord], cleaned: bool, on_error: Callable[[InputError], None]
) -> Iterator[tuple[str, Prediction]]:
    # Whether an id is unique is known only after the last record. Reading is much faster than scoring.
    with Spool[InputRecord]() as spool:
        errors = []
        for record in records:
            spool.append(record)
            errors += [record.error] if record.error else []
        if errors and len(spool) == 1:
            raise errors[0]
        for error in errors:
            on_error(error)
        inputs, copies = tee(assign_unique_ids(spool))
        texts = (copy.original_text if isinstance(copy, Document) else "" for copy in copies)
        yield from zip(texts, detector.predict_texts(inputs, cleaned=cleaned), strict=True)
