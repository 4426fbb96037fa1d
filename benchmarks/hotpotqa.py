"""HotpotQA (Yang et al. 2018): research against one search, with six passages for each."""

import argparse
import asyncio
import json
import string
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

import regex

from benchmarks.quality import read
from reflection_graph.apps.evaluation.cache import CachedModel, open_cache
from reflection_graph.apps.evaluation.summary import paired_interval, wilson_interval
from reflection_graph.graph import assemble
from reflection_graph.loop.research import TOTALS, pick
from reflection_graph.models.clients import Clients, load_model
from reflection_graph.settings.resolved import Settings

BRIEFLY = "Give only the answer, in as few words as possible, then its citation."


def f1(answer, truth):
    """The data set's own measure, after citations are taken out."""

    def tokens(text):
        text = regex.sub(r"\[[\d, ]+\]", " ", text).lower()
        text = text.translate(str.maketrans("", "", string.punctuation))
        return Counter(word for word in text.split() if word not in ("a", "an", "the"))

    ours, theirs = tokens(answer), tokens(truth)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


async def measure(row, settings, cache):
    given = {"task": row["question"], "criteria": [BRIEFLY]}
    hits = await settings.retrieve.search(row["question"])

    async def answer(**changes):
        model = CachedModel(settings.model, cache)
        result = await assemble(
            settings.with_overrides(model=model, clients=Clients(), **changes)
        ).ainvoke(given)
        return {
            "both": both(result["sources"]),
            "f1": f1(result["draft"], row["answer"]),
            "calls": result["usage"]["calls"],
            "passages": len(result["sources"]),
        }

    def both(sources):
        return set(row["supporting_titles"]) <= {source["title"] for source in sources}

    # With one call to spend, research is one search that fills all six places.
    one = await answer(max_calls=1)
    titles_only = pick(pick([], [hits], "", TOTALS[0]), [hits], row["question"], TOTALS[-1])
    return {"id": row["id"], "one": one, "research": await answer(), "titles": both(titles_only)}


async def run(rows, settings, out, concurrency):
    cache, slots = open_cache(), asyncio.Semaphore(concurrency)
    await settings.retrieve.refresh()

    async def one(row):
        async with slots:
            result = await measure(row, settings, cache)
        with out.open("a", encoding="utf-8") as file:
            print(json.dumps(result), file=file)

    await asyncio.gather(*map(one, rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=30)
    parser.add_argument("--model", default="local")
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parent / "results/hotpotqa.jsonl"
    )
    args = parser.parse_args()
    data = read(args.data)
    rows, done = data[: args.rows], {result["id"] for result in read(args.out)}
    if todo := [row for row in rows if row["id"] not in done]:
        with tempfile.TemporaryDirectory() as folder:
            pool = {p["title"]: p["text"] for row in data for p in row["paragraphs"]}
            for number, (title, text) in enumerate(pool.items()):
                Path(folder, f"{number}.md").write_text(f"# {title}\n\n{text}\n", "utf-8")
            settings = Settings.of(
                model=load_model(args.model),
                critic=False,
                sources=folder,
                max_iters=1,
                temperature=0.0,
                max_output_tokens=200,
            )
            asyncio.run(run(todo, settings, args.out, args.concurrency))
    results = [r for r in read(args.out) if r["id"] in {row["id"] for row in rows}]
    for arm in ("one", "research"):
        found = sum(r[arm]["both"] for r in results)
        means = {
            key: round(fmean(r[arm][key] for r in results), 2)
            for key in ("f1", "calls", "passages")
        }
        print(
            arm,
            f"both found: {found} of {len(results)}",
            wilson_interval(found, len(results)),
            means,
        )
    pairs = Counter((r["research"]["both"], r["one"]["both"]) for r in results)
    print(
        "lead of research:", paired_interval(pairs[True, False], pairs[False, True], len(results))
    )
    print("one search, reordered by named titles:", sum(r["titles"] for r in results))


if __name__ == "__main__":
    main()
