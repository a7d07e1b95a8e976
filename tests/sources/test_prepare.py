import os
import random
import subprocess
import sys
from collections import Counter

import pytest
from upath import UPath

from hero_data.errors import HeroError, InputError
from hero_data.manifest.schema import Manifest, load_manifest
from hero_data.runtime import storage
from hero_data.sources import filtering, fingerprint, store_builder
from hero_data.sources.article import compute_source_id, get_bucket
from hero_data.sources.article_store import open_article_store
from hero_data.sources.prepare import prepare_articles

COUNTS = {"train": 4, "validation": 2, "test": 2}


@pytest.fixture(autouse=True)
def disabled_fsync(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def output_directory(tmp_path):
    return UPath(tmp_path / "out")


def create_manifest(*paths, splits=None, format=None, **settings):
    options = {"format": format} | ({"splits": splits} if splits else {})
    sources = [{"name": f"s{n}", "path": str(path), **options} for n, path in enumerate(paths)]
    return Manifest(name="m", sources=sources, generators=[{"name": "g", "model": "m"}], **settings)


def read_all_articles(store):
    return [article for bucket in store.buckets for article in store.read_articles(bucket)]


def get_splits(store):
    return {article.original_id: article.split for article in read_all_articles(store)}


@pytest.fixture
def preparer(output_directory):
    def prepare_paths(*paths, limit=None, **settings):
        return prepare_articles(create_manifest(*paths, **settings), output_directory, limit)

    return prepare_paths


@pytest.mark.parametrize("is_remote", [False, True])
def test_prepare_counts_each_record_as_article_skipped_or_unused(source, output_directory, is_remote):
    directory = UPath(f"memory://{source.directory.name}/out") if is_remote else output_directory
    rows = [*source.generate_rows(12), *source.generate_rows(1), {"id": "x", "title": "", "text": ""}]
    path = source.write_table("a.csv", rows)
    checksums = prepare_articles(create_manifest(path, splits=COUNTS), directory).index["sha256"]
    path.unlink()
    store = open_article_store(directory)
    assert store.index["sha256"] == checksums
    assert (store.record_count, store.count_articles(), store.unused_count) == (14, 8, 4)
    assert [item.reason for item in store.read_skipped()] == ["duplicate", "empty"]
    assert Counter(get_splits(store).values()) == COUNTS
    assert {split: store.count_articles([split]) for split in COUNTS} == COUNTS
    articles = read_all_articles(store)
    assert [a.source_id for a in articles] == sorted(compute_source_id(a.raw_text) for a in articles)
    for bucket in store.buckets:
        actual_buckets = [get_bucket(article.source_id) for article in store.read_articles(bucket)]
        assert actual_buckets == [bucket] * store.count_articles(buckets=[bucket])
    assert {child.name for child in directory.iterdir()} == {"articles", ".checkpoints"}


def test_split_fractions_are_stable_under_reordering_and_insertion(source, preparer):
    near_duplicate = {"id": "060", "title": "Copy", "text": source.generate_text(0) + " It rained."}
    rows = [*source.generate_rows(60), near_duplicate]
    store = preparer(source.write_table("a.csv", rows))
    splits, articles = get_splits(store), read_all_articles(store)
    assert 40 <= store.count_articles(["train"]) <= 56
    assert store.count_articles(["test"]) and store.count_articles(["validation"])
    random.Random(0).shuffle(rows)
    assert read_all_articles(preparer(source.write_table("a.csv", rows))) == articles
    path = source.write_table("a.csv", source.generate_rows(20, start=100) + rows)
    assert splits.items() <= get_splits(preparer(path)).items()
    assert not splits.items() <= get_splits(preparer(path, seed=1)).items()


def test_split_counts_fail_with_usable_count_if_too_large(source, preparer):
    with pytest.raises(InputError, match="requests 8 articles, but only 5 are usable"):
        preparer(source.write_table("a.csv", source.generate_rows(5)), splits=COUNTS)


def test_split_counts_preserve_other_splits_when_train_grows(source, preparer):
    path = source.write_table("a.csv", source.generate_rows(20))
    splits = get_splits(preparer(path, splits=COUNTS))
    assert splits.items() < get_splits(preparer(path, splits=COUNTS | {"train": 9})).items()


@pytest.mark.parametrize("splits", [COUNTS, {"train": 0.5, "validation": 0.25, "test": 0.25}])
def test_limit_covers_maximum_number_of_sources_and_splits(source, preparer, splits):
    paths = [source.write_table(f"{start}.csv", source.generate_rows(20, start)) for start in (0, 20)]
    all_articles, previous_sample = set(read_all_articles(preparer(*paths, splits=splits))), set()
    for limit in (1, 2, 3, 6, 9, 1000):
        sample = set(read_all_articles(preparer(*paths, splits=splits, limit=limit)))
        assert previous_sample < sample <= all_articles and len(sample) == min(limit, len(all_articles))
        assert len({article.source for article in sample}) == min(limit, 2)
        assert len({article.split for article in sample}) == min(limit, 3)
        assert len({(article.source, article.split) for article in sample}) == min(limit, 6)
        previous_sample = sample


def test_prepare_retains_duplicate_from_earlier_source(source, preparer):
    rows = source.generate_rows(2, start=5)
    duplicates = [rows[0], {"id": "0", "title": "T", "text": "It rained. " + rows[1]["text"]}]
    first_path = source.write_table("a.csv", rows)
    second_path = source.write_table("b.csv", duplicates + source.generate_rows(1))
    skipped = list(preparer(first_path, second_path).read_skipped())
    assert [(item.source, item.reason) for item in skipped] == [("s1", "duplicate"), ("s1", "near_duplicate")]
    assert "id 006 of s0" in skipped[1].detail


@pytest.mark.parametrize("min_age", [0, 60])
def test_prepare_reuses_store_for_unchanged_or_moved_source(source, preparer, monkeypatch, min_age):
    monkeypatch.setattr(fingerprint, "MIN_FILE_AGE_SECONDS", min_age)
    path = source.write_table("a.csv", source.generate_rows())
    checksums = preparer(path).index["sha256"]
    monkeypatch.delattr(store_builder, "build_store")
    assert preparer(path, languages=["fr"]).index["sha256"] == checksums
    assert preparer(source.write_file("moved/a.csv", path.read_bytes())).index["sha256"] == checksums


def test_prepare_detects_change_with_equal_size_and_mtime(source, preparer):
    path = source.write_table("a.csv", source.generate_rows())
    checksums, stat = preparer(path).index["sha256"], path.stat()
    path.write_text(path.read_text().replace("Report", "Rumour"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert preparer(path).index["sha256"] != checksums


@pytest.mark.parametrize(
    ("format", "name"), [("ghostbuster", "prompts/1.txt"), ("visualnews", "human/1.txt")]
)
def test_prepare_detects_change_in_auxiliary_file(source, preparer, format, name):
    source.write_file("set/human/1.txt", source.generate_text(1))
    directory = source.write_table("set/data.json", [{"article_path": "human/1.txt"}]).parent
    checksums = preparer(directory, format=format).index["sha256"]
    source.write_file(f"set/{name}", source.generate_text(2))
    assert preparer(directory, format=format).index["sha256"] != checksums


@pytest.mark.parametrize("write_count", [0, 2, 4])
def test_prepare_leaves_no_index_or_stale_bucket_after_interrupt(
    source, preparer, output_directory, monkeypatch, write_count
):
    preparer(source.write_table("a.csv", source.generate_rows(9)))
    path = source.write_table("a.csv", source.generate_rows(3, start=20))
    writes = iter([storage.write_atomically] * (1 + write_count))  # The assessments are the first.

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            storage,
            "write_atomically",
            lambda *args, **kwargs: next(writes, raise_interrupt)(*args, **kwargs),
        )
        patch.setattr(storage, "write_json", raise_interrupt)
        preparer(path)
    with pytest.raises(InputError, match="no prepared articles"):
        open_article_store(output_directory)
    store = preparer(path)
    assert {path.stem for path in store.directory.iterdir()} == {
        *store.buckets,
        "index",
        "skipped",
        "retired",
    }


def test_store_rejects_corrupt_bucket_and_rebuilds_missing_bucket(source, preparer):
    path = source.write_table("a.csv", source.generate_rows())
    store = preparer(path)
    expected, bucket = read_all_articles(store), store.directory / f"{store.buckets[0]}.jsonl"
    bucket.write_text(bucket.read_text().replace("Report", "Rumour"))
    with pytest.raises(HeroError, match="modified or corrupt"):
        read_all_articles(store)
    bucket.unlink()
    assert read_all_articles(preparer(path)) == expected


@pytest.fixture
def assessed_titles(monkeypatch):
    titles, assess_text = [], filtering.assess_text
    monkeypatch.setattr(
        filtering,
        "assess_text",
        lambda text, title, *rest: titles.append(title) or assess_text(text, title, *rest),
    )
    return titles


def test_prepare_assesses_and_writes_only_changed_records(source, preparer, assessed_titles):
    rows = [*source.generate_rows(6), {"id": "x", "title": "Short", "text": "Too short."}]
    store = preparer(source.write_table("a.csv", rows))
    inodes = {path: path.stat().st_ino for path in store.directory.glob("??.jsonl")}
    assessed_titles.clear()
    rows[2]["title"] = "Retitled"
    preparer(source.write_table("a.csv", source.generate_rows(1, start=50) + rows[::-1]))
    assert assessed_titles == ["Report 50", "Retitled"]
    assert sum(path.stat().st_ino != inode for path, inode in inodes.items()) == 1


@pytest.mark.parametrize("seed", range(3))
def test_prepare_with_cached_assessments_equals_prepare_without(source, output_directory, seed):
    rng, cache_file = random.Random(seed), output_directory / ".checkpoints/assessments"
    for _ in range(6):
        rows = rng.sample(source.generate_rows(8), 6)
        # From three occurrences, the line is boilerplate.
        for row in rows[: rng.randrange(6)]:
            row["text"] = f"Subscribe to our newsletter.\n\n{row['text']}"
        rows[-1]["title"] = rng.choice(["", "News", "Caf\ufffd"])
        path, settings = source.write_table("a.jsonl", rows), {"max_article_tokens": rng.choice([64, 1000])}
        manifest = create_manifest(path, **settings)
        checksums = prepare_articles(manifest, output_directory).index["sha256"]
        (output_directory / "articles/index.json").unlink()
        cache_file.unlink()
        assert prepare_articles(manifest, output_directory).index["sha256"] == checksums


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[:-9], lambda data: data[:900] + data[901:], lambda _: b""]
)
def test_prepare_ignores_corrupt_assessments(source, preparer, output_directory, assessed_titles, corrupt):
    preparer(source.write_table("a.csv", source.generate_rows(4)))
    cache_file = output_directory / ".checkpoints/assessments"
    cache_file.write_bytes(corrupt(cache_file.read_bytes()))
    assert preparer(source.write_table("a.csv", source.generate_rows(5))).count_articles() == 5
    assert len(assessed_titles) == 4 + 5


