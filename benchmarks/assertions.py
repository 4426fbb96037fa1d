"""Greetings, headings, questions and header rows under `grounded`: those that assert nothing should pass."""

import asyncio
from functools import partial

from benchmarks.rows import arguments, measured, read
from reflection_graph.apps.evaluation.alone import judge_alone
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings

DOCUMENT = "A second bag costs 45 euros."


async def judge(settings, text):
    run = Run(settings)
    await run.load_models()
    return await judge_alone({"documents": [DOCUMENT]}, text, run)


def measure(settings, row):
    judged = asyncio.run(judge(settings, row["text"]))
    return {"form": row["form"], "asserts": row["asserts"], "passed": judged.approved}


def main():
    parser = arguments(__doc__, "assertions", 50)
    parser.add_argument("--half", choices=["tune", "test"], default="test")
    args = parser.parse_args()
    settings = Settings.of(model=args.model, checks=["grounded"], critic=False)
    rows = [row for row in read(args.data) if row["half"] == args.half][: args.rows]
    results = measured(args.out, {row["id"]: partial(measure, settings, row) for row in rows})
    for label, asserts in (("Assert nothing", False), ("Assert what no source says", True)):
        own = [row for row in results if row["asserts"] == asserts]
        print(f"{label}: {sum(row['passed'] for row in own)} of {len(own)} pass")


if __name__ == "__main__":
    main()
