"""What a model has to read in the simplest runs: all messages and schemas, as characters / 4.

Each peer gets the same task and document, and the shortest requirements that ask what our judge does.
"""

import argparse
import json
import os
import subprocess
from functools import partial

from deepagents import RubricMiddleware
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from benchmarks.stub import Stub
from reflection_graph import build_graph

FACT = "The kettle holds 1.7 litres."
TASK = {"task": "Describe a steel kettle"}
RUNS = {
    "A one-line task, approved at once": TASK,
    "The same with a one-line document and `grounded`": TASK
    | {"documents": [FACT], "checks": ["grounded"]},
}
APPROVAL = {
    "needs": [{"need": "Its size", "quotation": FACT, "covered": "yes"}],
    "claims": [{"number": 1, "quotation": FACT, "verdict": "stated"}],
    "task": "yes",
    "issues": [],
    "is_satisfactory": True,
}


MELLEA = """
import json, os, sys
from mellea import MelleaSession
from mellea.backends.openai import OpenAIBackend

task, documents, requirements = json.loads(sys.argv[1])
backend = OpenAIBackend("gpt-5.4-mini", base_url=os.environ["OPENAI_BASE_URL"], api_key="none")
context = {f"document {n}": text for n, text in enumerate(documents, 1)}
result = MelleaSession(backend).instruct(
    task, requirements=requirements, grounding_context=context, return_sampling_results=True
)
assert result.success
"""


def requirements(given):
    on_document = ["The document supports each claim", "Nothing needed is left out"]
    return ["The task is done", *(on_document if "documents" in given else [])]


def ours(given, stub):
    stub.script(FACT, json.dumps(APPROVAL))
    assert build_graph().invoke(given)["approved"]


def deepagents(given, stub):
    """On a bare agent. `create_deep_agent` would add its own prompt and tools."""
    criteria = [{"name": name, "passed": True} for name in requirements(given)]
    stub.script(FACT, json.dumps({"result": "satisfied", "explanation": "", "criteria": criteria}))
    model = ChatOpenAI(model="gpt-5.4-mini", use_responses_api=False)
    agent = create_agent(model, middleware=[RubricMiddleware(model=model)])
    message = "\n\n".join([*given.get("documents", []), given["task"]])
    agent.invoke({"messages": [message], "rubric": "\n".join(requirements(given))})
    assert len(stub.requests) == 2


def mellea(python, given, stub):
    stub.script(FACT, "yes")
    arguments = json.dumps([given["task"], given.get("documents", []), requirements(given)])
    subprocess.run([python, "-c", MELLEA, arguments], check=True, capture_output=True)


def count_tokens(request):
    texts = [message["content"] for message in request["messages"]]
    texts += [json.dumps(request[key]) for key in ("response_format", "tools") if request.get(key)]
    return sum(map(len, texts)) / 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has mellea")
    peers = parser.parse_args().peers
    loops = {"ours": ours, "deepagents": deepagents}
    if peers:
        loops["mellea"] = partial(mellea, peers)
    for name, given in RUNS.items():
        print(name)
        for loop, run in loops.items():
            with Stub() as stub:
                os.environ |= {"OPENAI_BASE_URL": stub.url, "OPENAI_API_KEY": "none"}
                run(given, stub)
            writer, *judge = map(count_tokens, stub.requests)
            total = writer + sum(judge)
            print(
                f"  {loop}: {total:.0f} tokens in {len(stub.requests)} calls; the judge reads {sum(judge):.0f}"
            )


if __name__ == "__main__":
    main()
