import json

import pytest

import hero_data


def count_cached_tokens(project):
    lines = [
        line for path in project.out.glob("answers/*/*/*.jsonl") for line in path.read_text().splitlines()
    ]
    return sum(record["input_tokens"] + record["output_tokens"] for record in map(json.loads, lines))


def test_build_stops_within_max_tokens_and_resumes_without_repeated_request(project):
    project.settings["generators"].append(project.generator | {"name": "other", "revision": "2"})
    prompts, used_tokens = [], 0
    for _ in range(2):
        assert "--max-tokens 8,000" in project.build("--max-tokens", 8000, status=1).err
        prompts += project.server.list_tasks()
        assert 7000 < count_cached_tokens(project) - used_tokens <= 8000
        used_tokens = count_cached_tokens(project)
    assert not (project.out / "corpus.json").exists()
    project.build("--max-tokens", 20_000)
    assert len(prompts + project.server.list_tasks()) == 66 and len(project.read_rows()) == 45


def test_max_tokens_below_any_request_sends_none(project):
    assert "used 0 tokens" in project.build("--max-tokens", 10, status=1).err
    assert project.server.list_tasks() == []


def test_plan_prices_tokens_or_hours_by_generator(project):
    project.settings["generators"].append(project.generator | {"name": "other", "revision": "2"})
    project.generator["prices"] = {"input": 100, "output": 400}
    plan = hero_data.plan_build(project.write_manifest(), tokens_per_second=1, cost_per_hour=3.6)
    work = plan.generators["fake"]
    token_cost = (100 * work.input_tokens + 400 * work.output_tokens) / 1e6
    assert plan.costs == pytest.approx({"fake": token_cost, "other": work.output_tokens / 1000})
    assert plan.cost == pytest.approx(sum(plan.costs.values()))
    assert plan.low.cost < plan.cost < plan.high.cost
    output = project.command("plan", project.manifest).out
    assert (
        f"at a cost of {plan.low.costs['fake']:,.2f} to {plan.high.costs['fake']:,.2f}." in output
        and "The cost excludes other" in output
    )