def test_prepare_module_imports_no_reader():
    code = "import sys, hero_data.sources.prepare; print({'pyarrow', 'numpy', 'rensa'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def load_source(source, source_yaml):
    text = f"name: m\nsources: [{{name: s, {source_yaml}}}]\ngenerators: [{{name: g, model: m}}]"
    return load_manifest(source.write_file("m.yaml", text)).sources[0]


def test_source_resolves_only_local_paths_against_manifest(source):
    assert load_source(source, "path: a.csv").path == str(source.directory / "a.csv")
    assert load_source(source, "path: 's3://b/a.csv'").path == "s3://b/a.csv"
    assert load_source(source, "path: owner/name, format: huggingface").path == "owner/name"


@pytest.mark.parametrize(
    ("source_yaml", "message"),
    [
        ("path: a, splits: {train: 0.8, test: 0.1}", "add up to 0.9"),
        ("path: a, splits: {train: 100, test: 0.1}", "only counts"),
        ("path: a, splits: {train: 0}", "above 0"),
        ("path: a, encoding: latin-99", "unknown encoding"),
        ("path: 'sftp://jo:secret@host/a.csv'", "no password"),
    ],
)
def test_source_validation_error_names_cause(source, source_yaml, message):
    with pytest.raises(InputError, match=message):
        load_source(source, source_yaml)


