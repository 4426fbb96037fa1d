"""The arms of `eval` on a public suite. Each row is saved as it ends, and a second run goes on."""

import argparse
import asyncio
import json
from functools import partial
from pathlib import Path

from benchmarks import commongen, ifeval, mbpp
from benchmarks.rows import read
from reflection_graph.apps.evaluation.cache import open_cache
from reflection_graph.apps.evaluation.summary import format_table, summarise
from reflection_graph.apps.evaluation.trial import evaluate
from reflection_graph.settings.resolved import Settings

SUITES = {
    "ifeval": partial(ifeval.case, shown=True),
    "ifeval-derived": partial(ifeval.case, shown=False),
    "mbpp": mbpp.case,
    "commongen": commongen.case,
}
CALLS = 5
OUTPUT_TOKENS = 1280


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--skip", type=int, default=0, help="rows before the first that is used")
    parser.add_argument("--arms", default="single,resample,reflect")
    parser.add_argument("--model", default="local")
    parser.add_argument("--escalate-to", help="each of the two models then has five calls")
    parser.add_argument("--samples", type=int, default=1, help="each then has five calls")
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--out", type=Path, help="default: benchmarks/results/SUITE.jsonl")
    args = parser.parse_args()
    out = args.out or Path(__file__).with_name("results") / f"{args.suite}.jsonl"
    data = read(args.data)[args.skip :][: args.rows]
    if not data:
        parser.error(f"{args.data} has no rows")
    cases, arms = [SUITES[args.suite](row) for row in data], args.arms.split(",")
    done = {(row["id"], row["arm"]) for row in read(out)}

    def save(rows):
        with out.open("a", encoding="utf-8") as file:
            for row in rows:
                if (row["id"], row["arm"]) not in done:
                    # Answers quote the data set, so they stay in the reply cache.
                    print(json.dumps({k: v for k, v in row.items() if k != "draft"}), file=file)

    settings = Settings.of(
        model=args.model,
        escalate_to=args.escalate_to,
        critic=False,
        derive_checks=args.suite == "ifeval-derived",
        samples=args.samples,
        max_iters=CALLS,
        max_calls=CALLS * args.samples * (2 if args.escalate_to else 1),
        max_output_tokens=OUTPUT_TOKENS,
    )
    if todo := [case for case in cases if any((case.id, arm) not in done for arm in arms)]:
        cache = open_cache()
        work = evaluate(
            todo, settings, cache, arms, concurrency=args.concurrency, judged=False, on_task=save
        )
        asyncio.run(work)
    wanted = {(case.id, arm) for case in cases for arm in arms}
    summary = summarise([row for row in read(out) if (row["id"], row["arm"]) in wanted])
    header, *lines = format_table(summary)
    for line in (header, ["---"] * len(header), *lines):
        print("|", " | ".join(line), "|")
    print(summary["recommendation"], *summary["crashed"], sep="\n")
    if "gpt4_follows" in data[0]:
        print(f"GPT-4's single answers: {sum(all(r['gpt4_follows']) for r in data)} of {len(data)}")


if __name__ == "__main__":
    main()
