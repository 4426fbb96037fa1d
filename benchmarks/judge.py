"""`calibrate` on a file of labelled drafts, beside a critic that is asked for one overall verdict.

The two take turns on each document, so their times are of one run. A second run goes on.
"""

import argparse
import asyncio
import json
from itertools import groupby
from pathlib import Path

from reflection_graph import Prompts
from reflection_graph.evaluation.cache import open_cache
from reflection_graph.evaluation.calibration import judge_all, read_labelled, summarise
from reflection_graph.settings import Settings

# A prompt that differs from the default is asked as it stands, in one call.
OVERALL = Prompts(critic=f"{Prompts.critic}\n")
SUPPORT = "Every statement is supported by the documents or the task"
KEPT = ("id", "set", "acceptable", "approved", "score", "error", "usage")


def for_overall(row):
    """A criterion takes the place of the check `grounded`."""
    checks = row.given.get("checks", [])
    criteria = row.given.get("criteria", []) + [SUPPORT] * ("grounded" in checks)
    others = [check for check in checks if check != "grounded"]
    return row._replace(given=row.given | {"checks": others, "criteria": criteria})


def show(name, outcomes):
    result = summarise(outcomes, 0.5)
    print(f"{name}: {result['judged']} of {len(outcomes)} rows judged")
    for part, found in (result["sets"] | {"all": result}).items():
        wrong, right = found["wrong_approved"], found["right_refused"]
        print(
            f"  {part}: balanced {[round(100 * x) for x in found['balanced_accuracy'] or []]}, "
            f"wrong approved {wrong['count']} of {wrong['of']}, "
            f"right refused {right['count']} of {right['of']}"
        )


async def measure(args):
    rows, db = read_labelled(args.data, [], args.rows, None), open_cache(args.cache)
    judge, overall = Settings.of(model=args.model), Settings.of(model=args.model, prompts=OVERALL)
    outcomes = {"judge": [], "overall": []}
    for _, group in groupby(rows, lambda row: row.given.get("documents") or row.about["row"]):
        group = list(group)
        outcomes["judge"] += await judge_all(group, judge, db)
        if both := [for_overall(row) for row in group if row.about["row"] <= args.beside]:
            outcomes["overall"] += await judge_all(both, overall, db)
        lines = [
            json.dumps({"arm": arm} | {key: outcome[key] for key in KEPT}) + "\n"
            for arm, ended in outcomes.items()
            for outcome in ended
        ]
        args.out.write_text("".join(lines), encoding="utf-8")
    return outcomes["judge"], outcomes["overall"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--beside", type=int, default=60, help="rows for the overall verdict too")
    parser.add_argument("--model", default="local")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--out", type=Path, help="default: benchmarks/results/ and the data's name")
    args = parser.parse_args()
    args.out = args.out or Path(__file__).with_name("results") / args.data.name
    judged, overall = asyncio.run(measure(args))
    show("judge", judged)
    if overall:
        same = judged[: len(overall)]
        show("judge, on the rows of the overall verdict", same)
        show("overall verdict", overall)
        ours, theirs = (sum(row["usage"]["seconds"] for row in rows) for rows in (same, overall))
        print(f"time: {ours:.0f} s and {theirs:.0f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
