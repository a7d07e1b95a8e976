"""The rows and classes of a training run, validated before any work starts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hero_data.corpus.queries import IS_STANDARD_ROW, build_label_filter, build_membership_filter
from hero_data.corpus.reader import Corpus
from hero_data.detector.artifact import CorpusMetadata
from hero_data.detector.recipe import Recipe, resolve_label_kinds
from hero_data.errors import InputError
from hero_data.labels import HUMAN, Kind, LabelInfo, Split, resolve_kind
from hero_data.runtime.storage import compute_digest
from hero_data.training.selection import SplitSelection, select_split


class RowIndex(NamedTuple):
    """Integer codes, with one entry per row of a split."""

    targets: np.ndarray
    articles: np.ndarray
    sources: np.ndarray
    groups: np.ndarray  # a group is one generator's rows, or the human rows, of one source


@dataclass(frozen=True)
class TrainingPlan:
    recipe: Recipe  # with the labels of the corpora resolved
    run_digest: str  # covers everything that determines the weights
    kinds: dict[str, Kind]
    classes: list[str]
    class_column: str
    class_map: dict[str | None, str]  # by value of `class_column`, for the classes with training rows
    selections: dict[str, SplitSelection]  # the rows of `train` and of `validation` that the loop reads
    held_out: SplitSelection  # every validation row
    corpus_metadata: CorpusMetadata

    def iter_rows(self, split: str, columns: list[str]) -> Iterator[tuple[dict[str, list[Any]], list[int]]]:
        """Yield batches of the `columns` of `split`, with their class indices."""
        targets = {value: self.classes.index(name) for value, name in self.class_map.items()}
        for batch in self.selections[split].iter_batches(list(dict.fromkeys([*columns, self.class_column]))):
            yield batch, [targets[value] for value in batch[self.class_column]]

    def index_rows(self, split: str) -> RowIndex:
        codes: list[dict[Any, int]] = [{}, {}, {}]
        chunks = []
        for batch, targets in self.iter_rows(split, ["source_id", "source", "generator"]):
            keys = batch["source_id"], batch["source"], zip(batch["source"], batch["generator"], strict=True)
            columns = [
                [c.setdefault(key, len(c)) for key in column] for c, column in zip(codes, keys, strict=True)
            ]
            chunks.append(np.array([targets, *columns]))
        return RowIndex(*np.hstack(chunks))


def plan_training(corpora: Sequence[Corpus], recipe: Recipe, limit: int | None, seed: int) -> TrainingPlan:
    corpora = list({corpus.fingerprint: corpus for corpus in corpora}.values())
    if not corpora:
        raise InputError("Training requires at least one corpus.")
    infos, location = _merge_labels(corpora), ", ".join(str(corpus.directory) for corpus in corpora)
    recipe = recipe.resolve_labels(infos)
    train = _select_covered_split(corpora, "train", recipe, location)
    held_out = _select_covered_split(corpora, "validation", recipe, location)
    labels = [label for label, name in recipe.labels.items() if name]
    label_filter = build_label_filter(labels, recipe.train_on_attacks)
    train = train.narrow_rows(label_filter, limit)
    column = "generator" if recipe.by_generator else "label"
    value_counts = train.count_values(column)
    class_map = _build_class_map(recipe, value_counts, location)
    row_counts = dict.fromkeys(class_map.values(), 0)
    for value, count in value_counts.items():
        row_counts[class_map[value]] += count
    classes = list(row_counts)
    if len(classes) < 2 or HUMAN not in classes:
        cause = f"only {', '.join(f'`{name}`' for name in classes)}" if classes else "no usable rows"
        raise InputError(f"{location}: `train` has {cause}. It needs `human` and another class.")
    validation = held_out.narrow_rows(label_filter & build_membership_filter(column, class_map), limit)
    if not validation.count_values(column):
        raise InputError(f"{location}: `validation` has no rows of the classes in `train`.")
    fingerprints = [corpus.fingerprint for corpus in corpora]
    corpus_metadata = CorpusMetadata(
        name=" + ".join(corpus.metadata["name"] for corpus in corpora),
        fingerprint=compute_digest(*fingerprints) if fingerprints[1:] else fingerprints[0],
        row_counts=row_counts,
        sources=sorted(train.count_values("source")),
        generators=sorted(filter(None, train.count_values("generator"))),
        verbatim=all(corpus.is_verbatim for corpus in corpora),
    )
    run_digest = compute_digest(recipe.dump_training_settings(), corpus_metadata.fingerprint, limit, seed)
    kinds, selections = resolve_label_kinds(infos), {"train": train, "validation": validation}
    return TrainingPlan(
        recipe, run_digest, kinds, classes, column, class_map, selections, held_out, corpus_metadata
    )


def _merge_labels(corpora: Sequence[Corpus]) -> dict[str, LabelInfo]:
    """Return each label with its resolved kind. Raise `InputError` if two corpora disagree on one."""
    infos: dict[str, LabelInfo] = {}
    for corpus in corpora:
        for label in corpus.labels:
            kind = resolve_kind(label, corpus.labels)
            if (previous_kind := infos.setdefault(label, LabelInfo(kind)).kind) != kind:
                raise InputError(
                    f"{corpus.directory}: the label `{label}` has the kind `{kind}`, and `{previous_kind}` "
                    "in another corpus. Rename it in one of them."
                )
    return infos


def _select_covered_split(
    corpora: Sequence[Corpus], split: Split, recipe: Recipe, location: str
) -> SplitSelection:
    selection = select_split(corpora, split)
    if not selection.parts:
        raise InputError(
            f"{location}: has no `{split}` split. Training fits the weights on `train`, and "
            "selects the epoch and thresholds on `validation`: build or import the corpus with both."
        )
    if unmapped := selection.narrow_rows(IS_STANDARD_ROW).count_values("label").keys() - recipe.labels.keys():
        raise InputError(
            f"{location}: `{split}` has the label `{min(unmapped)}`, which the recipe "
            f"`{recipe.name}` does not cover. Map it to a class under `labels`, or to null to exclude it."
        )
    return selection


def _build_class_map(recipe: Recipe, counts: Counter[str | None], location: str) -> dict[str | None, str]:
    if not recipe.by_generator:
        present_classes = {recipe.labels[label] for label in counts if label}
        return {label: name for label, name in recipe.labels.items() if name and name in present_classes}
    if HUMAN in counts:
        raise InputError(f"{location}: the generator `human` collides with the class. Rename it.")
    return {name: name or HUMAN for name in sorted(counts, key=lambda name: name or "")}
