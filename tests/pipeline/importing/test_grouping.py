import json
import random
from collections import Counter, defaultdict
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hero_data import InputError, import_corpus
from hero_data.runtime.storage import compute_digest
from hero_data.sources.article import compute_source_id
from tests.pipeline.importing.records import create_record, read_rows_and_rejects

EVEN_SPLITS = {"train": 0.4, "validation": 0.3, "test": 0.3}


def create_pairs(article_count=20, human=None, machine=None):
    """The title identifies a pair in the result."""
    return [
        create_record(index, label, generator, title=f"T{index}") | (fields or {})
        for index in range(article_count)
        for label, generator, fields in [("human", None, human), ("paraphrased", "g", machine)]
    ]


def collect_by_title(records, column):
    values = defaultdict(set)
    for record in records:
        values[record["title"]].add(record[column])
    return values


def assert_one_split_per_title(records):
    splits = collect_by_title(records, "split").values()
    assert {len(values) for values in splits} == {1} and len(set().union(*splits)) == 3


def rename_key(record, old_name, new_name):
    return {new_name if key == old_name else key: value for key, value in record.items()}


def test_import_joins_machine_source_to_human_article(importer):
    records = create_pairs(human={"source": "newsroom"}, machine={"source": "gpt-4"})
    for record in records[1::2]:
        record["text"] += " " + create_record(record["title"])["text"]
    rows, rejects = importer(records, splits=EVEN_SPLITS)
    assert not rejects and Counter(row["source"] for row in rows) == {"newsroom": 20, "gpt-4": 20}
    assert_one_split_per_title(rows)
    assert {len(ids) for ids in collect_by_title(rows, "source_id").values()} == {1}
    assert {len(row["text"].split()) for row in rows} == {48}


@pytest.mark.parametrize("header", ["Source ID", "source-id", "sourceId", "SOURCEID", " Source_Id"])
def test_import_recognises_source_id_header_in_any_spelling(importer, header):
    records = create_pairs(3)
    assert importer([rename_key(record, "source_id", header) for record in records]) == importer(records)


@pytest.mark.parametrize("column", ["id", "Article ID"])
def test_import_without_source_id_gives_records_with_one_id_one_split(importer, column):
    rows, _ = importer([rename_key(r, "source_id", column) for r in create_pairs()], splits=EVEN_SPLITS)
    assert_one_split_per_title(rows)


def test_import_gives_spellings_of_one_numeric_id_one_split(importer):
    records = create_pairs()
    for index, record in enumerate(records):
        record["source_id"] = f"{index // 2}.0" if index % 2 else f"{index // 2:03}"
    assert_one_split_per_title(importer(records, splits=EVEN_SPLITS)[0])


def test_import_groups_by_composite_id(importer):
    records = [record | {"source_id": {"$oid": record["source_id"]}} for record in create_pairs()]
    assert_one_split_per_title(importer(records, splits=EVEN_SPLITS)[0])


def test_import_ignores_letter_case_of_source(importer):
    records = create_pairs(2, {"source": "news"}, {"source": "news"})
    records[0]["source"] = "News"
    assert len({row["source_id"] for row in importer(records)[0]}) == 2


def test_import_reads_placeholders_as_missing_values(importer):
    rows, _ = importer([create_record(n, source_id="NA", split="NULL", title="NaN") for n in range(3)])
    assert len({row["source_id"] for row in rows}) == 3 and {row["title"] for row in rows} == {None}


@pytest.mark.parametrize(("cell", "key"), [("1.0", "1"), ("1E+00", "1"), ("TRUE", "true"), (True, "true")])
def test_import_maps_any_spelling_of_label(importer, cell, key):
    assert importer([create_record(0, cell)], labels={key: "generated"})[0][0]["label"] == "generated"


def test_import_fails_on_two_label_columns_that_disagree(tmp_path):
    (tmp_path / "a.csv").write_text(f"label,text,Label\nhuman,{create_record(0)['text']},generated\n")
    with pytest.raises(InputError, match=r"line 2: unknown label `\['human', 'generated'\]`"):
        import_corpus(tmp_path / "a.csv", tmp_path / "corpus")


def test_import_keeps_articles_with_colliding_ids_distinct(importer):
    news = create_pairs(2, {"source": "news", "split": "train"}, {"source": "news", "split": "train"})
    essays = [
        create_record(
            f"essay {index}", label, word_count=160, source_id=f"a{index}", source="essays", split="test"
        )
        for index in range(2)
        for label in ("human", "generated")
    ]
    assert importer(news + essays)[0] == importer(news)[0] + importer(essays)[0]


def test_import_gives_ambiguous_machine_text_the_split_of_every_candidate(importer):
    records = create_pairs(human={"source": "news"}, machine={"source": "gpt-4"})
    records += [create_record(f"e{n}", source_id=f"a{n}", source="essays", title=f"T{n}") for n in range(20)]
    rows, _ = importer(records, splits=EVEN_SPLITS)
    assert_one_split_per_title(rows)
    assert {len(ids) for ids in collect_by_title(rows, "source_id").values()} == {3}


