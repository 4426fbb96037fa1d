"""Indexing and search at 1,000 and 10,000 documents of 300 words, each size in its own process."""

import os
import random
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from benchmarks.processes import measured
from reflection_graph.documents.search.index import FolderIndex

WORDS = [f"w{n}" for n in range(50_000)]
ZIPF = list(accumulate(1 / n for n in range(1, len(WORDS) + 1)))


def sentence(chance):
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=10)) + ". "


def measure(count):
    chance = random.Random(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as os.environ["REFLECTION_GRAPH_HOME"],
    ):
        for number in range(count):
            Path(folder, f"{number}.md").write_text("".join(sentence(chance) for _ in range(30)))
        index = FolderIndex(folder)
        for run in ("first", "second"):
            began = time.perf_counter()
            print(
                f"{run} run reads {index.refresh()} files in {time.perf_counter() - began:.2f} s",
                end="; ",
            )
        began = time.perf_counter()
        assert all(index.search(sentence(chance), 6) for _ in range(50))
        print(f"a search takes {(time.perf_counter() - began) * 20:.1f} ms", end="")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(int(sys.argv[1]))
    else:
        for size in ("1000", "10000"):
            _, peak, output = measured([sys.executable, "-m", "benchmarks.indexing", size])
            print(f"{size} documents: {output}; peak {peak} MB")
