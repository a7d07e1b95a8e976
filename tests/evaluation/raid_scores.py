"""Synthetic scores in RAID's columns. As a script, it prints the TPRs that raid-bench computes.

python tests/evaluation/raid_scores.py > tests/evaluation/raid-bench.json
"""

import json
import math
import random
from statistics import NormalDist

HUMAN_ROW_COUNTS = {"news": 200, "books": 237, "poetry": 419, "wiki": 1000}
SHAPES = {
    "spread": lambda logit: 1 / (1 + math.exp(-logit)),
    "saturated": lambda logit: 1 / (1 + math.exp(9 - 3 * logit)),
    "logits": lambda logit: logit,
    "rounded": lambda logit: round(1 / (1 + math.exp(-logit)), 2),
}


def generate_scored_rows(shape, seed=0):
    draw_uniform, rows = random.Random(f"{shape} {seed}").random, []
    for domain_index, (domain, count) in enumerate(HUMAN_ROW_COUNTS.items()):
        for article in range(count):
            for model, model_offset in [("human", 0), ("alpha", 1.5), ("beta", 3)]:
                for attack, attack_penalty in [("none", 0), ("number", 0.7)]:
                    logit = NormalDist(model_offset - attack_penalty + domain_index / 2 - 2).inv_cdf(
                        draw_uniform()
                    )
                    decoding = "" if model == "human" else ("greedy", "sampling")[article % 2]
                    rows.append(
                        {
                            "id": str(len(rows)),
                            "source_id": f"{domain}-{article}",
                            "model": model,
                            "decoding": decoding,
                            "repetition_penalty": decoding and "no",
                            "attack": attack,
                            "domain": domain,
                            "generation": f"Text {len(rows)}.",
                            "score": SHAPES[shape](logit),
                        }
                    )
    return rows


def compute_reference_tprs(rows):
    """Return the TPR of all rows, and of each slice that fixes one column, or the domain and the model."""
    import pandas
    from raid import run_evaluation

    scores = [{"id": row["id"], "score": row["score"]} for row in rows]
    tprs = {}
    for entry in run_evaluation(scores, pandas.DataFrame(rows))["scores"]:
        columns = ("attack", "domain", "model", "decoding", "repetition_penalty")
        fixed_columns = [column for column in columns if entry[column] != "all"]
        if fixed_columns in ([], ["attack"], ["domain"], ["model"], ["decoding"], ["domain", "model"]):
            result = entry["accuracy"]["0.05"]
            tprs[" ".join(entry[column] for column in fixed_columns) or "all"] = result and result["accuracy"]
    return tprs


if __name__ == "__main__":
    print(
        json.dumps({shape: compute_reference_tprs(generate_scored_rows(shape)) for shape in SHAPES}, indent=1)
    )
