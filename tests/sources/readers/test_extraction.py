import gzip
import io
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from hero_data.errors import InputError
from hero_data.sources.readers import isolation
from hero_data.sources.readers.extraction import extract_text
from tests.sources.document_files import (
    create_docx,
    create_encrypted_pdf,
    create_pdf,
    create_scanned_pdf,
    draw_lines,
)

OLE_HEADER = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)
VALID_PDF = create_pdf(draw_lines(["The bridge is new."]))


def create_docx_bomb():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index in range(21):
            archive.writestr(f"word/{index}.xml", bytes(10**7))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", b"\xef\xbb\xbfOne.\r\n\r\nTwo."),
        ("a.md", b"# Title\n\n*One.*\n\nTwo."),
        ("a.html", b"<h1>Title</h1><p>One.<p>Two."),
    ],
)
def test_extract_text_reads_text_formats(name, data):
    assert extract_text(data, name) == "One.\n\nTwo."


@pytest.mark.parametrize(
    ("name", "create_data", "cause"),
    [
        ("a.pdf", create_scanned_pdf, "scanned.*OCR"),
        ("a.pdf", create_encrypted_pdf, "encrypted"),
        ("a.pdf", lambda: create_pdf(""), "no text layer"),
        ("a.pdf", lambda: VALID_PDF[:100], "corrupt"),
        ("a.pdf", bytes, "empty"),
        ("a.pdf.gz", lambda: gzip.compress(bytes(51 * 10**6), 1), "limit of 50 MB"),
        ("a.doc", lambda: OLE_HEADER, r"old binary \.doc"),
        ("a.docx", lambda: OLE_HEADER + "EncryptionInfo".encode("utf-16-le"), "encrypted"),
        ("a.docx", lambda: create_docx("Title", "Text.")[:-500], "corrupt"),
        ("a.docx", lambda: VALID_PDF, r"not a \.docx"),
        ("a.docx", create_docx_bomb, "limit of 200 MB"),
        ("a.html", lambda: b"<p>The caf\xe9 is open.</p>", "encoding"),
        ("a.html", lambda: b"<script>render()</script>", "no main text"),
        ("a.html", lambda: b"<p>" * 200_001, "limit of 200,000 tags"),
        ("a.txt", lambda: b"caf\xe9", "not utf-8"),
        ("a.txt", lambda: b"a " * 500_001, "limit is 1,000,000"),
        ("a.csv", lambda: b"text\nOne.", "unsupported file type"),
    ],
)
def test_extract_text_names_cause_of_failure(name, create_data, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        extract_text(create_data(), name)


@pytest.mark.parametrize(
    ("limit", "value", "cause"), [("MAX_MEMORY_MB", 100, "of memory"), ("MAX_CPU_SECONDS", 0, "of CPU time")]
)
def test_parser_is_stopped_at_limit_and_restarts(monkeypatch, limit, value, cause):
    compressor = zlib.compressobj(1)
    stream = b"".join(compressor.compress(b"q Q " * 10**6) for _ in range(50)) + compressor.flush()
    with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
        patch.setattr(isolation, limit, value)
        extract_text(create_pdf(stream), "bomb.pdf")
    assert extract_text(VALID_PDF, "a.pdf") == "The bridge is new."


def test_parser_crash_is_input_error():
    with pytest.raises(InputError, match="crashed"):
        isolation.ParserProcess().run_parser("sys:exit", b"")


def test_extract_text_is_thread_safe():
    texts = [f"Bridge {number} is new." for number in range(20)]
    files = [create_pdf(draw_lines([text])) for text in texts]
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(extract_text, files, ["a.pdf"] * len(files))) == texts


def test_source_rejects_unreadable_document_and_reads_others(source):
    source.write_file("essay.docx", create_docx("Title", source.generate_text(0)))
    source.write_file("scan.pdf", create_scanned_pdf())
    assert [row["id"] for row in source.read_rows(source.directory)] == ["essay"]
    [skipped] = source.read_skipped(source.directory)
    assert (skipped.location, skipped.reason, skipped.detail[:7]) == ("scan.pdf", "empty", "scanned")
