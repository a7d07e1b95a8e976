import json
from collections import Counter
from itertools import groupby


def test_all_sampling_settings_of_model_share_one_engine_start(project, engine):
    project.write_articles(1)
    project.generator |= {"concurrency": 1}
    project.settings["generators"].append(project.generator | {"name": "cold", "sampling": {"top_k": 3}})
    project.generator["decodings"] = [{"name": "warm", "temperature": 0.7}, {"name": "wide", "top_k": 90}]
    project.settings["classes"] = ["generated", "paraphrased"]
    project.settings["tasks"] = {"paraphrased": {"sampling": {"temperature": 0.2}}}
    project.build()
    assert len(engine.starts) == 1 and len(project.read_rows()) == 7
    sent = Counter((call.task, call.body["temperature"], call.body["top_k"]) for call in project.server.calls)
    # The model's defaults are 0.9 and 20.
    assert sent == Counter(
        [("generate", 0.7, 20), ("generate", 0.9, 90), ("generate", 0.9, 3),
         ("paraphrase", 0.7, 20), ("paraphrase", 0.2, 90), ("paraphrase", 0.2, 3)]
    )  # fmt: skip
    lines = (line for path in project.out.glob("answers/*/*/*") for line in path.read_text().splitlines())
    recorded = (json.loads(line)["sampling"] for line in lines)
    assert sorted((item["temperature"], item["top_k"]) for item in recorded) == sorted(
        key[1:] for key in sent
    )
    # Equal prompts are adjacent, for the prefix cache.
    assert len(list(groupby(call.prompt for call in project.server.calls))) == 2
