"""How well checks are derived from a task: python -m benchmarks.derive [--ifeval FILE]"""

import argparse
import json
from pathlib import Path

from reflection_graph import build_graph
from reflection_graph.checks.derive import derive
from reflection_graph.testing import ScriptedModel

PROMPTS = Path(__file__).parent / "data" / "work-prompts.jsonl"


def rows_of(path):
    lines = path.read_text(encoding="utf-8").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def passes(specs, response):
    """Whether the response meets every check, by a run that only judges it."""
    if not specs:
        return True
    unused = ScriptedModel(["unused"])
    graph = build_graph(model=unused, critic=False, checks=specs, kind="text", max_iters=1)
    result = graph.invoke({"task": "Judge the draft", "initial_draft": response})
    return all(check["passed"] for check in result["rounds"][0]["checks"])


def report_ifeval(rows):
    verdicts = [
        (passes(derive(row["prompt"]), row["gpt4_response"]), all(row["gpt4_follows"]))
        for row in rows
    ]
    agreed = sum(ours == theirs for ours, theirs in verdicts)
    print(f"IFEval: agrees with the scorer on {agreed} of {len(rows)} ({agreed / len(rows):.1%})")
    print(f"  right answers refused: {verdicts.count((False, True))}")
    print(f"  wrong answers passed: {verdicts.count((True, False))}")


def confirming(model):
    """Like `derive`, but the model confirms the doubtful checks. No draft is written."""
    graph = build_graph(model=model, derive_checks=True)
    return lambda task: graph.invoke({"task": task}, interrupt_after=["start"])["derived_checks"]


def report_prompts(rows, checks_of):
    wrong, caught = [], 0
    for row in rows:
        specs = checks_of(row["task"])
        caught += sum(spec in specs for spec in row["must"])
        if extra := [spec for spec in specs if spec not in row["must"] + row["may"]]:
            wrong.append(f"  {extra} from {row['task']!r}")
    print(f"Demands caught: {caught} of {sum(len(row['must']) for row in rows)}")
    print(f"Prompts with a wrong check: {len(wrong)} of {len(rows)}", *wrong, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ifeval", type=Path, help="rows of prompt, gpt4_response, gpt4_follows")
    parser.add_argument("--prompts", type=Path, help=f"rows of task, must, may ({PROMPTS.name})")
    parser.add_argument("--model", help="confirms the doubtful checks of --prompts")
    args = parser.parse_args()
    if args.ifeval:
        report_ifeval(rows_of(args.ifeval))
    if args.prompts or args.model or not args.ifeval:
        checks_of = confirming(args.model) if args.model else derive
        report_prompts(rows_of(args.prompts or PROMPTS), checks_of)
