import csv
import json
import os
from collections import Counter
from pathlib import Path

import pytest

from hero_data import InputError, import_corpus, verify_corpus
from hero_data.text.attacks import ATTACKS

TEXT = ' Sure! Here it is:\r\n\r\nIt\u200b said  “so”, and "more".\n'


def create_raid_row(source, model="human", attack="none", decoding="", penalty="", text=None):
    return {
        "id": f"{source} {model} {attack} {decoding} {penalty}".strip(),
        "source_id": f"s{source}",
        "model": model,
        "decoding": decoding,
        "repetition_penalty": penalty,
        "attack": attack,
        "domain": "news",
        "generation": f" Text {source}." if text is None else text,
    }


def read_rows_and_rejects(corpus):
    corpus = verify_corpus(corpus.directory)
    return corpus.rows().to_table().to_pylist(), corpus.rejects().to_table().to_pylist()


@pytest.fixture
def raid_importer(tmp_path):
    def import_rows(rows, format=None, **options):
        with (tmp_path / "train.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return read_rows_and_rejects(
            import_corpus(tmp_path / "train.csv", tmp_path / "corpus", format, **options)
        )

    return import_rows


@pytest.fixture
def coling_importer(tmp_path):
    def import_rows(sizes, **options):
        records = [
            {
                "source": source,
                "sub_source": "x",
                "model": model,
                "label": int(model != "human"),
                "text": f"{n} {model} {source}",
            }
            for (model, source), size in sizes.items()
            for n in range(size)
        ]
        (tmp_path / "task1").mkdir(exist_ok=True)
        for name, half in [("train", records[::2]), ("dev", records[1::2])]:
            lines = (json.dumps({"id": n, **record}) + "\n" for n, record in enumerate(half))
            (tmp_path / "task1" / f"{name}.jsonl").write_text("".join(lines))
        return read_rows_and_rejects(import_corpus(tmp_path / "task1", tmp_path / "corpus", **options))

    return import_rows


def test_raid_preserves_ids_columns_and_text(raid_importer):
    input_rows = [
        create_raid_row(1),
        create_raid_row(1, attack="number"),
        create_raid_row(1, "mpt", "none", "greedy", "no", TEXT),
        create_raid_row(1, "mpt", "paraphrase", "sampling", "yes", TEXT),
    ]
    rows, rejects = raid_importer(input_rows)
    assert not rejects and [(row["id"], row["text"]) for row in rows] == [
        (r["id"], r["generation"]) for r in input_rows
    ]
    assert [
        (row["source"], row["label"], row["generator"], row["decoding"], row["attack"]) for row in rows
    ] == [
        ("news", "human", None, None, None),
        ("news", "human", None, None, "number"),
        ("news", "generated", "mpt", "greedy", None),
        ("news", "generated", "mpt", "sampling_penalty", "paraphrase"),
    ]


def test_raid_split_is_equal_with_and_without_attacks(raid_importer):
    attacked = [create_raid_row(n, attack="number", text=f"Text {n + 0.5}.") for n in range(1000)]
    clean = [create_raid_row(n) for n in range(1000)]
    splits = {(row["original_id"], row["split"]) for row in raid_importer(attacked + clean)[0]}
    assert splits == {(row["original_id"], row["split"]) for row in raid_importer(clean)[0]}
    sizes = Counter(split for _, split in splits)
    assert sizes.total() == 1000 and 2 < sizes["validation"] < 20 and 50 < sizes["test"] < 95


def test_raid_rejects_duplicate_empty_and_malformed_rows(raid_importer):
    rows, rejects = raid_importer(
        [create_raid_row(1), create_raid_row(1), create_raid_row(2, text=" "), create_raid_row(3, model="")]
    )
    assert len(rows) == 1 and sorted(item["reason"] for item in rejects) == [
        "duplicate",
        "empty",
        "malformed",
    ]


@pytest.mark.parametrize("column", list(create_raid_row(0)))
def test_raid_error_names_missing_column(raid_importer, column):
    with pytest.raises(InputError, match=f"has no column `{column}`|Expected {column}"):
        raid_importer([{name: cell for name, cell in create_raid_row(0).items() if name != column}], "raid")


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (create_raid_row(0, attack="typo"), {}, "line 2: unknown attack `typo`"),
        (
            create_raid_row(0, "mpt", decoding="beam", penalty="no"),
            {},
            "line 2: unknown decoding setting `beam`",
        ),
        (create_raid_row(0, "mpt", decoding="greedy", penalty="1.2"), {}, "`repetition_penalty` `1.2`"),
        ({"id": "1", "generation": "Text."}, {}, "use `hero-data submission`"),
        (create_raid_row(0), {"attacks": ["paraphrase"]}, "`paraphrase` needs a build"),
        (create_raid_row(0, attack="number"), {"attacks": ["all"]}, "already has an `attack`"),
    ],
)
def test_raid_fails_on_unsupported_value_or_option(raid_importer, row, options, message):
    with pytest.raises(InputError, match=message):
        raid_importer([row], **options)


def test_raid_attacks_and_held_out_domain_apply_only_to_test_split(raid_importer):
    input_rows = [create_raid_row(n) | {"domain": ("news", "poetry")[n % 2]} for n in range(40)]
    rows, rejects = raid_importer(
        input_rows, splits={"train": 0.5, "test": 0.5}, hold_out=["poetry"], attacks=["all"]
    )
    test_counts = Counter(row["attack"] for row in rows if row["split"] == "test")
    assert test_counts == dict.fromkeys([None, *ATTACKS], test_counts[None])
    assert {(row["source"], row["attack"]) for row in rows if row["split"] == "train"} == {("news", None)}
    assert {(item["source"], item["reason"]) for item in rejects} == {("poetry", "held_out")}


def test_coling_samples_equally_per_generator_stratified_by_source(coling_importer):
    sizes = {("human", source): 30 for source in ("hc3", "m4gt", "mage")}
    sizes |= {("gpt", "m4gt"): 40, ("gpt", "mage"): 3, ("rare", "mage"): 11}
    rows, rejects = coling_importer(sizes, per_generator=12)
    assert Counter((row["generator"], row["source"]) for row in rows) == {
        **{(None, source): 4 for source in ("hc3", "m4gt", "mage")},
        **{("gpt", "m4gt"): 9, ("gpt", "mage"): 3},
    }
    assert {row["split"] for row in rows} == {"test"} and {item["reason"] for item in rejects} == {
        "not_sampled"
    }
    assert len(rows) + len(rejects) == len(coling_importer(sizes, per_generator=0)[0]) == sum(sizes.values())
    with pytest.raises(InputError, match="no generator has 10,000 rows"):
        coling_importer(sizes)


@pytest.mark.skipif(
    "HERO_TEST_DATA" not in os.environ, reason="HERO_TEST_DATA is not set to a directory of real data"
)
def test_raid_real_data_imports_every_row_verbatim(tmp_path):
    import pyarrow.csv

    path = Path(os.environ["HERO_TEST_DATA"], "raid_sample.csv.gz")
    input_rows = pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True))
    rows, rejects = read_rows_and_rejects(import_corpus(path, tmp_path / "corpus"))
    assert not rejects and len(rows) == 5116
    assert {row["id"]: row["text"] for row in rows} == {
        r["id"]: r["generation"] for r in input_rows.to_pylist()
    }
