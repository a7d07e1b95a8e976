"""Generators of Word and PDF files."""

import io
import zlib

import docx


def save_docx(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def create_docx(title, text):
    document = docx.Document()
    document.add_heading(title, 0)
    for paragraph in text.split("\n\n"):
        document.add_paragraph(paragraph)
    return save_docx(document)


def draw_lines(lines, x=72, y=700, font_size=10):
    """Return the content stream of `lines` in Courier. An empty line leaves a gap."""
    escaped_lines = (line.replace("(", r"\(").replace(")", r"\)") for line in lines)
    operators = " ".join(f"({line}) Tj T*" for line in escaped_lines)
    return f"BT /F {font_size} Tf {1.2 * font_size} TL {x} {y} Td {operators} ET\n"


def create_pdf(*pages, trailer=""):
    """Return a PDF with a page for each content stream. A `bytes` stream is already compressed."""
    page_references = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    font = "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{page_references}]>>".encode(),
    ]
    for page in pages:
        stream = page if isinstance(page, bytes) else zlib.compress(page.encode("cp1252"))
        resources = f"/Resources<</Font<</F{font}>>>>/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{resources}>>".encode())
        objects.append(b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream))
    data, table = b"%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(data)}\n%%EOF"
    return data + end.encode()


def create_scanned_pdf():
    return create_pdf("612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI")


def create_encrypted_pdf():
    digest = "ab" * 32
    encryption = f"/Encrypt<</Filter/Standard/V 1/R 2/P -44/O<{digest}>/U<{digest}>>>/ID[<ab><ab>]"
    return create_pdf(draw_lines(["Secret."]), trailer=encryption)
