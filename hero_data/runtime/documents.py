"""Generated documents, such as a dataset card or a report, which a user may edit or replace.

A document ends with a comment that has its checksum. One that does not match is the user's.
"""

import hashlib
import re
from contextlib import suppress

from upath import UPath

from hero_data.errors import CorruptFileError
from hero_data.runtime.output_directory import validate_targets
from hero_data.runtime.storage import read_json

CARD_FILE, REPORT_FILE, AUDIT_FILE = "README.md", "report.html", "audit.json"
# Release 0.1.0 wrote no checksum, so its cards and reports are recognized by their structure.
_UNSIGNED_PATTERN = re.compile(
    r"---\npretty_name: .*\nlanguage:\n- en\ntask_categories:\n- text-classification\ntags:\n(- .*\n){2}"
    r"configs:\n([- ] .*\n)+---\n\n# .*\n\n(> .*\n\n)?Human and machine-influenced .* generators\.\n\n"
    r"(\|.*\n)+\n`rejects/` .* checks\.\n\n(## Sources\n\n(- .*\n)+\n## Generators\n\n(\|.*\n)+\n)?"
    r"## Columns\n\n(\|.*\n)+"
    r"|<!doctype html>\n(.*\n){4}.* img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    r'<link rel="icon" href="data:,">\n(?s:.*)</main>\n</body>\n</html>\n?'
)


def sign_document(text: str) -> str:
    return f"{text}\n<!-- hero-data sha256:{hashlib.sha256(text.encode()).hexdigest()} -->\n"


def list_generated_documents(directory: UPath, *names: str) -> list[str]:
    """Return the files in `directory` that hero-data wrote as one of `names`, and that are unmodified."""
    candidates = [*names, *map(_get_alternative_name, names)]
    return [name for name in candidates if _is_generated(directory / name)]


def select_document_name(directory: UPath, name: str) -> str:
    """Return `name`, or an alternative such as `README.hero-data.md` if the user's file has that name."""
    generated_names = list_generated_documents(directory, name)
    if name in generated_names or not (directory / name).exists():
        return name
    validate_targets(directory, [_get_alternative_name(name)], generated_names)
    return _get_alternative_name(name)


def _get_alternative_name(name: str) -> str:
    return name.replace(".", ".hero-data.")


def _is_generated(path: UPath) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ".json":
        with suppress(CorruptFileError):
            audit = read_json(path)
            return isinstance(audit, dict) and {"fingerprint", "findings", "chance"} <= audit.keys()
        return False
    text = path.read_bytes().decode(errors="replace")
    is_signed = text == sign_document(text.rpartition("\n<!-- hero-data ")[0])
    return is_signed or bool(_UNSIGNED_PATTERN.fullmatch(text))
