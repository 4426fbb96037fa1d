"""`calibrate` on a file of labelled drafts: how the three outcomes fall, and where they point.

With `--beside`, a critic that is asked for one overall verdict takes turns with the judge on each
document, so their times are of one run. A second run goes on from the rows in `--out`.
"""

import argparse
import asyncio
import json
from itertools import groupby
from pathlib import Path

from benchmarks.rows import RESULTS, read
from reflection_graph import Prompts
from reflection_graph.apps.evaluation.cache import open_cache
from reflection_graph.apps.evaluation.calibration import judge_all, read_labelled, summarise
from reflection_graph.settings.resolved import Settings

# A prompt that differs from the default is asked as it stands, in one call.
OVERALL = Prompts(critic=f"{Prompts.critic}\n")
SUPPORT = "Every statement is supported by the documents or the task"
KEPT = ("id", "set", "acceptable", "approved", "doubted", "score", "error", "usage")
DOUBTS_READ = 2
RATES = ("wrong_approved", "right_approved", "right_faulted", "in_doubt")


def for_overall(row):
    """A criterion takes the place of the check `grounded`."""
    checks = row.given.get("checks", [])
    criteria = row.given.get("criteria", []) + [SUPPORT] * ("grounded" in checks)
    others = [check for check in checks if check != "grounded"]
    return row._replace(given=row.given | {"checks": others, "criteria": criteria})


def points_at_a_span(outcome, marked):
    """Whether a fault or one of the first doubts touches a marked span; None if there is none to find."""
    if outcome["approved"] or not marked:
        return None
    failed = [judgement for judgement in outcome["judgements"] if not judgement["passed"]]
    doubts = sorted((x for x in failed if x.get("slight")), key=lambda x: x["probability"] or 0)
    shown = [x for x in failed if not x.get("slight")] + doubts[:DOUBTS_READ]
    spans = [judgement["span"] for judgement in shown if judgement["span"]]
    return any(start < to and since < end for start, end in spans for since, to in marked)


def show(name, outcomes):
    result = summarise(outcomes, 0.5)
    print(f"{name}: {result['judged']} of {len(outcomes)} rows judged")
    for part, found in (result["sets"] | {"all": result}).items():
        rates = ", ".join(f"{key} {found[key]['count']} of {found[key]['of']}" for key in RATES)
        balanced = [round(100 * share) for share in found["balanced_accuracy"] or []]
        print(f"  {part}: {rates}; balanced accuracy {balanced}")
    pointed = [row["points_at_span"] for row in outcomes if row["points_at_span"] is not None]
    if pointed:
        print(f"  points at a marked span: {sum(pointed)} of {len(pointed)}")


async def measure(args):
    rows = read_labelled(args.data, [], args.rows, None)
    spans = {row["id"]: row.get("spans") for row in read(args.data)}
    db = open_cache(args.cache)
    settings = {
        "judge": Settings.of(model=args.model),
        "overall": Settings.of(model=args.model, prompts=OVERALL),
    }
    done = {(row["arm"], row["id"]): row for row in read(args.out)}
    outcomes = {"judge": [], "overall": []}
    for _, group in groupby(rows, lambda row: row.given.get("documents") or row.about["row"]):
        group = list(group)
        beside = [for_overall(row) for row in group if row.about["row"] <= args.beside]
        for arm, its_rows in (("judge", group), ("overall", beside)):
            for row in its_rows:
                key = (arm, row.about["id"])
                if key not in done:
                    (outcome,) = await judge_all([row], settings[arm], db)
                    done[key] = {"arm": arm} | {name: outcome[name] for name in KEPT}
                    done[key]["points_at_span"] = points_at_a_span(outcome, spans[outcome["id"]])
                    with args.out.open("a", encoding="utf-8") as file:
                        print(json.dumps(done[key]), file=file)
                outcomes[arm].append(done[key])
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
    args.out = args.out or RESULTS / args.data.name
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
