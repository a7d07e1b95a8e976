"""Reconstruction of paragraphs from the lines of a PDF. Positions are in points, and increase upwards."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low

from hero_data.text.lexicon import is_english_word

# The number of lines at the top, and at the bottom, of a page that may be a header or footer.
MAX_MARGIN_LINES = 2
# The number of lines before and after a line from which its column's edges are estimated.
COLUMN_WINDOW = 8
_PAGE_NUMBER = re.compile(r"\W*(page )?(\d{1,4}|[ivx]{1,5})(( of | ?/ ?)\d+)?[\s)\]|–—-]*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?:…][\"'”’)\]]*\d{0,2}$")
_LINE_BREAK = re.compile(r"\b([^\W\d_]+)-\n([^\W\d_]+)|(?<=[^\s-][-–—/])\n|\xad\n?")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    left: float
    right: float
    baseline: float
    font_size: float
    angle: int = 0
    is_artifact: bool = False
    indent: float = 0  # from the left edge of its column
    free_width: float = 0  # to the right edge of its column


def build_text(pages: list[list[Line]]) -> tuple[str, str]:
    """Return the title and the text. Footnotes follow the text, so that they interrupt no sentence."""
    pages = [_measure_columns(lines) for lines in _remove_margin_lines(pages)]
    character_counts = Counter[float]()
    for line in (line for lines in pages for line in lines):
        character_counts[line.font_size] += len(line.text)
    body_size = max(character_counts, key=character_counts.__getitem__, default=0)
    body, footnotes = list[Line](), list[Line]()
    for lines in pages:
        end = max((i + 1 for i, line in enumerate(lines) if line.font_size > 0.92 * body_size), default=None)
        body += lines[:end]
        footnotes += lines[end:] if end else []
    paragraphs = _join_lines(_group_paragraphs(body) + _group_paragraphs(footnotes))
    has_title = len(paragraphs) > 1 and body[0].font_size > 1.15 * body_size
    return paragraphs[0] if has_title else "", "\n\n".join(paragraphs[has_title:])


def _remove_margin_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Remove page numbers, artifacts, and lines that recur at a baseline where most lines recur."""
    candidates: dict[int, list[Line]] = defaultdict(list)
    margin_lines = set[Line]()
    for lines in pages:
        baselines = sorted({round(line.baseline) for line in lines})
        for line in lines:
            baseline = round(line.baseline)
            if baseline in baselines[:MAX_MARGIN_LINES] + baselines[-MAX_MARGIN_LINES:]:
                candidates[baseline].append(line)
            if baseline in (baselines[0], baselines[-1]) and _PAGE_NUMBER.fullmatch(line.text):
                margin_lines.add(line)
    for lines in candidates.values():
        patterns = [re.sub(r"\d+", "0", line.text) for line in lines]
        counts = Counter(patterns)
        repeated = [line for line, pattern in zip(lines, patterns, strict=True) if counts[pattern] > 1]
        if 2 * len(repeated) > len(lines):
            margin_lines.update(repeated)
    remaining = [[line for line in lines if line not in margin_lines] for lines in pages]
    # Some programs mark all of a page's text as an artifact.
    return [[line for line in lines if not line.is_artifact] or lines for lines in remaining]


def _measure_columns(lines: list[Line]) -> list[Line]:
    measured = []
    for index, line in enumerate(lines):
        window = lines[max(index - COLUMN_WINDOW, 0) : index + COLUMN_WINDOW + 1]
        column = [other for other in window if abs(other.left - line.left) <= 4 * abs(line.font_size)]
        left, right = min(other.left for other in column), max(other.right for other in column)
        measured.append(replace(line, indent=line.left - left, free_width=right - line.right))
    return measured


def _group_paragraphs(lines: list[Line]) -> list[list[Line]]:
    gaps = [(a.baseline - b.baseline, a) for a, b in pairwise(lines) if not _SENTENCE_END.search(a.text)]
    line_spacing = median_low([gap / a.font_size for gap, a in gaps if gap > 0 < a.font_size] or [1.2])
    paragraphs = [lines[:1]] if lines else []
    for previous, line in pairwise(lines):
        if _is_paragraph_break(previous, line, line_spacing):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _is_paragraph_break(previous: Line, line: Line, line_spacing: float) -> bool:
    """`line_spacing` is the distance between the baselines of a paragraph, relative to the font size."""
    size, ends_sentence = previous.font_size, bool(_SENTENCE_END.search(previous.text))
    gap = previous.baseline - line.baseline
    size_change = abs(line.font_size - size)
    continues_sentence = not ends_sentence and line.text[:1].islower() and size_change < 0.15 * size
    if abs(gap) < size / 2 or continues_sentence:
        return False
    first_word_width = (len(line.text.partition(" ")[0]) + 1) * 0.7 * size
    return (
        size_change > 0.12 * size
        or gap > 1.2 * line_spacing * size
        or previous.free_width > first_word_width + size
        or (ends_sentence and line.indent - previous.indent > 0.8 * size)
    )


def _join_lines(paragraphs: list[list[Line]]) -> list[str]:
    texts = ["\n".join(line.text for line in lines).translate(_LIGATURES) for lines in paragraphs]
    words = set(re.findall(r"(?=\b(\w+-\w+))", "\n".join(texts).lower()))
    words.update(re.findall(r"\w+", "\n".join(texts).lower()))

    def join_word(match: re.Match[str]) -> str:
        if not match[1]:
            return ""
        return match[1] + ("-" if _is_compound(match[1], match[2], words) else "") + match[2]

    return [_LINE_BREAK.sub(join_word, text).replace("\n", " ") for text in texts]


def _is_compound(head: str, tail: str, document_words: set[str]) -> bool:
    """Return whether the hyphen between `head` and `tail`, at the end of a line, is part of the spelling."""
    if f"{head}-{tail}".lower() in document_words or (tail[0].isupper() and not tail.isupper()):
        return True
    if (head + tail).lower() in document_words or is_english_word(head + tail):
        return False
    return head.isupper() or (is_english_word(head) and is_english_word(tail))
