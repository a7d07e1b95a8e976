"""The main text of a web page, without its navigation, advertisements and comments."""

import trafilatura
from selectolax.lexbor import LexborHTMLParser

from hero_data.sources.markup import split_paragraphs, strip_html
from hero_data.sources.record import DocumentError

MAX_TAG_COUNT = 200_000


def parse_html(data: bytes) -> tuple[str, str]:
    if data.count(b"<") > MAX_TAG_COUNT:
        raise DocumentError("too_large", f"exceeds the limit of {MAX_TAG_COUNT:,} tags")
    # Unlike trafilatura, which guesses the encoding, this parser reads its declaration as a browser does.
    page = LexborHTMLParser(data, encoding=True)
    heading = page.css_first("h1") or page.css_first("head > title")
    title = " ".join(heading.text().split()) if heading else ""
    page.unwrap_tags(["code", "q"])  # trafilatura would make each a paragraph.
    markup = page.html
    if page.body and page.css_first("body > p, body > .WordSection1") and not page.css_first("article, main"):
        # An exported document has no container, without which trafilatura drops headings and repeated lines.
        markup = f"<html><body><article>{page.body.inner_html}</article></body></html>"
    content = trafilatura.extract(markup, output_format="html", include_comments=False, favor_recall=True)
    paragraphs = split_paragraphs(strip_html(content or "").replace("\xad", ""))
    text = "\n\n".join(paragraphs[1:] if paragraphs[:1] == [title] and paragraphs[1:] else paragraphs)
    if "\ufffd" in text and "\ufffd".encode() not in data:
        raise DocumentError(
            "damaged", "not in its declared encoding; convert it to UTF-8, or correct `<meta charset>`"
        )
    if not text:
        raise DocumentError("empty", "no main text; if scripts render the page, save it from a browser")
    return title, text
