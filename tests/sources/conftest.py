import csv
import json
import os
import random
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hero_data.sources.article import Article, Skipped
from hero_data.sources.read import read_articles

OCCUPATIONS = "teacher mayor farmer doctor driver painter sailor baker judge nurse pilot tailor".split()
VERBS = "watched repaired described visited measured painted praised opened bought cleaned".split()
ADJECTIVES = "old narrow wooden quiet famous broken yellow crowded small northern".split()
BUILDINGS = "bridge school market harbour garden library station church factory tower".split()
EVENTS = "storm election winter meeting holiday harvest concert flood wedding strike".split()


class FakeSource:
    """Generates synthetic articles, writes them in any format, and reads them back."""

    def __init__(self, directory):
        self.directory = directory

    def generate_text(self, seed, paragraph_count=3):
        choose = random.Random(seed).choice

        def generate_sentence():
            return (
                f"The {choose(OCCUPATIONS)} {choose(VERBS)} the {choose(ADJECTIVES)} {choose(BUILDINGS)}, "
                f"which a {choose(OCCUPATIONS)} had {choose(VERBS)} before the {choose(EVENTS)}."
            )

        return "\n\n".join(" ".join(generate_sentence() for _ in range(3)) for _ in range(paragraph_count))

    def generate_rows(self, row_count=3, start=0):
        indices = range(start, start + row_count)
        return [{"id": f"{n:03}", "title": f"Report {n}", "text": self.generate_text(n)} for n in indices]

    def write_file(self, name, content):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_table(self, name, rows, **dialect):
        path = self.write_file(name, "")
        if path.suffix in (".csv", ".tsv"):
            with path.open("w", encoding="utf-8", newline="") as file:
                defaults = {"delimiter": "," if path.suffix == ".csv" else "\t", "lineterminator": "\n"}
                csv.writer(file, **defaults | dialect).writerows([rows[0], *(row.values() for row in rows)])
        elif path.suffix == ".jsonl":
            self.write_file(name, "".join(json.dumps(row) + "\n" for row in rows))
        elif path.suffix == ".json":
            self.write_file(name, json.dumps(rows, indent=1, ensure_ascii=False))
        elif path.suffix == ".parquet":
            pq.write_table(pa.Table.from_pylist(rows), path)
        else:
            workbook = openpyxl.Workbook()
            for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
                workbook.active.append(row)
            workbook.save(path)
        return path

    def read_rows(self, path, format=None, **options):
        articles = [item for item in read_articles(path, format, **options) if isinstance(item, Article)]
        return [{"id": item.original_id, "title": item.title, "text": item.text} for item in articles]

    def read_skipped(self, path, format=None, **options):
        return [item for item in read_articles(path, format, **options) if isinstance(item, Skipped)]


@pytest.fixture
def source(tmp_path):
    return FakeSource(tmp_path)


@pytest.fixture
def real_data_directory():
    if "HERO_TEST_DATA" not in os.environ:
        pytest.skip("HERO_TEST_DATA is not set to the directory of public samples")
    return Path(os.environ["HERO_TEST_DATA"])
