"""Wall time of a repair round on the embedded model, with and without cache and speculation."""

import statistics
import time

from reflection_graph import build_graph
from reflection_graph.models.local.download import DEFAULT_REPO, fetch_model
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import ServerProcess
from reflection_graph.models.local.server import choose_options

TASKS = [
    ("Describe a steel kettle in about 70 words.", 'Replace the word "kettle" with "pot".'),
    (
        "Write an email of about 70 words that moves a meeting to Friday.",
        "It is Monday, not Friday.",
    ),
    ("Write a Python function that merges two sorted lists.", "Rename the function to `combine`."),
]


def repair_seconds(model):
    for task, feedback in TASKS:
        graph = build_graph(
            model=model,
            critic=False,
            checks=[lambda draft, feedback=feedback: feedback],
            kind="code" if "Python" in task else "text",
            max_iters=2,
            temperature=0,
        )
        times = [time.perf_counter() for _ in graph.stream({"task": task})]
        yield times[4] - times[2]


if __name__ == "__main__":
    seconds = {}
    for name in ("neither", "cache", "both"):
        options = choose_options(fetch_model(DEFAULT_REPO))
        options = options._replace(caches_prompts=name != "neither", speculates=name == "both")
        server = ServerProcess(options).wait()
        seconds[name] = list(repair_seconds(EmbeddedModel("local", server)))
        ratio = statistics.fmean(seconds[name]) / statistics.fmean(seconds["neither"])
        print(name, [round(s, 1) for s in seconds[name]], f"ratio {ratio:.2f}", flush=True)
        del server
