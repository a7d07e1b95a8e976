"""Compare training with transformers' `Trainer`, and `detect` with its `pipeline`, on the default device.

    python -m benchmarks.detector CORPUS... [--backbone PATH]

It trains the `distilbert` recipe, which has one expert, and then detects with that model.
"""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import torch
import typer

from benchmarks.detector_detection import compare_detection
from benchmarks.detector_training import compare_training, summarize_training
from hero_data.corpus.reader import open_corpus
from hero_data.detector.device import select_device
from hero_data.detector.encoder import disable_transformers_logging
from hero_data.detector.pretrained import open_detector
from hero_data.detector.recipe import load_recipe
from hero_data.training import acceleration
from hero_data.training.plan import plan_training
from hero_data.training.train import train_detector

TEXT_COUNTS = {"cuda": 30_000, "cpu": 200}


def main(
    corpora: list[str],
    backbone: str | None = None,
    epochs: int = 4,
    limit: Annotated[int | None, typer.Option(help="Rows per split of each corpus.")] = None,
    length: Annotated[int, typer.Option(help="The maximum tokens of a text.")] = 512,
    batch_size: Annotated[int | None, typer.Option(help="Fix the batch size of hero-data.")] = None,
    compile: Annotated[bool, typer.Option(help="Compile even a run that is too short to repay it.")] = False,
    trainer: Annotated[bool, typer.Option(help="Compare with `Trainer`.")] = True,
    model: Annotated[
        str | None, typer.Option(help="Only detect, with this one-expert or pretrained model.")
    ] = None,
    texts: Annotated[int | None, typer.Option(help="The number of texts to detect; 0 skips it.")] = None,
) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("hero_data.training.loop").setLevel(logging.INFO)
    # The baselines would otherwise plan cuDNN's attention again for each new shape.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if compile:
        acceleration.MIN_COMPILED_WORK = 0
    device_config = select_device()
    print(f"{device_config}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    recipe = load_recipe("distilbert").apply_overrides(
        backbone=backbone, epochs=epochs, lengths=[length], batch_size=batch_size, balance_classes=False
    )
    opened_corpora = list(map(open_corpus, corpora))
    with TemporaryDirectory() as directory_name, disable_transformers_logging():
        directory = Path(directory_name)
        if model:
            trained = open_detector(model)
        else:
            trained = train_detector(corpora, directory / "model", recipe, limit=limit)
            print(f"  hero-data: {summarize_training(trained)}", flush=True)
        if trainer and not model:
            plan = plan_training(opened_corpora, recipe, limit, 0)
            compare_training(plan, trained, device_config, directory / "trainer")
        if text_count := TEXT_COUNTS[device_config.device.type] if texts is None else texts:
            compare_detection(trained, opened_corpora, device_config, text_count, length, directory)


if __name__ == "__main__":
    typer.run(main)
