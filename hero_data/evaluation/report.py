"""The reports of an evaluation and of an experiment, rendered from their metrics.json."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hero_data import metrics
from hero_data.evaluation.bootstrap import Results
from hero_data.evaluation.curves import ROC_FPRS
from hero_data.evaluation.worst_errors import Segment
from hero_data.report.charts import BLUE, render_chart
from hero_data.report.rendering import render_template

type Axis = tuple[str, Sequence[str]]  # title and tick labels


def render_evaluation_report(results: Results, segments: Mapping[str, list[Segment]]) -> str:
    """`segments` has the text of each row in `results["errors"]`."""
    renderers = (
        render_bar_chart,
        render_confusion_matrix,
        render_length_chart,
        render_roc_chart,
        render_calibration_chart,
        render_tpr_heat_map,
    )
    functions = {function.__name__: function for function in renderers}
    return render_template("evaluation.html.jinja", results=results, segments=segments, **functions)


def render_experiment_report(results: Results) -> str:
    template = "raid_experiment.html.jinja" if results["view"] == "raid" else "experiment.html.jinja"
    renderers = (render_run_chart, render_tpr_heat_map)
    return render_template(template, results=results, **{f.__name__: f for f in renderers})


def render_bar_chart(groups: Mapping[str, Results]) -> str:
    """Plot each group's mAP, with its interval."""

    def draw_bars(axes: Any) -> None:
        for index, group in enumerate(groups.values()):
            if group["map"] is not None:
                axes.barh(index, group["map"], color="#9dc0e6")
            if interval := group["intervals"]["map"]:
                axes.plot(interval, [index, index], color="black", linewidth=1)
        _configure_axes(axes, list(groups))

    return render_chart(draw_bars, height=0.8 + 0.25 * len(groups))


def render_run_chart(recipes: Mapping[str, Results]) -> str:
    """Plot each run's mAP, with its interval."""

    def draw_runs(axes: Any) -> None:
        for index, recipe in enumerate(recipes.values()):
            offsets = np.linspace(-0.4, 0.4, len(recipe["runs"]) + 2)[1:-1]
            for y, run in zip(index + offsets, recipe["runs"], strict=True):
                if run["interval"]:
                    axes.plot(run["interval"], [y, y], color=BLUE, linewidth=1)
                if run["map"] is not None:
                    axes.plot(run["map"], y, "o", color=BLUE, markersize=4, clip_on=False)
        _configure_axes(axes, list(recipes))
        axes.grid(color="#eeeeee")

    return render_chart(draw_runs, width=7, height=0.8 + 0.3 * len(recipes))


def render_length_chart(by_length: Mapping[str, Results]) -> str:
    def draw_lines(axes: Any) -> None:
        lengths = [int(length) for length in by_length]
        for key, name in {"ensemble": "All experts", "nearest": "Nearest expert"}.items():
            points = [results[key] for results in by_length.values()]
            bounds = np.array([point["intervals"]["map"] or [None, None] for point in points], float)
            axes.plot(lengths, np.array([point["map"] for point in points], float), marker="o", label=name)
            axes.fill_between(lengths, *bounds.T, alpha=0.15)
        axes.set(xlabel="Input length, in tokens", ylabel="mAP", ylim=(0, 1.02))
        axes.legend(loc="lower right")

    return render_chart(draw_lines)


def render_roc_chart(pools: Mapping[str, Results]) -> str:
    """The FPR axis is logarithmic, since a detector is used at low rates."""

    def draw_curves(axes: Any) -> None:
        for (name, pool), style in zip(pools.items(), ("-", "--", ":"), strict=False):
            label = f"{name.capitalize()} generators, AUROC {pool['auroc']:.3f}"
            axes.step(pool["roc"]["fpr"], pool["roc"]["tpr"], style, where="post", label=label)
        axes.plot(ROC_FPRS, ROC_FPRS, color="grey", linewidth=0.8, label="Chance")
        axes.set(xscale="log", xlim=(ROC_FPRS[0], 1), ylim=(0, 1.02))
        axes.set(xlabel="False-positive rate", ylabel="True-positive rate")
        axes.set_xticks([0.001, 0.01, 0.05, 0.2, 1], ["0.1%", "1%", "5%", "20%", "100%"])
        axes.grid(color="#eeeeee")
        axes.figure.legend(loc="outside lower center", ncols=2, fontsize=8)

    return render_chart(draw_curves, height=3.2)


def render_calibration_chart(bins: Sequence[Results]) -> str:
    """Plot a reliability diagram. A marker's area grows with its bin's row count."""

    def draw_bins(axes: Any) -> None:
        scores, fractions, counts = np.array([[b["score"], b["machine_fraction"], b["rows"]] for b in bins]).T
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        axes.plot(scores, fractions, color=BLUE, linewidth=1)
        axes.scatter(scores, fractions, s=10 + 150 * counts / counts.max(), color=BLUE, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Mean machine score", ylabel="Fraction of machine rows")

    return render_chart(draw_bins, height=3.2)


def render_confusion_matrix(matrix: Sequence[Sequence[int]], classes: Sequence[str]) -> str:
    """Plot `matrix`, normalized over each true class."""
    fractions = metrics.compute_ratio(np.array(matrix), np.sum(matrix, axis=1, keepdims=True))
    return _render_heat_map(fractions, ("True", classes), ("Predicted", classes), ".0%")


def render_tpr_heat_map(tprs: Mapping[str, Mapping[str, float | None]]) -> str:
    """Plot by domain and generator. The colour scale starts at the minimum, since TPRs cluster near 1."""
    values = np.array([list(row.values()) for row in tprs.values()], float)
    generators, minimum = list(next(iter(tprs.values()))), np.nanmin(values, initial=0.9)
    return _render_heat_map(values, ("Domain", list(tprs)), ("Generator", generators), ".3f", minimum)


def _render_heat_map(values: np.ndarray, rows: Axis, columns: Axis, format_spec: str, vmin: float = 0) -> str:
    def draw_cells(axes: Any) -> None:
        axes.pcolormesh(values, cmap="Blues", vmin=vmin, vmax=1)
        for (row, column), value in np.ndenumerate(values):
            text = "–" if np.isnan(value) else format(value, format_spec)
            color = "white" if value > (1 + vmin) / 2 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=color)
        axes.set_xticks(np.arange(width) + 0.5, [name[:30] for name in columns[1]], rotation=40, ha="right")
        axes.set_yticks(np.arange(height) + 0.5, [name[:30] for name in rows[1]])
        axes.set(xlabel=columns[0], ylabel=rows[0], ylim=(height, 0))

    height, width = values.shape
    return render_chart(draw_cells, width=2.2 + 0.48 * width, height=1.5 + 0.36 * height)


def _configure_axes(axes: Any, row_names: Sequence[str]) -> None:
    axes.set_yticks(range(len(row_names)), [name[:40] for name in row_names])
    axes.set(xlim=(0, 1), ylim=(len(row_names) - 0.5, -0.5), xlabel="mAP")
