"""One recipe's results in an experiment, averaged over its seeds."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from hero_data.evaluation.bootstrap import METRIC_NAMES, Results


def aggregate_evaluations(evaluations: Sequence[Results], view: str) -> Results:
    """Return the means over `evaluations`, and the primary metric of each under `runs`."""
    summaries, runs = [], []
    for results in evaluations:
        summary, run = _summarize_raid(results["raid"]) if view == "raid" else _summarize_hero(results, view)
        summaries.append(summary)
        runs.append({"seed": results["model"]["seed"]} | run)
    backbone, warnings = evaluations[0]["model"]["backbone"], evaluations[0]["warnings"]
    return {"backbone": backbone, **_average_values(summaries), "runs": runs, "warnings": warnings}


def _summarize_hero(results: Results, view: str) -> tuple[Results, Results]:
    """The overall metrics are in `view`; each breakdown is a mAP over the recipe's classes."""
    overall = (results["four_class"] if view == "four_class" else results) or {}
    class_results, by_length = results["pooled"].get("all", {}).get("by_class", {}), results["by_length"]
    summary = {
        **{name: overall.get(name) for name in (*METRIC_NAMES, "chance_map")},
        **{f"{subset}_map": overall.get(subset, {}).get("map") for subset in ("seen", "unseen")},
        "by_cell": {f"{cell['source']} / {cell['generator']}": cell["map"] for cell in results["cells"]},
        "by_class": _select_metric(class_results, "ap"),
        "by_length": {length: by_length[length]["ensemble"]["map"] for length in by_length},
        "by_length_nearest": {length: by_length[length]["nearest"]["map"] for length in by_length},
    }
    for key in ("by_source", "by_generator", "by_bleu_tertile", "by_extent"):
        summary[key] = _select_metric(results[key], "map")
    return summary, {"map": overall.get("map"), "interval": overall.get("intervals", {}).get("map")}


def _summarize_raid(raid: Results) -> tuple[Results, Results]:
    without_attacks, with_attacks = raid["without_attacks"], raid["with_attacks"]
    overall = (with_attacks or without_attacks) | {"by_attack": raid["by_attack"]}
    summary = {"tpr_with_attacks": with_attacks and with_attacks["tpr"]}
    summary |= {name: without_attacks[name] for name in ("tpr", "fixed_tpr", "fixed_fpr")}
    for key in ("by_attack", "by_decoding", "by_domain", "by_generator"):
        summary[key] = _select_metric(overall[key], "tpr")
    return summary | {"by_domain_and_generator": overall["by_domain_and_generator"]}, {"tpr": summary["tpr"]}


def _select_metric(groups: dict[str, Results], metric_name: str) -> Results:
    return {name: results[metric_name] for name, results in groups.items()}


def _average_values(values: Sequence[Any]) -> Any:
    """Return the mean of the values that are not None. Dictionaries are averaged by key."""
    if isinstance(values[0], dict):
        return {key: _average_values([value[key] for value in values]) for key in values[0]}
    defined_values = [value for value in values if value is not None]
    return fmean(defined_values) if defined_values else None
