"""Measure the `span` and `hero` recipes on domains and generators that they were not trained on.

    python -m benchmarks.generalization targets DATA --out DIRECTORY [--no-hold-out | --small]
    python -m benchmarks.generalization ablation DATA PASSAGES WHOLE MIXED... --out DIRECTORY

docs/evaluation.md describes the files in DATA and the method. Finished imports and models are reused.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, product
from pathlib import Path

import numpy as np
import typer
from joblib import Parallel, delayed
from scipy.stats import binomtest
from tabulate import tabulate

from benchmarks.generalization_data import (
    HOLD_OUT,
    HOST_WORDS,
    MixedText,
    Record,
    build_insertions,
    import_corpora,
    import_excerpts,
    read_corpus_rows,
    read_records,
    read_unseen_records,
    sample_articles,
    write_training_fold,
)
from hero_data import load_detector, metrics, open_corpus, train_detector
from hero_data.detection.predictor import Detector, Prediction
from hero_data.detector.recipe import Recipe, load_recipe
from hero_data.evaluation.bootstrap import resample_totals
from hero_data.evaluation.span_metrics import count_characters, select_machine_offsets
from hero_data.labels import HUMAN

BACKBONE = "distilbert/distilroberta-base"
SAMPLE_COUNT = 1000
# With --small: the articles per source, and the overrides that give `span` enough steps on short excerpts.
SMALL_UNSEEN_ARTICLES, SMALL_TEST_ARTICLES = 20, {"learner_essays": 50, "humanizers": 12, "boundaries": 60}
SMALL_SPAN_SETTINGS = {"lengths": [128], "batch_size": 8}

type Results = dict[str, str]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def predict_records(detector: Detector, records: Sequence[Record]) -> list[Prediction]:
    return detector.predict([record["text"] for record in records])


def format_samples(samples: np.ndarray, count: int) -> str:
    """`samples[0]` is the estimate, and the others are its bootstrap samples."""
    low, high = np.nanpercentile(samples[1:], [2.5, 97.5])
    return f"{samples[0]:.3f} ({low:.3f} to {high:.3f}; n={count:,})"


def format_flag_rate(predictions: Sequence[Prediction]) -> str:
    """The interval is Clopper and Pearson's, since a bootstrap has no width at a rate of 0."""
    flags = [prediction.flagged for prediction in predictions if prediction.flagged is not None]
    if not flags:
        return "no decisions"
    low, high = binomtest(sum(flags), len(flags)).proportion_ci()
    return f"{np.mean(flags):.3f} ({low:.3f} to {high:.3f}; n={len(flags):,})"


def rank_records(records: Sequence[Record], predictions: Sequence[Prediction]) -> metrics.Ranking:
    articles, indices = np.unique([record["source_id"] for record in records], return_inverse=True)
    weights = metrics.resample_articles(len(articles), SAMPLE_COUNT)[indices].astype(float)
    is_machine = np.array([record["label"] != HUMAN for record in records])
    return metrics.Ranking(is_machine, np.array([p.machine_score for p in predictions]), weights)


def sample_span_f1(texts: Sequence[MixedText], predictions: Sequence[Prediction]) -> np.ndarray:
    """Return the character F1 in each bootstrap sample. A whole-text model marks all of a flagged text."""
    counts = []
    for mixed, prediction in zip(texts, predictions, strict=True):
        predicted = [(span.start, span.end) for span in prediction.spans]
        if prediction.machine_fraction is None and prediction.flagged:
            predicted = [(0, len(mixed.text))]
        counts.append(count_characters(mixed.offsets, predicted))
    overlap, actual, predicted = resample_totals(np.array(counts), [t.article for t in texts], SAMPLE_COUNT)
    return 2 * overlap / (actual + predicted)


def format_span_f1(detector: Detector, texts: Sequence[MixedText]) -> str:
    return format_samples(
        sample_span_f1(texts, detector.predict([mixed.text for mixed in texts])), len(texts)
    )