@pytest.mark.parametrize(
    "edit_index",
    [
        lambda _: [],
        lambda _: {},
        lambda _: {"format_version": 1},
        *(lambda index, key=key: index | {key: None} for key in ("stamps", "records", "sha256", "longest")),
        lambda index: index | {"counts": dict.fromkeys(index["counts"], 1)},
        lambda index: index | {"counts": {}},
    ],
)
def test_prepare_replaces_malformed_index(source, preparer, output_directory, edit_index):
    path = source.write_table("a.csv", source.generate_rows())
    store = preparer(path)
    articles = read_all_articles(store)
    storage.write_json(store.directory / "index.json", edit_index(store.index))
    with pytest.raises(InputError, match=r"index\.json: corrupt"):
        open_article_store(output_directory)
    assert read_all_articles(preparer(path)) == articles


def test_prepare_refuses_newer_index_and_modifies_nothing(source, preparer):
    path = source.write_table("a.csv", source.generate_rows())
    directory = preparer(path).directory
    storage.write_json(directory / "index.json", {"format_version": 99})
    contents = {child: child.read_bytes() for child in directory.iterdir()}
    with pytest.raises(InputError, match="format version 99"):
        preparer(path)
    assert contents == {child: child.read_bytes() for child in directory.iterdir()}


def test_prepare_preserves_user_file_in_articles_directory(source, preparer):
    notes = source.write_file("out/articles/notes.jsonl", "Mine")
    preparer(source.write_table("a.csv", source.generate_rows()))
    assert notes.read_text() == "Mine"


def test_workers_prepare_same_store_as_single_process(source, output_directory, monkeypatch):
    rows = [*source.generate_rows(9), *source.generate_rows(1), {"id": "x", "title": "", "text": ""}]
    manifest, indices = create_manifest(source.write_table("a.csv", rows)), []
    monkeypatch.setattr("hero_data.sources.filtering.BATCH_SIZE", 2)
    for worker_count in "02":
        monkeypatch.setenv("HERO_WORKERS", worker_count)
        indices.append(prepare_articles(manifest, output_directory / worker_count).index | {"stamps": None})
    assert indices[0] == indices[1] and indices[0]["records"] == 11