@pytest.mark.parametrize(
    "edit_text",
    [
        str.strip,
        lambda text: "It rained all day. " + text.partition(". ")[2],
        lambda text: f"{text} It rained.",
    ],
    ids=["equal", "equal_after_cleaning", "near_duplicate"],
)
def test_import_gives_one_human_text_under_two_ids_one_split(importer, edit_text):
    records = create_pairs()
    for human in records[::2]:
        fields = {"source_id": f"copy of {human['source_id']}", "title": human["title"]}
        records += [
            human | fields | {"text": edit_text(human["text"])},
            create_record(fields, "generated") | fields,
        ]
    assert_one_split_per_title([*chain(*importer(records, splits=EVEN_SPLITS))])


def test_import_fails_if_related_sources_have_different_splits(importer):
    records = create_pairs(1, {"source": "newsroom", "split": "train"}, {"source": "gpt-4", "split": "test"})
    with pytest.raises(
        InputError, match=r"line 2: .* conflicting splits `test` and `train` \(data.jsonl, line 1\)"
    ):
        importer(records)


def test_import_retains_ids_and_splits_of_version_0_1(importer):
    rows, _ = importer(create_pairs(6), splits=EVEN_SPLITS)
    rows.sort(key=lambda row: (row["title"], row["label"]))
    assert [row["split"] for row in rows[::2]] == [
        "validation",
        "test",
        "validation",
        "test",
        "train",
        "test",
    ]
    for index, row in enumerate(rows):
        source_id = compute_source_id(create_record(index // 2)["text"])
        assert row["id"] == compute_digest(source_id, f"data/a{index // 2}", index % 2)


@pytest.mark.parametrize("seed", range(3))
def test_import_never_separates_records_linked_by_id_or_human_text(importer, seed):
    rng, records = random.Random(seed), []
    for index in range(80):
        label = rng.choice(["human", "generated"])
        fields = {"source_id": str(rng.randrange(60)), "source": rng.choice("abc")}
        records.append(create_record(rng.randrange(40) if label == "human" else index, label, **fields))
    splits = defaultdict(set)
    for record in chain(*importer(records, splits=EVEN_SPLITS)):
        for key in (record["original_id"], record["raw_text"]):
            splits[key].add(record["split"])
    assert {len(values) for values in splits.values()} == {1} and len(set().union(*splits.values())) > 1


@pytest.mark.parametrize("source_id", ["a0", "other", None])
def test_import_rejects_every_record_of_text_with_conflicting_labels(command, tmp_path, source_id):
    human = create_record(0)
    copy = human | {"label": "generated", "source_id": source_id, "text": human["text"].replace(" ", "  ")}
    path = tmp_path / "data.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in [human, copy, human, create_record(1)]))
    summary = command("import", path, "--out", tmp_path / "corpus").out
    rows, rejects = read_rows_and_rejects(tmp_path / "corpus")
    assert [row["original_id"] for row in rows] == ["a1"]
    assert [reject["reason"] for reject in rejects] == ["conflicting_labels"] * 3
    assert "data.jsonl, line 2: data.jsonl, line 1 labels the same text `human`" in {
        r["detail"] for r in rejects
    }
    assert "conflicting_labels 2" in summary and "conflicting_labels 1" in summary


@pytest.mark.parametrize(("split", "row_count"), [("train", 0), ("test", 2)])
def test_verbatim_import_retains_conflicting_labels_only_in_test_split(importer, split, row_count):
    records = [{"text": "Yes.", "label": n, "model": "m", "source": "s", "sub_source": "x"} for n in (0, 1)]
    rows, rejects = importer(records, splits={split: 1}, per_generator=0)
    assert (len(rows), len(rejects)) == (row_count, 2 - row_count)


@pytest.mark.parametrize("dtype", ["float32", "float64", "json"])
def test_import_formats_float_id_in_shortest_form(tmp_path, dtype):
    path, text = tmp_path / ("a.json" if dtype == "json" else "a.parquet"), create_record(0)["text"]
    if dtype == "json":
        path.write_text(f'[{{"id": 1.1000000000000001, "label": "human", "text": "{text}"}}]')
    else:
        pq.write_table(pa.table({"id": pa.array([1.1], dtype), "label": ["human"], "text": [text]}), path)
    assert import_corpus(path, tmp_path / "corpus").rows().to_table()["original_id"].to_pylist() == ["1.1"]


def test_import_rejects_contain_no_unread_column(importer):
    email = {"email": "jo@example.org"}
    malformed = [
        {"text": "No label.", **email},
        {"label": "human", "text": email, **email},
        create_record(2, text="\ud800", **email),
        json.dumps(email)[:-1],
    ]
    _, rejects = importer([*malformed, create_record(0)])
    assert [reject["reason"] for reject in rejects] == ["malformed"] * 4 and "jo@" not in str(rejects)
