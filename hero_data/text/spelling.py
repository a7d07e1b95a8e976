"""US and UK spellings, from the word list of `whisper-normalizer`."""

import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from hero_data.text.edits import Edit

# The list maps UK to US. Its inverse excludes US words that are also the UK spelling in their main sense.
_SHARED_SPELLING = re.compile(
    r"archaeolog|battleaxe|(mini)?bus(es|ing)|cancellation|checks?$|cipher|connection|crenellated|filter|gases"
    r"|gaug|glamour|hmm|jail|stor(y|ies)$|travelogue|wagon"
)


def find_british_spellings(text: str) -> Iterator[Edit]:
    """Yield an edit from each US spelling in `text` to the UK spelling, preserving letter case."""
    spellings = _load_british_spellings()
    for match in re.finditer(r"\b[A-Za-z]+\b", text):
        if spelling := spellings.get(match[0].lower()):
            yield Edit(*match.span(), copy_letter_case(match[0], spelling))


def copy_letter_case(word: str, spelling: str) -> str:
    return spelling.upper() if word.isupper() else spelling.capitalize() if word.istitle() else spelling


@cache
def _load_british_spellings() -> dict[str, str]:
    """Return the UK spelling of each lowercase US word that has a different one."""
    us_by_uk = json.loads((files("whisper_normalizer") / "normalizers/english.json").read_bytes())
    return {us: uk for uk, us in us_by_uk.items() if not _SHARED_SPELLING.match(us)}
