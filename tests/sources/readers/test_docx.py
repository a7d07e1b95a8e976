import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from hero_data.sources.readers.extraction import extract_text
from tests.sources.document_files import create_docx, save_docx


def test_docx_has_title_and_paragraphs(source):
    text = source.generate_text(0)
    path = source.write_file("Essay.DOCX", create_docx("Report 0", text))
    assert source.read_rows(path) == [{"id": "Essay", "title": "Report 0", "text": text}]


def test_docx_accepts_tracked_changes_and_omits_hidden_text():
    document = docx.Document()
    document.sections[0].header.add_paragraph("The Harbour Gazette")
    paragraph = document.add_paragraph("The bridge is ")
    for markup in (
        "<w:del {}><w:r><w:delText>old</w:delText></w:r></w:del>",
        "<w:moveFrom {}><w:r><w:t>narrow</w:t></w:r></w:moveFrom>",
        "<w:ins {}><w:r><w:t>new</w:t></w:r></w:ins>",
        "<w:sdt {}><w:sdtContent><w:r><w:t>.</w:t></w:r></w:sdtContent></w:sdt>",
    ):
        paragraph._p.append(parse_xml(markup.format(nsdecls("w"))))
    paragraph.add_run("Hidden.").font.hidden = True
    document.add_table(1, 2).cell(0, 1).text = "In a table."
    document.add_paragraph("The end.")
    assert extract_text(save_docx(document), "a.docx") == "The bridge is new.\n\nIn a table.\n\nThe end."
