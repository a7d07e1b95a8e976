import random

import numpy as np

from hero_data import plan_build
from hero_data.generation.estimate import calibrate_counts
from tests.fake_server import make_completion


def test_calibrated_range_covers_skewed_usage():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(500):
        sample_size, remaining_count = rng.integers(10, 60), rng.integers(1, 500)
        simulated = rng.uniform(100, 1000, (sample_size + remaining_count, 1))
        actual = simulated * np.minimum(3, rng.geometric(rng.uniform(0.4, 1), simulated.shape))
        _, low, high = calibrate_counts(
            simulated[sample_size:].sum(axis=0), simulated[:sample_size], actual[:sample_size]
        )
        covered_count += low <= actual[sample_size:].sum() <= high
    assert covered_count >= 0.95 * 500


def test_plan_range_contains_build_with_retries_and_narrows_after_pilot(project):
    async def fail_randomly(call):
        rng = random.Random(
            f"{call.prompt} {[other.prompt for other in project.server.calls].count(call.prompt)}"
        )
        return make_completion("I cannot do that. " * 20, prompt=call.prompt) if rng.random() < 0.3 else None

    def read_usage():
        usage = project.corpus.metadata["generators"]["fake"]
        return np.array([usage["answers"], usage["input_tokens"], usage["output_tokens"]])

    def list_counts(totals):
        return np.array([totals.requests, totals.input_tokens, totals.output_tokens])

    project.server.handler = fail_randomly
    project.write_articles(80)
    project.settings["classes"] = ["paraphrased"]
    initial = plan_build(project.write_manifest())
    project.build("--limit", 40)
    pilot_usage, calibrated = read_usage(), plan_build(project.manifest, project.out)
    project.build()
    for plan, usage in [(initial, read_usage()), (calibrated, read_usage() - pilot_usage)]:
        assert all(list_counts(plan.low) <= usage) and all(usage <= list_counts(plan.high))
    assert initial.requests == 80 < read_usage()[0]
    assert calibrated.high.requests / calibrated.low.requests < initial.high.requests / initial.low.requests
