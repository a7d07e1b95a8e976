import pytest

from hero_data.errors import InputError


def test_ghostbuster_yields_only_human_texts_with_prompts_as_titles(source):
    other_names = [
        "essay/gpt/1",
        "essay/human/logprobs/1-ada",
        "reuter/gpt/Ann/1",
        "reuter/gpt/Ann/headlines/1",
    ]
    for seed, name in enumerate(["essay/human/1", "reuter/human/Ann/1", *other_names]):
        source.write_file(f"data/{name}.txt", source.generate_text(seed))
    source.write_file("data/essay/prompts/1.txt", "Discuss bridges.\n")
    assert source.read_rows(source.directory / "data", "ghostbuster") == [
        {"id": "essay/1", "title": "Discuss bridges.", "text": source.generate_text(0)},
        {
            "id": "reuter/Ann/1",
            "title": source.generate_text(1).split(". ")[0] + ".",
            "text": source.generate_text(1),
        },
    ]
    with pytest.raises(InputError, match="--format ghostbuster"):
        source.read_rows(source.directory / "data/essay")
    with pytest.raises(InputError, match="no human"):
        source.read_rows(source.directory / "data/essay/gpt", "ghostbuster")


def test_ghostbuster_real_data_has_prompts_as_titles(source, real_data_directory):
    directory = real_data_directory / "ghostbuster/wp"
    prompts = [" ".join((directory / f"prompts/{n}.txt").read_text("utf-8").split()) for n in range(1, 21)]
    assert [row["title"] for row in source.read_rows(directory, "ghostbuster")] == prompts
