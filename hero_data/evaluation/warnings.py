"""Warnings about the validity of an evaluation's metrics."""

from collections import Counter
from collections.abc import Iterator

from hero_data.detector.artifact import ARTICLES_FILE, Model
from hero_data.errors import InputError
from hero_data.evaluation.bootstrap import MIN_ARTICLES_FOR_INTERVALS, Results
from hero_data.evaluation.raid import RaidMetric
from hero_data.evaluation.scores import Scores
from hero_data.evaluation.selection import Selection


def check_model(model: Model, selection: Selection, allow_trained: bool) -> list[str]:
    """Return a warning per training split that shares a `source_id` with `selection`, and one on cleaning.

    Raise `InputError` if that split is `train` and `allow_trained` is false.
    """
    source_ids = set(selection.rows["source_id"].to_pylist())
    articles = zip(*model.read_table(ARTICLES_FILE).to_pydict().values(), strict=True)
    warnings = []
    for split, count in Counter(split for source_id, split in articles if source_id in source_ids).items():
        usage = "was trained on" if split == "train" else "selected its epoch on"
        overlap = f"{usage} {count:,} of these {len(source_ids):,} articles, which inflates the metrics."
        if split == "train" and not allow_trained:
            raise InputError(f"{model.directory}: {overlap} Evaluate another split, or pass --allow-trained.")
        warnings.append(f"The model {overlap}")
    if selection.corpus.is_verbatim and not model.is_verbatim:
        warnings.append("The model was trained on cleaned texts and these are verbatim: `detect` may differ.")
    return warnings


def check_metrics(scores: Scores, results: Results, raid: RaidMetric | None) -> Iterator[str]:
    """Yield a warning for each cause of an undefined or unreliable metric in `results` or `raid`."""
    if raid and raid.tied_domains:
        yield (
            f"RAID's search found no threshold with an FPR of at most 5% for {', '.join(raid.tied_domains)}, "
            "so TPR is undefined there. Tied scores cause this: store scores in full precision."
        )
    names = scores.get_column("generator" if scores.by_generator else "label")
    pairs = zip(names, scores.row_classes, strict=True)
    if unknown_counts := Counter(name for name, row_class in pairs if row_class not in scores.classes):
        suffix = " and in the four-class view" if results["four_class"] else ""
        yield (
            f"The detector has no class for {', '.join(sorted(unknown_counts))}. "
            f"Those {unknown_counts.total():,} rows count only in TPR{suffix}."
        )
    if results["map"] is None:
        yield "No source has rows of two of the detector's classes, so mAP is undefined."
    elif results["articles"] < MIN_ARTICLES_FOR_INTERVALS:
        yield (
            f"With fewer than {MIN_ARTICLES_FOR_INTERVALS} articles there are no intervals, "
            "and these metrics do not indicate the detector's quality."
        )
