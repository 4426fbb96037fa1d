"""`grounded=nli` on labelled drafts, and its time beside the embedded model's on their claims alone.

The two take turns on each of the first `--beside` rows. Loading is not timed, and no reply is cached.
"""

import argparse
import asyncio
import json
import tempfile
from pathlib import Path

from benchmarks.judge import KEPT, points_at_a_span, show
from benchmarks.rows import RESULTS, read
from reflection_graph.apps.evaluation.cache import open_cache
from reflection_graph.apps.evaluation.calibration import judge_all, read_labelled
from reflection_graph.apps.evaluation.encoder_alone import without_needless_model
from reflection_graph.settings.resolved import Settings


async def measure(args, db, out):
    spans = {row["id"]: row.get("spans") for row in read(args.data)}
    alone = without_needless_model({}, [args.check], has_demands=False)
    settings = {
        "encoder": Settings.of(checks=[args.check], **alone),
        "embedded": Settings.of(model="local", critic=False),
    }
    outcomes = {arm: [] for arm in settings}
    for number, row in enumerate(read_labelled(args.data, [], args.rows, None)):
        for arm in settings if number < args.beside else ["encoder"]:
            (outcome,) = await judge_all([row], settings[arm], db)
            kept = {"arm": arm} | {key: outcome[key] for key in KEPT}
            kept["points_at_span"] = points_at_a_span(outcome, spans[outcome["id"]])
            outcomes[arm].append(kept)
            print(json.dumps(kept), file=out, flush=True)
    return outcomes["encoder"], outcomes["embedded"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--beside", type=int, default=20)
    parser.add_argument("--check", default="grounded=nli")
    parser.add_argument("--out", type=Path, default=RESULTS / "encoder.jsonl")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, args.out.open("w", encoding="utf-8") as out:
        db = open_cache(Path(folder, "replies.sqlite"))
        encoder, embedded = asyncio.run(measure(args, db, out))
    show("encoder", encoder)
    print(f"  {sum(row['usage']['seconds'] for row in encoder) / len(encoder):.2f} s a row")
    if embedded:
        same = encoder[: len(embedded)]
        ours, theirs = (sum(row["usage"]["seconds"] for row in rows) for rows in (same, embedded))
        print(f"time on {len(same)} rows: {ours:.0f} s and {theirs:.0f} s, 1/{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
