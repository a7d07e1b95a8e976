"""Conversion of Markdown to plain text.

Regular expressions replace a parser: responses are often invalid Markdown, and plain text must not change.
"""

import html
import re

from hero_data.text.normalization import apply_rules
from hero_data.text.sentences import has_sentence_ending

_RULE_OR_FENCE = re.compile(r"(?:```|~~~)[\w-]*|(?:[-*_=~—–#|:] *+){3,}+|[#>*]")
_BLOCK_MARKUP = re.compile(r"^(?:> ?)*+(?:#{1,6} ++|#{2,6}|[-*+•●▪] ++|\d{1,2}[.)] ++)?")
_ATX_HEADING = re.compile(r"#{1,6} |#{2,6}\w")
_BOLD_LINE = re.compile(r"(\*\*|__)(?:(?!\1).)+\1:?|<h[1-6]>.*")
_PRONOUN_OR_COPULA = re.compile(r"\b(?:I|me|you|we|he|she|it|they|is|are|was)\b", re.IGNORECASE)
_INLINE_RULES = {
    r"\\([*_#\[\]`>])": r"\1",
    r"!\[[^\[\]]*+\]\([^()]*+\)": "",
    r"\[([^\[\]]++)\] ?\((?:https?:|www\.|/|#)[^()]*+\)": r"\1",
    r"</?(?:p|br|div|li|ul|ol|h[1-6]) ?/?>": " ",
    r"</?(?:b|i|u|em|strong)>|```|~~": "",
    r"`([^`']++)`": r"\1",
    r"(?<!\w)_{1,3}+([^_\s][^_]*+)_{1,3}+(?!\w)": r"\1",
    r"(?<![*A-Za-z0-9])\*{1,3}+([^*\s][^*]*+)\*{1,3}+": r"\1",
    # Remove unpaired asterisks, except those in "f***" or "2 * 3".
    r"(?<![\w*])(?<!\d )\*++|(?<=\w\w\w)\*++(?!\w)": "",
}
_INLINE_MARKUP = re.compile(r"[*_`\[<~\\]")
_ENTITY = re.compile(r"&(?:[a-z]{2,8}|#\d{2,6}|#x[0-9a-fA-F]{2,5});")
_MAX_HEADING_LENGTH = 160


def strip_markdown(line: str) -> str:
    """Return `line` without markup. A horizontal rule or a code fence becomes an empty string."""
    line = line.strip()
    if _RULE_OR_FENCE.fullmatch(line):
        return ""
    if line.startswith("|") and line.endswith("|"):
        line = ", ".join(cell.strip() for cell in line.strip("|").split("|"))
    if _ATX_HEADING.match(line):
        line = line.rstrip("#")
    line = _BLOCK_MARKUP.sub("", line)
    if _INLINE_MARKUP.search(line):
        line = apply_rules(_INLINE_RULES, line)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), line).strip()


def is_marked_heading(line: str) -> bool:
    """Return whether `line` has heading markup or is entirely bold."""
    line = line.strip()
    return len(line) <= _MAX_HEADING_LENGTH and bool(_ATX_HEADING.match(line) or _BOLD_LINE.fullmatch(line))


def is_section_heading(line: str, previous_line: str) -> bool:
    """Return whether `line` is marked as a heading and is not a sentence, since bold also marks emphasis."""
    if not is_marked_heading(line) or has_sentence_ending(text := strip_markdown(line)):
        return False
    is_speech = text.endswith((",", '"', "”")) or text.startswith("(") or _PRONOUN_OR_COPULA.search(text)
    return line.lstrip().startswith("#") or not (strip_markdown(previous_line) or is_speech)
