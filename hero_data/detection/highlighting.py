"""A text and its prediction, formatted for a terminal."""

from hero_data.detection.predictor import Prediction
from hero_data.text.terminal import escape_controls

COLOR_MARKERS, PLAIN_MARKERS = ("\x1b[30;43m", "\x1b[0m"), ("[[", "]]")


def highlight_text(text: str, prediction: Prediction, *, color: bool) -> str:
    """Return a summary line, then `text` with each span in color or in double brackets."""
    start_marker, end_marker = COLOR_MARKERS if color else PLAIN_MARKERS
    parts, offset = [escape_controls(" ".join(_summarize_prediction(prediction).split())), "\n"], 0
    for span in prediction.spans:
        parts += [escape_controls(text[offset : span.start]), start_marker]
        parts += [escape_controls(text[span.start : span.end]), end_marker]
        offset = span.end
    return "".join([*parts, escape_controls(text[offset:])]).rstrip()


def _summarize_prediction(prediction: Prediction) -> str:
    if prediction.flagged is None:
        summary = f"{prediction.id}: no decision ({prediction.reason})"
    else:
        rate = f" at a false-positive rate of {100 * prediction.fpr:g}%" if prediction.fpr else ""
        decision = "flagged" if prediction.flagged else "not flagged"
        summary = f"{prediction.id}: {decision}{rate}, score {prediction.flag_score:.3f}"
    return f"{summary}, {prediction.machine_fraction:.0%} machine text" if prediction.spans else summary
