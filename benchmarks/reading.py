"""Prompt tokens that the embedded model really reads, and the time to judge, in a run of two rounds."""

import itertools
import random
import time

import httpx

from benchmarks.judge import OVERALL, SUPPORT
from reflection_graph import build_graph
from reflection_graph.models.local.download import DEFAULT_REPO, fetch_model
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import ServerProcess
from reflection_graph.models.local.server import choose_options

WORDS = 1500
TASK = "In three sentences, tell a customer the terms for a kettle."
ARMS = {
    "judge": {"checks": ["grounded"]},
    "overall verdict": {"checks": [], "criteria": [SUPPORT], "prompts": OVERALL},
}


class Counted(EmbeddedModel):
    read = 0

    async def ask(self, request):
        reply = await super().ask(request)
        self.read += reply.input_tokens - reply.cached[0]
        return reply


def handbook():
    chance, parts = random.Random(0), []
    things = [
        *("lamp", "chair", "tent", "mug", "pan", "rug", "desk", "fan", "kettle", "clock", "mirror"),
        *("blanket", "shelf", "toaster", "basket", "pillow", "ladder", "bench", "heater", "stool"),
        *("curtain", "hammock", "radio", "bucket", "cushion", "scale", "torch", "vase", "tray"),
        *("sofa", "grill", "easel"),
    ]
    for thing in things:
        parts.append(
            f"A {thing} can be returned within {chance.choice([14, 30, 60])} days of delivery, if "
            f"it has not been used. Its warranty lasts {chance.randint(2, 5)} years, and covers "
            f"faults in the material but not damage from a fall. Delivery costs "
            f"{chance.randint(4, 19)} euros, and is made by our own drivers on working days only."
        )
    return " ".join(" ".join(parts).split()[:WORDS])


def main():
    document = handbook()
    for name, options in ARMS.items():
        server = ServerProcess(choose_options(fetch_model(DEFAULT_REPO))).wait()
        model, rounds = Counted("local", server), itertools.count()

        def second_round(draft, rounds=rounds):
            return next(rounds) > 0 or "Put the warranty first."

        options = options | {"checks": [second_round, *options["checks"]]}
        graph = build_graph(model=model, max_iters=2, temperature=0, **options)
        steps = graph.stream({"task": TASK, "documents": [document]})
        times = [time.perf_counter() for _ in steps]
        size = httpx.post(
            server.url.replace("/v1", "/tokenize"),
            json={"content": document},
            headers={"Authorization": f"Bearer {server.key}"},
            trust_env=False,
        )
        tokens, judging = len(size.json()["tokens"]), times[2] - times[1] + times[4] - times[3]
        print(
            f"{name}: read {model.read} tokens, {model.read / tokens:.2f} times the document's "
            f"{tokens} ({len(document.split())} words); judging took {judging:.0f} s",
            flush=True,
        )
        del server


if __name__ == "__main__":
    main()
