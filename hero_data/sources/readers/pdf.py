"""The text layer of a PDF, as lines with their positions."""

import ctypes
import math
import re
from collections import Counter

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from hero_data.sources.readers.pdf_layout import Line, build_text
from hero_data.sources.record import MAX_TEXT_CHARACTERS, DocumentError

# PDFium replaces a hyphen and the line break after it with U+0002.
_LINE = re.compile(r"[^\s\0\x02](?:[^\r\n\x02]*[^\s\0\x02])?\x02?")


def parse_pdf(data: bytes) -> tuple[str, str]:
    pages, scanned_page_count, character_count = [], 0, 0
    with _open_pdf(data) as pdf:
        for page in pdf:
            text_page = page.get_textpage()
            character_count += text_page.count_chars()
            if character_count > MAX_TEXT_CHARACTERS:
                raise DocumentError("too_large", f"exceeds the limit of {MAX_TEXT_CHARACTERS:,} characters")
            pages.append(_read_lines(text_page))
            scanned_page_count += len(pages[-1]) <= 1 and any(page.get_objects([pdfium_c.FPDF_PAGEOBJ_IMAGE]))
            page.close()
    if 2 * scanned_page_count > len(pages):
        detail = f"scanned: {scanned_page_count} of {len(pages)} pages are images without text; run OCR first"
        raise DocumentError("empty", detail)
    if not any(pages):
        raise DocumentError("empty", "no text layer; if the pages show text, run OCR first")
    return build_text(pages)


def _open_pdf(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
            raise DocumentError("malformed", "encrypted; save a copy without the password") from error
        raise DocumentError("malformed", "truncated, corrupt or not a PDF") from error


def _read_lines(text_page: pdfium.PdfTextPage) -> list[Line]:
    """Return the lines in the page's main direction, which excludes watermarks and margin stamps."""
    # Unlike `get_text_range`, this has exactly one character for each index of `text_page`.
    text = "".join(chr(pdfium_c.FPDFText_GetUnicode(text_page, i)) for i in range(text_page.count_chars()))
    lines = [_measure_line(text_page, match) for match in _LINE.finditer(text)]
    character_counts = Counter[int]()
    for line in lines:
        character_counts[line.angle] += len(line.text)
    return [line for line in lines if line.angle == max(character_counts, key=character_counts.__getitem__)]


def _measure_line(text_page: pdfium.PdfTextPage, match: re.Match[str]) -> Line:
    # A line's ends may be footnote marks or drop capitals, and PDFium's generated spaces have no font.
    middle = match.end() - len(match[0][len(match[0]) // 2 :].lstrip())
    matrix = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFText_GetMatrix(text_page, middle, matrix)
    angle = math.atan2(matrix.b, matrix.a)
    font_size = pdfium_c.FPDFText_GetFontSize(text_page, middle) * math.hypot(matrix.a, matrix.b)

    def get_origin(index: int) -> complex:
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium_c.FPDFText_GetCharOrigin(text_page, index, x, y)
        return complex(x.value, y.value) * complex(math.cos(angle), -math.sin(angle))

    # PDFium returns UTF-16 code units.
    text = match[0].replace("\x02", "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Line(
        text=" ".join(text.replace("\0", "").split()),
        left=get_origin(match.start()).real,
        right=get_origin(match.end() - 1).real + font_size / 2,
        baseline=get_origin(middle).imag,
        font_size=round(font_size, 1),
        angle=round(math.degrees(angle) / 10) * 10 % 360,
        is_artifact=_is_artifact(text_page, middle),
    )


def _is_artifact(text_page: pdfium.PdfTextPage, index: int) -> bool:
    """A tagged PDF marks its page headers, footers and watermarks as `Artifact`."""
    text_object = pdfium_c.FPDFText_GetTextObject(text_page, index)
    for mark_index in range(pdfium_c.FPDFPageObj_CountMarks(text_object)):
        name = (pdfium_c.FPDF_WCHAR * 16)()
        mark = pdfium_c.FPDFPageObj_GetMark(text_object, mark_index)
        pdfium_c.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), ctypes.c_ulong())
        if bytes(name).decode("utf-16-le", "replace").rstrip("\0") == "Artifact":
            return True
    return False
