"""SVG charts as `data:` URLs for an <img>, which runs no scripts and sends no requests."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

BLUE = "#2b6cb0"
_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hero-data",  # makes the SVG deterministic
    "text.parse_math": False,  # labels are user input
}


def render_chart(draw: Callable[[Any], object], *, width: float = 5.2, height: float = 2.8) -> str:
    """Call `draw` on a matplotlib Axes of `width` by `height` inches, and return the chart's URL."""
    import matplotlib
    from matplotlib.figure import Figure

    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser renders the text, so matplotlib's fonts need not have the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def render_box_plot(groups: Mapping[str, Sequence[float]], x_label: str) -> str:
    """Plot the median, quartiles and range of each group, without outliers."""

    def draw_axes(axes: Any) -> None:
        axes.boxplot(
            list(groups.values()),
            tick_labels=[name[:30] for name in groups],
            orientation="horizontal",
            showfliers=False,
            widths=0.6,
            patch_artist=True,
            boxprops={"facecolor": "#cfe0f3", "edgecolor": BLUE},
            medianprops={"color": BLUE, "linewidth": 2},
        )
        axes.invert_yaxis()
        axes.set(xlim=(0, None), xlabel=x_label)

    return render_chart(draw_axes, height=0.8 + 0.25 * len(groups))


def render_scatter_plot(points: Sequence[tuple[float, float]], x_label: str, y_label: str) -> str:
    """Plot `points` and the line y = x."""

    def draw_axes(axes: Any) -> None:
        axes.scatter(*zip(*points, strict=True), s=14, alpha=0.5, color=BLUE, linewidths=0)
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        axes.set(xlabel=x_label, ylabel=y_label)

    return render_chart(draw_axes)
