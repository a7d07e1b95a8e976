"""Detection from a JSON Lines file to another, by `detect` and by `transformers.pipeline`, with loading."""

import json
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import transformers

from hero_data.corpus.queries import iter_batches
from hero_data.corpus.reader import Corpus
from hero_data.detection.files import detect
from hero_data.detection.predictor import CHUNK_SIZE
from hero_data.detector.artifact import Model
from hero_data.detector.calibration import DEFAULT_FPR, get_flagged_classes
from hero_data.detector.device import DeviceConfig
from hero_data.detector.inputs import MIN_TOKENS, preprocess_text
from hero_data.detector.tokenization import Tokenizer
from hero_data.errors import InputError

BATCH_SIZES = {"cuda": (32, 128, 512), "cpu": (1, 4, 16)}
SWEEP_TEXT_COUNTS = {"cuda": 1024, "cpu": 32}


def select_texts(
    model: Model, corpora: list[Corpus], text_count: int, max_length: int
) -> list[tuple[str, str]]:
    """Return raw and cleaned texts. `pipeline` reads one window, so only shorter texts are equal work."""
    (network,) = model.metadata.networks
    tokenizer, max_length = Tokenizer(model.locate_network(network)), min(max_length, network.length)
    raw_texts = {
        text: None
        for corpus in corpora
        for split in corpus.splits
        if split != "train"
        for batch in iter_batches(corpus, split, ["raw_text"])
        for text in batch["raw_text"]
    }
    pairs = [(text, preprocess_text(text, skip_cleaning=model.is_verbatim)) for text in raw_texts]
    sequences = tokenizer.encode_texts([text for _, text in pairs])
    indices = [i for i, ids in enumerate(sequences) if MIN_TOKENS <= len(ids) <= max_length]
    # `detect` scores equal texts of one chunk once.
    if len(indices) < min(text_count, CHUNK_SIZE):
        raise InputError(f"Only {len(indices)} held-out texts have {MIN_TOKENS} to {max_length} tokens.")
    indices = list(islice(cycle(np.random.default_rng(0).permutation(indices)), text_count))
    mean_length = np.mean([len(sequences[index]) for index in indices])
    print(f"  {text_count:,} texts, {len(set(indices)):,} distinct, of {mean_length:.0f} tokens on average")
    return [pairs[index] for index in indices]


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def load_pipeline(model: Model, device_config: DeviceConfig) -> Any:
    directory = model.locate_network(model.metadata.networks[0])
    options = {"device": device_config.device, "dtype": device_config.dtype}
    return transformers.pipeline("text-classification", directory, truncation=True, top_k=None, **options)


def classify_sorted(classify: Any, texts: list[str], batch_size: int) -> list[Any]:
    """Sorting by length minimizes the padding, which `pipeline` does not do itself."""
    order = np.argsort([len(text) for text in texts])
    outputs = classify([texts[index] for index in order], batch_size=batch_size)
    return [outputs[index] for index in np.argsort(order)]


def select_batch_size(model: Model, device_config: DeviceConfig, texts: list[str]) -> int:
    classify, batch_sizes = load_pipeline(model, device_config), BATCH_SIZES[device_config.device.type]
    texts = texts[: SWEEP_TEXT_COUNTS[device_config.device.type]]
    classify_sorted(classify, texts[: batch_sizes[-1]], batch_sizes[0])
    rates = {
        n: len(texts) / measure_seconds(partial(classify_sorted, classify, texts, n)) for n in batch_sizes
    }
    print("  pipeline on a sample:", ", ".join(f"{rate:,.1f} texts/s at {n}" for n, rate in rates.items()))
    return max(rates, key=rates.__getitem__)


def run_pipeline(model: Model, device_config: DeviceConfig, batch_size: int, path: Path, out: Path) -> None:
    texts = [record["text"] for record in read_lines(path)]
    write_lines(out, classify_sorted(load_pipeline(model, device_config), texts, batch_size))


def run_detect(model: Model, int8: bool, path: Path, out: Path) -> None:
    threshold = None if model.metadata.thresholds.get(str(DEFAULT_FPR)) else 0.5
    write_lines(out, detect(model.directory, path, threshold=threshold, int8=int8))


def write_lines(path: Path, records: Any) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def read_lines(path: Path) -> list[Any]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def format_agreement(model: Model, predictions: list[Any], outputs: list[Any]) -> str:
    classes, (network,) = set(get_flagged_classes(model.metadata)), model.metadata.networks
    labels = [label for label, members in network.outputs.items() if classes.issuperset(members)]
    pairs = [
        (prediction, sum(entry["score"] for entry in output if entry["label"] in labels))
        for prediction, output in zip(predictions, outputs, strict=True)
        if prediction["flagged"] is not None
    ]
    if not pairs:
        return f"no flags: {predictions[0]['reason']}"
    match_count = sum(p["flagged"] == (score > p["threshold"]) for p, score in pairs)
    return (
        f"the same flag on {match_count:,} of {len(pairs):,} texts ({match_count / len(pairs):.2%}), "
        f"{sum(p['flagged'] for p, _ in pairs):,} flagged; "
        f"scores within {max(abs(p['flag_score'] - score) for p, score in pairs):.4f}"
    )


def compare_detection(
    model: Model,
    corpora: list[Corpus],
    device_config: DeviceConfig,
    text_count: int,
    max_length: int,
    directory: Path,
) -> None:
    """`pipeline` reads texts that are already cleaned, so it does less work for the same scores."""
    if model.metadata.recipe.head != "text" or len(model.metadata.networks) != 1:
        raise InputError(f"{model.directory}: `pipeline` is comparable only with one whole-text expert.")
    raw_texts, cleaned_texts = zip(*select_texts(model, corpora, text_count, max_length), strict=True)
    raw_path, cleaned_path, out = (
        directory / "raw.jsonl",
        directory / "cleaned.jsonl",
        directory / "out.jsonl",
    )
    write_lines(raw_path, ({"text": text} for text in raw_texts))
    write_lines(cleaned_path, ({"text": text} for text in cleaned_texts))
    batch_size = select_batch_size(model, device_config, list(cleaned_texts))
    baseline = measure_seconds(partial(run_pipeline, model, device_config, batch_size, cleaned_path, out))
    outputs = read_lines(out)
    print(f"  pipeline at batch size {batch_size}: {text_count / baseline:,.1f} texts/s", flush=True)
    for int8 in (False, True) if device_config.device.type == "cpu" else (False,):
        seconds = measure_seconds(partial(run_detect, model, int8, raw_path, out))
        print(
            f"detect{' --int8' * int8}: {baseline / seconds:.2f}x, {text_count / seconds:,.1f} texts/s; "
            f"{format_agreement(model, read_lines(out), outputs)}",
            flush=True,
        )
