"""Two faulty sentences in a long text: edits in place, beside a whole rewrite."""

import argparse
import time

from benchmarks.reading import handbook
from reflection_graph.documents.text import sentences
from reflection_graph.graph import assemble
from reflection_graph.models.local.download import DEFAULT_REPO, fetch_model
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import ServerProcess
from reflection_graph.models.local.server import choose_options
from reflection_graph.settings.resolved import Settings
from reflection_graph.small import STRATEGIES
from reflection_graph.writers.repair import Repair

TASK = "Remove the jargon from this handbook."
CHECKS = ["exclude=leverage", "exclude=touch base"]
FAULTS = [
    "We leverage our own vans to keep the cost of delivery low.",
    "Please touch base with the shop before you send anything back.",
]
REWRITE = [strategy for strategy in STRATEGIES if strategy.action != "mend"]


def text(copies):
    """Of about 1,500 words a copy, in Markdown, with the faults at one and two thirds."""
    said = sentences(handbook())[:-1] * copies
    for third, fault in enumerate(FAULTS, 1):
        said.insert(len(said) * third // 3, fault)
    sections = (" ".join(said[start : start + 9]) for start in range(0, len(said), 9))
    return "\n\n".join(f"## Part {n}\n\n{section}" for n, section in enumerate(sections, 1))


def keeps_the_rest(old, new):
    head, rest = old.split(FAULTS[0])
    middle, tail = rest.split(FAULTS[1])
    return new.startswith(head) and middle in new and new.endswith(tail)


def measure(name, draft, table, critic):
    server = ServerProcess(choose_options(fetch_model(DEFAULT_REPO))).wait()
    model = EmbeddedModel("local", server)
    settings = Settings.of(
        model=model,
        critic=critic,
        checks=CHECKS,
        max_iters=1,
        temperature=0,
        max_output_tokens=4096,
    )
    began = time.perf_counter()
    result = assemble(settings, first_strategies=table).invoke(
        {"task": TASK, "initial_draft": draft}
    )
    seconds, tokens = time.perf_counter() - began, result["usage"]["output_tokens"]
    print(
        f"{name}, {len(draft.split())} words: {seconds:.1f} s, {tokens} tokens out, "
        f"approved: {result['approved']}, the rest kept: {keeps_the_rest(draft, result['draft'])}",
        flush=True,
    )
    return seconds, tokens


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    for critic in (False, None):
        print("Checks alone" if critic is False else "With the critic")
        short = measure("in place", text(1), STRATEGIES, critic)
        long = measure("in place", text(10), STRATEGIES, critic)
        measure("as a capable model is asked", text(1), [Repair()], critic)
        whole = measure("whole rewrite", text(1), REWRITE, critic)
        print(
            f"time {short[0] / whole[0]:.3f} and tokens {short[1] / whole[1]:.3f} of the rewrite; "
            f"ten times the words take {long[0] / short[0]:.2f} times as long"
        )


if __name__ == "__main__":
    main()
