"""Everyday tasks, run whole with the default settings, and what a reader makes of the approved results.

`--to-read FILE` writes each approved result with its task alone. A reader labels each as `usable`,
`needs-edits` or `wrong`, in lines of `id` and `label` that `--labels FILE` then counts.
"""

import json
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.rows import arguments, measured, read, spent
from reflection_graph import build_graph

INPUT = ("task", "documents", "initial_draft", "checks", "criteria")


def input_of(task):
    return {key: task[key] for key in INPUT if key in task}


def measure(graph, task):
    result = graph.invoke(input_of(task))
    kept = {key: result[key] for key in ("draft", "stop_reason", "critique")}
    return {"set": task["set"], **kept, **spent(result)}


def main():
    parser = arguments(__doc__, "everyday", 30)
    parser.add_argument("--to-read", type=Path)
    parser.add_argument("--labels", type=Path)
    args = parser.parse_args()
    tasks = {task["id"]: task for task in read(args.data)[: args.rows]}
    graph = build_graph(model=args.model)
    rows = measured(args.out, {name: partial(measure, graph, task) for name, task in tasks.items()})
    print(dict(Counter(row["stop_reason"] for row in rows)), "of", len(rows))
    approved = [row for row in rows if row["approved"]]
    if args.to_read:
        to_read = [
            {"id": row["id"], **input_of(tasks[row["id"]]), "result": row["draft"]}
            for row in approved
        ]
        args.to_read.write_text("".join(json.dumps(row) + "\n" for row in to_read), "utf-8")
    if args.labels:
        labels = {row["id"]: row["label"] for row in read(args.labels)}
        print("approved:", dict(Counter(labels[row["id"]] for row in approved)))


if __name__ == "__main__":
    main()
