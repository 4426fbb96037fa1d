"""Per-row results, saved as each ends, so that a second run goes on."""

import argparse
import json
from pathlib import Path

RESULTS = Path(__file__).with_name("results")


def read(path):
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def arguments(description, name, rows):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=rows)
    parser.add_argument("--model", default="local")
    parser.add_argument("--out", type=Path, default=RESULTS / f"{name}.jsonl")
    return parser


def measured(out, jobs):
    """The row of each job. `jobs` maps an id to the function that measures it."""
    done = {row["id"]: row for row in read(out)}
    for name, job in jobs.items():
        if name not in done:
            done[name] = {"id": name, **job()}
            with out.open("a", encoding="utf-8") as file:
                print(json.dumps(done[name]), file=file)
    return [done[name] for name in jobs]


def spent(result):
    actions = [round_["action"] for round_ in result["rounds"]]
    usage = {key: result["usage"][key] for key in ("calls", "output_tokens", "seconds")}
    return {"approved": result["approved"], "actions": actions, **usage}
