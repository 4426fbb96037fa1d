"""CPU time of `grounded` and of shortening at 0.4 MB and 1.6 MB. Linear time gives a ratio of 4.

The models are scripted, so this measures our own work alone. Name cases to run only those.
"""

import os
import random
import sys
import time
from functools import partial
from itertools import accumulate, product

from benchmarks.stub import Say, in_own_process
from reflection_graph import build_graph
from reflection_graph.documents.text import words
from reflection_graph.testing import ScriptedModel

SIZES = (400_000, 1_600_000)
CLAIMS = 100
SENTENCES_A_PARAGRAPH = 5
SYLLABLES = ["".join(letters) for letters in product("bdgklmprt", "aiu")]
WORDS = ["".join(syllables) for syllables in product(SYLLABLES, repeat=3)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def make_sentences(size):
    """Return seeded sentences of `size` characters in all. Each has a number."""
    chance = random.Random(size)
    sentences = []
    while size > 0:
        subject = " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=8))
        sentences.append(f"The {subject} costs {chance.randrange(10, 5000)} euros.")
        size -= len(sentences[-1]) + 1
    return sentences


def in_paragraphs(sentences):
    starts = range(0, len(sentences), SENTENCES_A_PARAGRAPH)
    return "\n\n".join(" ".join(sentences[at : at + SENTENCES_A_PARAGRAPH]) for at in starts)


def pick_claims(sentences):
    return sentences[:: len(sentences) // CLAIMS][:CLAIMS]


def time_run(graph, graph_input):
    """Return the seconds of CPU that a run takes. Its draft must be approved."""
    began = time.process_time()
    result = graph.invoke(graph_input)
    seconds = time.process_time() - began
    assert result["approved"], result["stop_reason"]
    return seconds


def time_grounded(sentences, **options):
    graph = build_graph(critic=False, checks=["grounded"], **options)
    return time_run(graph, {"task": "List the prices", "documents": [in_paragraphs(sentences)]})


def structured_judge(sentences):
    claims = pick_claims(sentences)
    verdicts = [
        {"number": number, "quotation": claim, "verdict": "stated"}
        for number, claim in enumerate(claims, 1)
    ]
    model = ScriptedModel([in_paragraphs(claims), {"claims": verdicts}])
    return time_grounded(sentences, model=model)


def reply_as_small_model(draft, body):
    if body.get("logprobs"):
        return Say("Yes", finish="length", odds={"Yes": 0.999, "No": 0.001})
    return draft


def small_judge(sentences):
    reply = partial(reply_as_small_model, in_paragraphs(pick_claims(sentences)))
    with in_own_process(reply) as url:
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="stub")
        return time_grounded(sentences, model="stub", small_model=True)


def shorten(sentences):
    draft = in_paragraphs(sentences)
    limit = len(words(draft)) * 9 // 10
    # The model tightens next to nothing, so sentences have to be ranked and dropped.
    model = ScriptedModel(["It costs little."])
    graph = build_graph(model=model, small_model=True, critic=False, checks=[f"max-words={limit}"])
    return time_run(graph, {"task": "Shorten it", "initial_draft": draft})


CASES = {case.__name__: case for case in (structured_judge, small_judge, shorten)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name](make_sentences(SIZES[0] // 20))  # The first run pays for the imports.
        small, large = (CASES[name](make_sentences(size)) for size in SIZES)
        print(f"{name}: {small:.1f} s and {large:.1f} s of CPU, a ratio of {large / small:.1f}")
