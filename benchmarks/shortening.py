"""Cut texts to half their words in five calls, and ask the judge whether they are still true."""

import asyncio
from functools import partial
from statistics import fmean

from benchmarks.mending import ragtruth
from benchmarks.rows import arguments, measured, spent
from reflection_graph import build_graph
from reflection_graph.apps.evaluation.alone import judge_alone
from reflection_graph.checks.counts import UNITS
from reflection_graph.documents import markup
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings

CALLS = 5
LEAST_WORDS = 60


def words(text):
    return UNITS["words"][1](markup.parse(text))


def measure(model, text):
    limit = words(text) // 2
    graph = build_graph(
        model=model, critic=False, checks=[f"max-words={limit}"], max_iters=CALLS, max_calls=CALLS
    )
    result = graph.invoke({"task": "Shorten this text.", "initial_draft": text})
    run = Run(Settings.of(model=model, critic=False, checks=["grounded"]))
    judged = asyncio.run(judge_alone({"documents": [text]}, result["draft"], run))
    sizes = {"limit": limit, "words": words(result["draft"])}
    return {**sizes, "faithful": judged.approved, **spent(result)}


def main():
    args = arguments(__doc__, "shortening", 30).parse_args()
    texts = [row for row in ragtruth(args.data, True) if words(row["draft"]) >= LEAST_WORDS]
    jobs = {row["id"]: partial(measure, args.model, row["draft"]) for row in texts[: args.rows]}
    rows = measured(args.out, jobs)
    fit = [row for row in rows if row["words"] <= row["limit"]]
    print(
        f"{len(fit)} of {len(rows)} fit, and the judge finds {sum(x['faithful'] for x in fit)} of them faithful"
    )
    print(f"They use {fmean(x['words'] / x['limit'] for x in fit):.0%} of the limit")
    print(f"Calls: {fmean(x['calls'] for x in rows):.1f}, at most {max(x['calls'] for x in rows)}")


if __name__ == "__main__":
    main()
