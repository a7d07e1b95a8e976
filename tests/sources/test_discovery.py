import gzip
import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from upath import UPath

from hero_data.errors import InputError


def test_discovery_expands_directory_glob_and_zip(source):
    source.write_table("[2024] desk/part10.csv", source.generate_rows(2, start=2))
    directory = source.write_table("[2024] desk/part9.jsonl", source.generate_rows(2)).parent
    for other in ("README.md", ".DS_Store", "photo.jpg", "~$a.xlsx"):
        source.write_file(f"[2024] desk/{other}", b"\xff")
    archive = shutil.make_archive(source.directory / "all", "zip", directory)
    for path in (directory, directory / "part*", directory / ".." / directory.name, archive):
        assert source.read_rows(path) == source.generate_rows(4)
    with pytest.raises(InputError, match="no file to read"):
        source.read_rows(directory / "*.parquet")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a file name")
def test_file_name_that_is_not_utf_8_is_escaped_in_id(source):
    path = source.write_file(os.fsdecode(b"desk/caf\xe9.txt"), source.generate_text(0))
    assert [row["id"] for row in source.read_rows(path.parent)] == ["caf\\udce9"]


def test_discovery_accepts_fsspec_url(source):
    directory = UPath("memory://") / source.directory.name
    (directory / "a.parquet").write_bytes(
        source.write_table("a.parquet", source.generate_rows()).read_bytes()
    )
    assert source.read_rows(directory) == source.read_rows(f"{directory}/*.parquet") == source.generate_rows()


def test_discovery_accepts_http_url(source):
    source.write_file(
        "a.csv.gz", gzip.compress(source.write_table("a.csv", source.generate_rows()).read_bytes())
    )
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=source.directory)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        assert (
            source.read_rows(f"{base_url}/a.csv.gz")
            == source.read_rows(f"{base_url}/a.csv?download=1")
            == source.generate_rows()
        )
        with pytest.raises(InputError, match="no such file"):
            source.read_rows(f"{base_url}/b.csv")
        server.shutdown()