def measure_unseen_records(detector: Detector, records: list[Record]) -> Results:
    predictions, results = predict_records(detector, records), {}
    for subset, excluded_label in {"": None, ", without rewrites of human text": "paraphrased"}.items():
        pairs = [
            pair for pair in zip(records, predictions, strict=True) if pair[0]["label"] != excluded_label
        ]
        ranking = rank_records(*zip(*pairs, strict=True))
        results[f"AUROC{subset}"] = format_samples(ranking.compute_auroc(), len(pairs))
        results[f"TPR at 1% FPR{subset}"] = format_samples(ranking.compute_tpr(0.01), len(pairs))
    groups = defaultdict(list)
    for record, prediction in zip(records, predictions, strict=True):
        is_human = record["label"] == HUMAN
        groups[f"FPR, {record['source']}" if is_human else f"Flagged, {record['label']}"].append(prediction)
    results |= {name: format_flag_rate(groups[name]) for name in sorted(groups)}
    for min_words in HOST_WORDS:
        texts = list(build_insertions(records, min_words))
        hosts = [text[:start] + text[end + 1 :] for _, text, [(start, end)] in texts]
        results[f"F1, insertion in {min_words}+ words"] = format_span_f1(detector, texts)
        results[f"FPR, those {min_words}+ words alone"] = format_flag_rate(detector.predict(hosts))
    return results


def measure_test_files(detector: Detector, data: Path, small: bool) -> Results:
    essays, humanized, boundaries = (
        sample_articles(read_records(data, name), count if small else None)
        for name, count in SMALL_TEST_ARTICLES.items()
    )
    reviews = [
        MixedText(record["id"], record["text"], [(record["machine_start"], len(record["text"]))])
        for record in boundaries
    ]
    results = {
        "F1, boundaries": format_span_f1(detector, reviews),
        "Flagged, humanizers": format_flag_rate(predict_records(detector, humanized)),
    }
    start_time = time.perf_counter()
    predictions = predict_records(detector, essays)
    throughput = len(essays) / (time.perf_counter() - start_time)
    return results | {"FPR, learner_essays": format_flag_rate(predictions), "Texts/s": f"{throughput:.1f}"}


def print_results(columns: dict[str, Results]) -> None:
    names = dict.fromkeys(name for results in columns.values() for name in results)
    rows = [[name, *(results.get(name) for results in columns.values())] for name in names]
    print(tabulate(rows, ["Measure", *columns], "github"))


def prepare_recipe(name: str, backbone: str, small: bool) -> Recipe:
    recipe = load_recipe(name).apply_overrides(backbone=backbone, epochs=1)
    return recipe.apply_overrides(**SMALL_SPAN_SETTINGS) if small and recipe.head == "token" else recipe


@app.command("targets")
def measure_targets(
    data: Path,
    out: Path = Path("benchmark"),
    hold_out: bool = True,
    small: bool = False,
    recipe: list[str] | None = None,
    backbone: str = BACKBONE,
    limit: int | None = None,
    seed: int = 0,
) -> None:
    """Train each recipe for one epoch on the three training files, and measure it on unseen texts."""
    out /= "small" if small else "held-out" if hold_out else "complete"
    names_by_file = {name: names if hold_out else [] for name, names in HOLD_OUT.items()}
    corpora = [import_excerpts(data, out)] if small else import_corpora(data, out, names_by_file)
    records, columns = read_unseen_records(data, names_by_file, SMALL_UNSEEN_ARTICLES if small else None), {}
    for name in recipe or ["span", "hero"]:
        directory = out / f"{Path(name).stem}-{seed}"
        model = train_detector(
            corpora, directory, prepare_recipe(name, backbone, small), limit=limit, seed=seed
        )
        detector = load_detector(directory)
        columns[name] = {"Training rows": f"{sum(model.metadata.corpus.row_counts.values()):,}"}
        columns[name] |= measure_unseen_records(detector, records) if records else {}
        columns[name] |= measure_test_files(detector, data, small)
    print_results(columns)


