import pytest

from hero_data.sources.readers.extraction import extract_text


def test_html_reads_main_text_of_web_page(source):
    text = source.generate_text(0)
    paragraphs = "".join(f"<p>{paragraph.replace(', ', ',\n')}</p>" for paragraph in text.split("\n\n"))
    page = f"""<!doctype html><title>Report 0 | Gazette</title><script>track()</script>
        <nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
        <article><h1>Report 0</h1>{paragraphs}</article>
        <div id="comments"><p>What a fine bridge this is.</p></div><footer>All rights reserved</footer>"""
    assert source.read_rows(source.write_file("a.html", page)) == [
        {"id": "a", "title": "Report 0", "text": text}
    ]


def test_html_export_retains_headings_and_repeated_lines(source):
    text = source.generate_text(0, paragraph_count=1)
    page = f"<h1>Report</h1><p>Yes.</p><p>{text}</p><h2>Later</h2><p>Yes.</p>"
    assert extract_text(page.encode(), "a.htm") == f"Yes.\n\n{text}\n\nLater\n\nYes."


@pytest.mark.parametrize(
    ("declaration", "encoding"), [("", "utf-8"), ("", "utf-16"), ('<meta charset="windows-1252">', "cp1252")]
)
def test_html_uses_declared_encoding(declaration, encoding):
    page = f"{declaration}<p>The café’s <code>door</code> &amp; window.</p>"
    assert extract_text(page.encode(encoding), "a.html") == "The café’s door & window."
