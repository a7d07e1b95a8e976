"""The paper's tables and figures, computed from one set of scores.

A cell is one generator's rows in one source, with that source's human rows. As in the paper, a metric is
the mean over cells, except under `pooled`.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from hero_data import metrics
from hero_data.detector.artifact import CorpusMetadata
from hero_data.detector.recipe import load_bundled_recipe
from hero_data.evaluation.bootstrap import Bootstrap, Measurement, Results, View, create_view
from hero_data.evaluation.curves import compute_calibration, compute_roc_curve
from hero_data.evaluation.scores import Scores
from hero_data.labels import HUMAN, MACHINE, LabelInfo

BLEU_BINS = ("low", "medium", "high")
MAX_ROWS_FOR_RANDOM_MAP = 5000
type Cells = dict[tuple[str, str], Measurement]  # by source and generator


class Breakdowns:
    def __init__(
        self,
        scores: Scores,
        label_infos: dict[str, LabelInfo],
        training_corpus: CorpusMetadata | None,
        sample_count: int,
    ) -> None:
        self._scores, self._training_corpus, self._sample_count = scores, training_corpus, sample_count
        self._labels, self._extents = scores.get_column("label"), scores.get_column("extent")
        self._sources, self._generators = scores.get_column("source"), scores.get_column("generator")
        self._label_infos = label_infos
        self._is_human = self._labels == HUMAN
        self._is_unattacked = scores.rows["attack"].is_null().to_numpy()
        self._is_standard = scores.is_standard
        self._bootstrap = Bootstrap(scores.get_column("source_id"), self._labels, sample_count)
        self.view = create_view(scores.classes, scores.row_classes, scores.probabilities)

    def compute_results(self) -> Results:
        cells = self._measure_cells(self.view, self._is_standard)
        average = self._bootstrap.average_measurements
        seen_sources = {source: self._is_seen("sources", source) for source, _ in cells}
        seen_generators = {name: self._is_seen("generators", name) for name in sorted(g for _, g in cells)}
        return self._summarize_cells(cells) | {
            "random_map": self._estimate_random_map(cells),
            "by_source": {
                name: {"seen": is_seen} | average([cells[key] for key in cells if key[0] == name])
                for name, is_seen in seen_sources.items()
            },
            "by_generator": {
                name: {"seen": is_seen} | average([cells[key] for key in cells if key[1] == name])
                for name, is_seen in seen_generators.items()
            },
            "cells": [
                {"source": source, "generator": generator}
                | {"seen": seen_generators[generator], "seen_source": seen_sources[source]}
                | self._bootstrap.describe_measurement(self.view, measurement)
                for (source, generator), measurement in cells.items()
            ],
            "pooled": dict(self._evaluate_pooled(seen_generators)),
            "calibration": compute_calibration(self.view, self._is_standard),
            "four_class": self._evaluate_four_classes(),
            "by_length": dict(self._evaluate_by_length()),
            "by_experts": dict(self._evaluate_by_experts()),
            "by_bleu_bin": self._evaluate_by_bleu(self._scores.get_column("bleu_bin")),
            "by_bleu_tertile": self._evaluate_by_bleu(self._assign_bleu_tertiles()),
            "by_extent": dict(self._evaluate_by_extent()),
        }

    def _is_seen(self, field: str, name: str) -> bool | None:
        return name in getattr(self._training_corpus, field) if self._training_corpus else None

    def _measure_cells(self, view: View, mask: np.ndarray) -> Cells:
        is_machine = mask & ~self._is_human
        keys = set(zip(self._sources[is_machine], self._generators[is_machine], strict=True))
        cells = {}
        for source, generator in sorted(keys):
            cell_mask = mask & (self._sources == source) & (self._is_human | (self._generators == generator))
            cells[source, generator] = self._bootstrap.measure_rows(view, np.flatnonzero(cell_mask))
        return cells

    def _summarize_cells(self, cells: Cells) -> Results:
        average = self._bootstrap.average_measurements
        return average(list(cells.values())) | {
            name: average([cells[key] for key in cells if self._is_seen("generators", key[1]) is is_seen])
            for name, is_seen in (("seen", True), ("unseen", False))
        }

    def _evaluate_probabilities(self, probabilities: np.ndarray) -> Results:
        view = create_view(self._scores.classes, self._scores.row_classes, probabilities)
        return self._summarize_cells(self._measure_cells(view, self._is_standard))

    def _estimate_random_map(self, cells: Cells) -> Results | None:
        """Return the mAP of random scores, which on few rows is well above 1 / the class count."""
        cell_targets = [t[t >= 0] for t in (self.view.targets[cell.row_indices] for cell in cells.values())]
        if not cell_targets or sum(map(len, cell_targets)) > MAX_ROWS_FOR_RANDOM_MAP:
            return None
        rng, samples = np.random.default_rng(0), np.empty((len(cell_targets), self._sample_count))
        for cell, sample in np.ndindex(samples.shape):
            scores = rng.random((len(cell_targets[cell]), len(self.view.classes)))
            samples[cell, sample] = metrics.compute_mean_average_precision(cell_targets[cell], scores)
        maps = metrics.compute_mean(samples)
        if np.isnan(maps).all():
            return None
        return {"mean": float(maps.mean()), "interval": np.percentile(maps, [2.5, 97.5]).tolist()}

    def _evaluate_pooled(self, seen_generators: dict[str, bool | None]) -> Iterator[tuple[str, Results]]:
        for name, values in {"all": (True, False, None), "seen": (True,), "unseen": (False,)}.items():
            if generators := [g for g, is_seen in seen_generators.items() if is_seen in values]:
                mask = self._is_standard & (self._is_human | np.isin(self._generators, generators))
                measurement = self._bootstrap.measure_rows(self.view, np.flatnonzero(mask))
                roc = compute_roc_curve(self._labels[mask], self.view.machine_scores[mask])
                yield name, self._bootstrap.describe_measurement(self.view, measurement) | {"roc": roc}

    def _evaluate_four_classes(self) -> Results | None:
        """Table 5: a group's score is the maximum over its classes."""
        recipe = load_bundled_recipe("distilbert-4").resolve_labels(self._label_infos)
        label_groups, scores = recipe.labels, self._scores
        members: dict[str, list[int]] = {}
        for index, name in enumerate(scores.classes):
            groups = {label_groups.get(label) for label in scores.labels if scores.labels[label] == name}
            if name == MACHINE or len(groups) != 1 or not (group := groups.pop()):
                return None
            members.setdefault(group, []).append(index)
        maxima = np.column_stack([scores.probabilities[:, group].max(axis=1) for group in members.values()])
        view = create_view(list(members), [label_groups.get(label) for label in self._labels], maxima)
        cells = self._measure_cells(replace(view, machine_scores=self.view.machine_scores), self._is_standard)
        return {"classes": view.classes} | self._summarize_cells(cells)

    def _evaluate_by_length(self) -> Iterator[tuple[str, Results]]:
        """Table 2: the ensemble against the nearest expert, which is the longer one between two."""
        experts = self._scores.expert_lengths
        for length, scores in self._scores.by_length.items():
            index = int(np.searchsorted(experts, length))
            ensemble = self._evaluate_probabilities(scores.mean(axis=1))
            nearest = self._evaluate_probabilities(scores[:, index]) if experts[1:] else ensemble
            yield str(length), {"ensemble": ensemble, "nearest": nearest, "nearest_expert": experts[index]}

    def _evaluate_by_experts(self) -> Iterator[tuple[str, Results]]:
        """Figure 6: every combination of experts."""
        experts = self._scores.expert_lengths
        for size in range(1, len(experts) + 1):
            for indices in combinations(range(len(experts)), size):
                probabilities = self._scores.by_length[experts[-1]][:, indices].mean(axis=1)
                yield "+".join(str(experts[i]) for i in indices), self._evaluate_probabilities(probabilities)

    def _evaluate_by_bleu(self, bins: np.ndarray) -> Results:
        """Table 3: classification among the translated classes."""
        labels = [label for label, info in self._label_infos.items() if info.kind == "translated"]
        is_translated = self._is_standard & np.isin(self._labels, labels)
        return {
            name: self._summarize_cells(self._measure_cells(self.view, mask))
            for name in BLEU_BINS
            if (mask := is_translated & (bins == name)).any()
        }

    def _assign_bleu_tertiles(self) -> np.ndarray:
        bleu, tertiles = self._scores.get_column("bleu"), np.full(len(self._labels), None)
        has_bleu = self._is_standard & ~np.isnan(bleu)
        for label, generator in set(zip(self._labels[has_bleu], self._generators[has_bleu], strict=True)):
            indices = np.flatnonzero(has_bleu & (self._labels == label) & (self._generators == generator))
            partitions = np.array_split(indices[np.argsort(bleu[indices])], 3)
            for name, partition in zip(BLEU_BINS, partitions, strict=True):
                tertiles[partition] = name
        return tertiles

    def _evaluate_by_extent(self) -> Iterator[tuple[str, Results]]:
        """Figure 10: the paraphrases of one extent and the other classes, in the cells that contain both."""
        labels = np.unique(self._labels[~np.isnan(self._extents)])
        is_paraphrased = self._is_unattacked & np.isin(self._labels, labels)
        for extent in np.unique(self._extents[is_paraphrased & ~np.isnan(self._extents)]):
            mask = np.where(is_paraphrased, self._extents == extent, self._is_standard)
            cells = self._measure_cells(self.view, mask)
            cells = {key: cell for key, cell in cells.items() if is_paraphrased[cell.row_indices].any()}
            yield f"{extent:g}", self._summarize_cells(cells)