def predict_fold(
    corpora: list[Path], recipe: Recipe, out: Path, rows: list[Record], limit: int | None
) -> list[Prediction]:
    """With a threshold of 0 every text is decoded, since a fold may have too few rows to fit one."""
    train_detector(corpora, out, recipe, limit=limit)
    return predict_records(load_detector(out, threshold=0), rows)


def compare_samples(name: str, samples: dict[str, np.ndarray], count: int) -> Results:
    """Return both arms of `samples`, and their paired difference."""
    first, second = samples.values()
    values = samples | {"difference": first - second}
    return {f"{name}, {arm}": format_samples(value, count) for arm, value in values.items()}


@app.command("ablation")
def measure_ablation(
    data: Path,
    passages: Path,
    whole: Path,
    mixed: list[Path],
    out: Path = Path("benchmark"),
    backbone: str = BACKBONE,
    limit: int | None = None,
    small: bool = False,
    folds: int = 4,
    round_trip_epochs: int = 5,
    jobs: int = 1,
) -> None:
    """Cross-validate over articles: with and without MIXED's mixed rows; on PASSAGES and on WHOLE."""
    if small:
        base_corpora = [import_excerpts(data, out / "small")]
    else:
        base_corpora = import_corpora(data, out / "complete", dict.fromkeys(HOLD_OUT, ()))
    recipe = prepare_recipe("span", backbone, small)
    labels_by_build = (open_corpus(build).labels for build in mixed)
    mixed_labels = sorted({name for infos in labels_by_build for name in infos if infos[name].is_mixed})
    control = recipe.apply_overrides(labels=recipe.labels | dict.fromkeys(mixed_labels))
    round_trip_recipe = recipe.apply_overrides(epochs=round_trip_epochs, batch_size=4)
    mixed_rows = [row for build in mixed for row in read_corpus_rows(build) if row["label"] in mixed_labels]
    whole_rows = read_corpus_rows(whole)
    arms = {
        "with mixed rows": (base_corpora, mixed, recipe, mixed_rows),
        "without": (base_corpora, mixed, control, mixed_rows),
        "trained on passages": ([], [passages], round_trip_recipe, whole_rows),
        "trained on whole articles": ([], [whole], round_trip_recipe, whole_rows),
    }
    tasks, test_rows, predictions = [], defaultdict(list), defaultdict(list)
    for (name, (corpora, builds, arm_recipe, rows)), fold in product(arms.items(), range(folds)):
        articles, directory = sorted({row["source_id"] for row in rows}), out / name / str(fold)
        test_articles = set(articles[fold::folds])
        training_articles = sorted(set(articles) - test_articles)
        corpora = corpora + [
            write_training_fold(build, directory / f"corpus-{index}", training_articles)
            for index, build in enumerate(builds)
        ]
        fold_rows = [row for row in rows if row["source_id"] in test_articles]
        test_rows[name] += fold_rows
        tasks.append(delayed(predict_fold)(corpora, arm_recipe, directory / "model", fold_rows, limit))
    for (name, _), fold_predictions in zip(product(arms, range(folds)), Parallel(jobs)(tasks), strict=True):
        predictions[name] += fold_predictions
    span_arms, round_trip_arms = batched(arms, 2, strict=True)
    results, rows = {}, test_rows[span_arms[0]]
    for labels in [mixed_labels, *([label] for label in mixed_labels)]:
        indices = [index for index, row in enumerate(rows) if row["label"] in labels]
        texts = [
            MixedText(rows[i]["source_id"], rows[i]["text"], select_machine_offsets(rows[i]["spans"]))
            for i in indices
        ]
        samples = {arm: sample_span_f1(texts, [predictions[arm][i] for i in indices]) for arm in span_arms}
        results |= compare_samples(f"F1 on {' and '.join(labels)}", samples, len(texts))
    samples = {arm: rank_records(test_rows[arm], predictions[arm]).compute_auroc() for arm in round_trip_arms}
    print_results({"Value": results | compare_samples("AUROC on whole articles", samples, len(whole_rows))})


if __name__ == "__main__":
    app()
