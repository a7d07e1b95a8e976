"""Training by `train_detector`, and by transformers' `Trainer` on the same rows for as many epochs."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from scipy.special import softmax

from hero_data import metrics
from hero_data.detector.artifact import Model
from hero_data.detector.device import DeviceConfig
from hero_data.detector.encoder import ATTENTION_DROPOUT_KEYS
from hero_data.detector.tokenization import Tokenizer
from hero_data.training.acceleration import compute_learning_rate_scale
from hero_data.training.loop import WARMUP_FRACTION
from hero_data.training.plan import TrainingPlan

BATCH_SIZES = {"cuda": (32, 64, 128, 256), "cpu": (4, 8)}
SWEEP_ROW_COUNTS = {"cuda": 8192, "cpu": 16}  # length grouping needs many batches


@dataclass
class TrainingResult:
    epoch_rates: list[float]  # texts per second, without validation and checkpoints
    validation_map: float | None  # of the best epoch

    @property
    def overall_rate(self) -> float:
        return len(self.epoch_rates) / sum(1 / rate for rate in self.epoch_rates)

    def __str__(self) -> str:
        rates = ", ".join(f"{rate:,.1f}" for rate in self.epoch_rates)
        return f"{rates} texts/s by epoch; validation mAP {self.validation_map or math.nan:.4f}"


class EpochTimer(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.durations: list[float] = []

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        self._start_time = time.perf_counter()

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.durations.append(time.perf_counter() - self._start_time)


def summarize_training(model: Model) -> TrainingResult:
    (network,) = model.metadata.networks
    return TrainingResult([epoch["texts_per_second"] for epoch in network.epochs], network.validation_map)


def load_examples(plan: TrainingPlan, split: str) -> list[dict[str, Any]]:
    tokenizer, length = Tokenizer(plan.recipe.backbone), plan.recipe.lengths[-1]
    return [
        {"input_ids": ids.tolist(), "label": target}
        for batch, targets in plan.iter_rows(split, ["text"])
        for ids, target in zip(tokenizer.encode_texts(batch["text"], length), targets, strict=True)
    ]


def run_trainer(
    plan: TrainingPlan,
    device_config: DeviceConfig,
    directory: Path,
    batch_size: int,
    epochs: int,
    train: list[Any],
    validation: list[Any] | None = None,
) -> TrainingResult:
    """`Trainer` gets every setting that helps it: fused Adam, loader processes and no attention dropout."""
    recipe, is_cuda, timer = plan.recipe, device_config.device.type == "cuda", EpochTimer()
    transformers.set_seed(0)
    config = transformers.AutoConfig.from_pretrained(recipe.backbone, num_labels=len(plan.classes))
    config.update({key: 0.0 for key in ATTENTION_DROPOUT_KEYS if hasattr(config, key)})
    tokenizer = transformers.AutoTokenizer.from_pretrained(recipe.backbone)
    arguments = transformers.TrainingArguments(
        str(directory),
        per_device_train_batch_size=batch_size,
        per_device_eval_batch_size=batch_size,
        num_train_epochs=epochs,
        learning_rate=recipe.learning_rate
        * compute_learning_rate_scale(max(1, batch_size // recipe.batch_size)),
        warmup_steps=WARMUP_FRACTION,
        optim="adamw_torch_fused",
        bf16=device_config.dtype == torch.bfloat16,
        fp16=device_config.dtype == torch.float16,
        use_cpu=not is_cuda,
        train_sampling_strategy="group_by_length",
        dataloader_num_workers=4 * is_cuda,
        dataloader_persistent_workers=is_cuda,
        eval_strategy="epoch" if validation else "no",
        save_strategy="no",
        logging_strategy="no",
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
    )
    trainer = transformers.Trainer(
        transformers.AutoModelForSequenceClassification.from_pretrained(recipe.backbone, config=config),
        arguments,
        data_collator=transformers.DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8),
        train_dataset=train,
        eval_dataset=validation,
        compute_metrics=lambda output: {
            "map": metrics.compute_mean_average_precision(output.label_ids, softmax(output.predictions, 1))
        },
        callbacks=[timer],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    maps = [entry["eval_map"] for entry in trainer.state.log_history if entry.get("eval_map")]
    return TrainingResult([len(train) / seconds for seconds in timer.durations], max(maps, default=None))


def compare_training(plan: TrainingPlan, model: Model, device_config: DeviceConfig, directory: Path) -> None:
    """`model` was trained from `plan` in this run."""
    (network,), device_type = model.metadata.networks, device_config.device.type
    actual = summarize_training(model)
    train, validation = load_examples(plan, "train"), load_examples(plan, "validation")
    sample = [
        train[i] for i in np.random.default_rng(0).permutation(len(train))[: SWEEP_ROW_COUNTS[device_type]]
    ]
    rates = {}
    for batch_size in BATCH_SIZES[device_type]:
        try:
            rates[batch_size] = run_trainer(
                plan, device_config, directory, batch_size, 1, sample
            ).overall_rate
        except torch.OutOfMemoryError:
            break
        print(f"  Trainer at batch size {batch_size}: {rates[batch_size]:,.1f} texts/s on a sample")
    batch_size = max(rates, key=rates.__getitem__)
    baseline = run_trainer(plan, device_config, directory, batch_size, plan.recipe.epochs, train, validation)
    mean_length = np.mean([len(example["input_ids"]) for example in train])
    print(f"  {len(train):,} texts of {mean_length:.0f} tokens on average")
    print(f"  Trainer at batch size {batch_size}: {baseline}")
    print(f"  hero-data at batch_scale={network.epochs[0]['batch_scale']:g}: {actual}")
    print(
        f"train: {actual.epoch_rates[-1] / baseline.epoch_rates[-1]:.2f}x in the last epoch, and "
        f"{actual.overall_rate / baseline.overall_rate:.2f}x over all epochs, with warm-up and compilation"
    )
