"""Repair of the demo news, whose publisher lost most non-ASCII characters.

Models do not produce this corruption, so a detector would learn it as a feature of human text.
Unambiguous cases are repaired, and articles with any other are rejected.
"""

import re
from urllib.parse import urlsplit

from hero_data.manifest.source import ReaderConfig
from hero_data.sources.files import File
from hero_data.sources.readers.csv import read_csv
from hero_data.sources.record import Columns, Record, Records, Unreadable
from hero_data.text.sentences import has_sentence_ending, split_sentences

_HYPHEN_DETAIL = "this outlet's no-break spaces became hyphens, which cannot be told from real ones"
CORRUPT_OUTLETS = {
    "www.aljazeera.com": _HYPHEN_DETAIL,
    "www.dw.com": _HYPHEN_DETAIL,
    "www.huffingtonpost.com": _HYPHEN_DETAIL,
    "www.rte.ie": _HYPHEN_DETAIL,
    "europe.chinadaily.com.cn": "this outlet's headings and captions run into its sentences",
}
_DATELINE = re.compile(r"^.{0,70}?/ ?TASS ?/\.? *")
_PUNCTUATION = re.compile(r' "\?(?=\w)|"\?(?=[\w"(])|"')
_CORRUPTION = re.compile(
    r'"\?|\ufffd|\w\?\w| \?|\?\?|\w"\w|\w\'[rvl]\b'
    r'|[a-z][.,:"]-|\w-"| -[A-Za-z]|[a-z]- (?!and|or|to)'
    r"|(?<!-)\b(?:the|a|an|with|that|was|said|from|his|her)-|(?<!-)\b\w+-(?:the|a|with|that|was|said) "
)
_BOILERPLATE = re.compile(
    r"https?:|www\.|\.com/|\.co\.uk|\w@\w| @\w|Media playback"
    r"|contributed (?:to this|reporting)|contact (?:us|number)|[Ff]ollow us|your (?:experiences|stories)"
    r"|\b(?:READ|Read|WATCH|Watch|Related|RELATED|MORE)(?: more| MORE)?:"
)
_MAX_FOOTER_SENTENCES = 6


def read_demo(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    for record in read_csv(file, config, ("text",)):
        yield _repair_record(record) if isinstance(record, Record) else record


def _repair_record(record: Record) -> Record | Unreadable:
    article_id, raw_text = record.fields["article_id"], record.fields["text"]
    title, text = repair_text(record.fields["title"]), _strip_footer(repair_text(_DATELINE.sub("", raw_text)))
    detail = CORRUPT_OUTLETS.get(urlsplit(record.fields["article_source_link"]).netloc)
    for cause, pattern in (("lost characters", _CORRUPTION), ("parts of the web page", _BOILERPLATE)):
        if not detail and (match := pattern.search(f"{title} {text}")):
            detail = f"{cause} in {match.string[max(match.start() - 20, 0) : match.end() + 20]!r}"
    if detail and raw_text.strip():
        return Unreadable(record.file, record.location, article_id, "damaged", detail, raw_text)
    fields = {"title": title, "text": text or raw_text, "id": article_id}
    return Record(record.file, record.location, article_id, fields)


def repair_text(text: str) -> str:
    """Replace `"?`, which encodes a dash, an apostrophe or a closing quote together with the next space."""
    is_in_quote = False

    def restore_punctuation(match: re.Match[str]) -> str:
        nonlocal is_in_quote
        before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        if match[0] == ' "?':
            return " — "
        if match[0] == '"':
            if before.isalpha() and after.isalpha():
                return "'" if after in "st" else '"'
            is_in_quote = not before.strip(" (") and after != " "
            return '"'
        if before == "s":
            # Inside a quotation this is ambiguous: a closing quote, or a plural possessive.
            return match[0] if is_in_quote else "' "
        was_in_quote, is_in_quote = is_in_quote, False
        return '" ' if was_in_quote else match[0]

    return " ".join(_PUNCTUATION.sub(restore_punctuation, text).split())


def _strip_footer(text: str) -> str:
    sentences = split_sentences(text)
    tail = range(max(len(sentences) - _MAX_FOOTER_SENTENCES, 0), len(sentences))
    del sentences[next((index for index in tail if _BOILERPLATE.search(sentences[index])), len(sentences)) :]
    while sentences and (not has_sentence_ending(sentences[-1]) or sentences[-1].rstrip().endswith("?")):
        sentences.pop()
    return "".join(sentences).rstrip()
