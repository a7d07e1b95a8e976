"""GoodNews, in its published layout."""

from dataclasses import replace

from hero_data.manifest.source import ReaderConfig
from hero_data.sources.files import File
from hero_data.sources.readers.json import read_json
from hero_data.sources.record import Columns, Record, Records


def read_goodnews(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    for record in read_json(file, config, ("article",)):
        if isinstance(record, Record):
            headline = record.fields.get("headline")
            title = headline.get("main") if isinstance(headline, dict) else headline
            record = replace(record, fields={"title": title, "text": record.fields.get("article")})
        yield record
