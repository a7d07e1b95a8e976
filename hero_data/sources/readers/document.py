"""Word, PDF and HTML files, with one record per file."""

from hero_data.manifest.source import ReaderConfig
from hero_data.sources.files import File
from hero_data.sources.readers.isolation import ParserProcess
from hero_data.sources.record import Columns, DocumentError, Record, Records

MAX_FILE_MB = 50
_parser_process = ParserProcess()


def read_document(parser_name: str, file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    """`parser_name` is `module:function` in this package. The function returns a title and a text."""
    with file.open_binary() as stream:
        data = stream.read(MAX_FILE_MB * 10**6 + 1)
    try:
        if len(data) > MAX_FILE_MB * 10**6:
            raise DocumentError("too_large", f"exceeds the limit of {MAX_FILE_MB} MB")
        if not data:
            raise DocumentError("empty", "the file is empty")
        title, text = _parser_process.run_parser(f"{__package__}.{parser_name}", data)
    except DocumentError as error:
        raise DocumentError(error.reason, error.detail, str(file)) from None
    yield Record(*file.locate_file(), {"title": title, "text": text})
