"""The body text of a Word document, with its tracked changes accepted."""

import io
from zipfile import ZipFile

from docx.opc.constants import CONTENT_TYPE
from docx.package import Package
from docx.text.paragraph import Paragraph

from hero_data.sources.record import DocumentError

MAX_UNCOMPRESSED_MB = 200
_OLE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_PARAGRAPHS = ".//w:p[not(ancestor::w:txbxContent)]"
# python-docx's `Paragraph.text` omits tracked insertions, content controls and simple fields.
_VISIBLE_RUNS = (
    ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent"
    " or w:rPr/w:vanish[not(@w:val='0' or @w:val='false')])]"
)


def parse_docx(data: bytes) -> tuple[str, str]:
    _validate_container(data)
    part = Package.open(io.BytesIO(data)).main_document_part
    if part.content_type != CONTENT_TYPE.WML_DOCUMENT_MAIN:
        raise DocumentError("malformed", "another kind of Office file; save it as .docx")
    title, paragraphs = "", list[str]()
    for element in part.element.xpath(_PARAGRAPHS):
        text = "".join(run.text for run in element.xpath(_VISIBLE_RUNS)).replace("\xad", "").strip()
        if not text:
            continue
        style = None if title or paragraphs else Paragraph(element, part).style
        if style and style.name in ("Title", "Heading 1"):
            title = text
        else:
            paragraphs.append(text)
    return title, "\n\n".join(paragraphs)


def _validate_container(data: bytes) -> None:
    if data.startswith(_OLE_SIGNATURE):
        if "EncryptionInfo".encode("utf-16-le") in data:
            raise DocumentError("malformed", "encrypted; save a copy without the password")
        raise DocumentError("malformed", "in the old binary .doc format; save it as .docx")
    if not data.startswith(b"PK"):
        raise DocumentError("malformed", "not a .docx file; open it in a word processor and save it as .docx")
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_MB * 10**6:
            raise DocumentError(
                "too_large", f"exceeds the limit of {MAX_UNCOMPRESSED_MB} MB when decompressed"
            )
