from textwrap import wrap

import pytest

from hero_data.sources.readers.extraction import extract_text
from tests.sources.document_files import create_pdf, draw_lines


def extract_pages(*pages):
    return extract_text(create_pdf(*pages), "a.pdf")


@pytest.mark.parametrize("style", ["gap", "indent"])
def test_pdf_joins_lines_across_pages_without_headers(source, style):
    text = source.generate_text(0, paragraph_count=6)
    indent, gap = ("   ", []) if style == "indent" else ("", [""])
    lines = [line for part in text.split("\n\n") for line in wrap(part, 60, initial_indent=indent) + gap]
    pages = [
        draw_lines(["The Harbour Gazette"], y=760)
        + "".join(
            draw_lines([line.strip()], x=72 + 18 * line.startswith(" "), y=700 - 12 * row)
            for row, line in enumerate(lines[start : start + 8])
        )
        + draw_lines([f"Draft, sheet {start // 8 + 1}"], y=40)
        for start in range(0, len(lines), 8)
    ]
    pages[0] = draw_lines(["Report 0"], y=730, font_size=18) + pages[0]
    assert source.read_rows(source.write_file("a.pdf", create_pdf(*pages))) == [
        {"id": "a", "title": "Report 0", "text": text}
    ]


@pytest.mark.parametrize(
    ("line_end", "line_start", "expected"),
    [
        ("inter-", "national", "international"),
        ("how-", "ever", "however"),
        ("well-", "known", "well-known"),
        ("anti-", "American", "anti-American"),
        ("Zelen-", "skyy", "Zelenskyy"),
        ("co-", "operate to co-operate", "co-operate to co-operate"),
        ("1990-", "1995", "1990-1995"),
        ("said --", "but", "said -- but"),
    ],
)
def test_pdf_removes_only_line_break_hyphens(line_end, line_start, expected):
    page = draw_lines([f"The council of the town heard {line_end}", f"{line_start} today."])
    assert extract_pages(page) == f"The council of the town heard {expected} today."


def test_pdf_joins_columns_and_moves_footnotes_to_end():
    left = draw_lines(["The mayor opened the new", "bridge on Monday, and the"])
    footnote = draw_lines(["1 See the minutes."], y=100, font_size=8)
    right = draw_lines(["farmers crossed it before", "noon on their way to the"], x=320)
    expected = (
        "The mayor opened the new bridge on Monday, and the farmers crossed it before noon on their way"
    )
    text = extract_pages(left + right + footnote, draw_lines(["market."]))
    assert text == f"{expected} to the market.\n\n1 See the minutes."


@pytest.mark.parametrize(
    "decoration",
    [
        draw_lines(["Page 1 of 1"], y=40),
        draw_lines(["- 7 -"], y=760),
        f"/Artifact BMC {draw_lines(['The Harbour Gazette'], y=760)} EMC ",
        f"q 0 1 -1 0 40 0 cm {draw_lines(['PREPRINT'], x=300, y=0)} Q ",
    ],
)
def test_pdf_removes_decoration_of_single_page(decoration):
    page = decoration + draw_lines(["The mayor opened the new", "bridge on Monday."])
    assert extract_pages(page) == "The mayor opened the new bridge on Monday."
