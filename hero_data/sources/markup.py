"""Conversion of HTML and hard-wrapped lines to plain-text paragraphs."""

import html
import re
from collections import defaultdict
from html.entities import html5
from html.parser import HTMLParser
from itertools import pairwise
from statistics import median

from selectolax.lexbor import LexborHTMLParser

_BLOCK_TAGS = (
    "address article aside blockquote body caption center dd details div dl dt figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr html li main nav ol p pre section summary table tbody tfoot thead tr ul"
)
_DROPPED_TAGS = "aside audio button figcaption head iframe nav noscript script select style svg title video"
_INLINE_TAGS = (
    "a abbr b big br cite code col colgroup del em embed font i img input ins kbd label link mark meta "
    "option picture q s small source span strike strong sub sup td th time tt u var wbr"
)
_VOID_TAGS = frozenset("area base br col embed hr img input link meta source track wbr".split())
_TAG_NAMES = frozenset(f"{_BLOCK_TAGS} {_INLINE_TAGS}".split())
_TAG_START = re.compile(
    r"<(?:/?(?P<name>[a-z][\w:-]*+)(?P<attributes>\s[^<>]*+|/)?>|(?P<declaration>!--|!doctype|\?xml))?",
    re.IGNORECASE,
)
_CLOSING_TAG = re.compile(r"</([a-z][\w:-]*+)\s*+>")
_PARAGRAPH_TAG = re.compile(r"<p[\s>]", re.IGNORECASE)
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,32};)")
_PARAGRAPH_SEPARATOR, _LINE_SEPARATOR = "\u2029", "\u2028"
_SENTENCE_END = tuple('.!?:…"”')
_TAG_SEPARATORS = dict.fromkeys(_BLOCK_TAGS.split(), _PARAGRAPH_SEPARATOR) | {"td": " ", "th": " "}
# Building an HTML5 tree takes time proportional to the depth for each tag.
_MAX_TREE_DEPTH = 512


def strip_html(text: str) -> str:
    markup = _escape_non_tags(text) if "<" in text else text
    if "<" not in markup:
        return _ENTITY.sub(_unescape_entity, text)
    inner_text = _extract_text(markup)
    if _PARAGRAPH_TAG.search(text):
        inner_text = re.sub(r"(?<!\n)\n(?!\n)", " ", inner_text)
    return inner_text.replace(_PARAGRAPH_SEPARATOR, "\n\n").replace(_LINE_SEPARATOR, "\n")


def _extract_text(markup: str) -> str:
    if markup.count("<") > _MAX_TREE_DEPTH:
        parser = _StreamingParser()
        parser.feed(markup)
        parser.close()
        if parser.max_depth > _MAX_TREE_DEPTH:
            return "".join(parser.segments)
    tree = LexborHTMLParser(markup)
    tree.strip_tags(_DROPPED_TAGS.split(), recursive=True)
    for node in tree.css(",".join(_BLOCK_TAGS.split())):
        if node.tag not in ("html", "body"):
            node.insert_before(_PARAGRAPH_SEPARATOR)
            node.insert_after(_PARAGRAPH_SEPARATOR)
    for node in tree.css("br,td,th"):
        node.insert_after(_LINE_SEPARATOR if node.tag == "br" else " ")
    return tree.text()


class _StreamingParser(HTMLParser):
    """Extracts text in linear time, without a tree, and so without HTML5's repair of misnested tags."""

    def __init__(self) -> None:
        super().__init__()
        self.segments: list[str] = []
        self.max_depth = 0  # an overestimate, since an omitted end tag leaves its element open
        self._open_tags: list[str] = []
        self._dropped_starts = defaultdict[str, list[int]](list)  # indices of `segments`, by tag

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.segments.append(_LINE_SEPARATOR if tag == "br" else _TAG_SEPARATORS.get(tag, ""))
        if tag in _DROPPED_TAGS.split():
            self._dropped_starts[tag].append(len(self.segments) - 1)
        if tag not in _VOID_TAGS:
            self._open_tags.append(tag)
            self.max_depth = max(self.max_depth, len(self._open_tags))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        # HTML5 ignores the slash in `<div/>`, but not in SVG's `<path/>`.
        if self._dropped_starts["svg"] and tag not in _TAG_NAMES:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if starts := self._dropped_starts.get(tag):
            del self.segments[starts.pop() :]
        else:
            self.segments.append(_TAG_SEPARATORS.get(tag, ""))
        if self._open_tags[-1:] == [tag]:
            self._open_tags.pop()

    def handle_data(self, data: str) -> None:
        self.segments.append(data)


def _escape_non_tags(text: str) -> str:
    """The parser would drop `<jo@example.org>`, `a<b and c>d`, and everything after a literal `<script>`."""
    closed_tags = set(_CLOSING_TAG.findall(text.lower()))
    last_comment_end = text.rfind("-->")

    def is_tag(match: re.Match[str]) -> bool:
        if match["declaration"]:
            return match["declaration"] != "!--" or match.end() <= last_comment_end
        name, attributes = (match["name"] or "").lower(), (match["attributes"] or "").strip(" /")
        if attributes and "=" not in attributes:
            return name in closed_tags and " " not in attributes
        if name in closed_tags or name in _TAG_NAMES:
            return True
        return '="' in attributes and name not in _DROPPED_TAGS.split()

    return _TAG_START.sub(lambda match: match[0] if is_tag(match) else "&lt;" + match[0][1:], text)


def _unescape_entity(entity: re.Match[str]) -> str:
    # html.unescape alone would decode `&notice;` as `¬ice;`.
    return html.unescape(entity[0]) if entity[1] in html5 or entity[1][0] == "#" else entity[0]


def split_paragraphs(text: str) -> list[str]:
    """Return one paragraph per line of `text`, after joining hard-wrapped lines."""
    lines = [" ".join(line.split()) for line in text.splitlines()]
    line_pairs = [pair for pair in pairwise(lines) if all(pair)]
    widths = [len(line) for line, next_line in line_pairs if _ends_mid_sentence(line, next_line)]
    is_wrapped = bool(widths) and 4 * len(widths) >= len(line_pairs)
    wrap_width = 0.9 * median(widths) if is_wrapped else float("inf")
    paragraphs: list[list[str]] = []
    for previous, line in pairwise(["", *lines]):
        if not line:
            continue
        is_overflow = len(previous) + 1 + len(line.partition(" ")[0]) > wrap_width
        if previous and (is_overflow or _ends_mid_sentence(previous, line)):
            is_hyphenated = previous.endswith("-") and previous[-2:-1].isalnum()
            paragraphs[-1].append(line if is_hyphenated else " " + line)
        else:
            paragraphs.append([line])
    return ["".join(segments) for segments in paragraphs]


def _ends_mid_sentence(line: str, next_line: str) -> bool:
    return len(line) >= 20 and not line.endswith(_SENTENCE_END) and next_line[0].islower()
