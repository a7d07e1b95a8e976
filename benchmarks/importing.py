"""Time and memory of importing a synthetic RAID file in which an article's rows are not adjacent.

python -m benchmarks.importing [GIGABYTES]
"""

import csv
import sys
import tempfile
import uuid
from itertools import product
from pathlib import Path

from benchmarks.scale import measure_command
from hero_data import open_corpus
from tests.fake_server import generate_prose

HEADER = "id adv_source_id source_id model decoding repetition_penalty attack domain title prompt generation"
SETTINGS = [("human", "", ""), *product("abcdefgh", ("greedy", "sampling"), ("no", "yes"))]
ATTACKS = ("none", "whitespace", "number", "synonym", "homoglyph", "paraphrase")
ROW_BYTES = 2100  # as in RAID's training file


def write_raid(path, byte_count):
    paragraphs = [generate_prose(seed, 6) for seed in range(5000)]
    source_indices = range(byte_count // ROW_BYTES // len(SETTINGS) // len(ATTACKS) + 1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER.split())
        for index, (attack, setting, source_index) in enumerate(product(ATTACKS, SETTINGS, source_indices)):
            body = "\n\n".join(paragraphs[index * stride % 5000] for stride in (1, 3, 7, 11, 13))
            text, domain = f'"Text {index}."\n\n{body}', f"domain-{source_index % 8}"
            ids = uuid.uuid4(), uuid.uuid4(), uuid.UUID(int=source_index)
            writer.writerow([*ids, *setting, attack, domain, "Title", "Prompt", text])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        path, corpus = Path(directory, "train.csv"), Path(directory, "corpus")
        write_raid(path, int(float(sys.argv[1] if sys.argv[1:] else 2) * 1e9))
        measurement = measure_command("import", path, "--out", corpus)
        print(f"{path.stat().st_size / 1e9:.2f} GB:", measurement, flush=True)
        row_count = open_corpus(corpus).rows().count_rows()
        print(f"verify, of {row_count:,} rows:", measure_command("verify", corpus))
