"""Time per round and tasks per second, beside a bare LangGraph loop and real peers, on one stub."""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph

from benchmarks.stub import in_own_process, is_critic
from reflection_graph import Prompts, build_graph
from reflection_graph.judge.forms import OPINION_SCHEMA

ROUNDS, TASKS, AT_ONCE = 3, 200, 50
TASK = {"task": "Write a product note"}
FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "reply", "strict": True, "schema": OPINION_SCHEMA},
}


def reply(body):
    """Never good enough, and never the same."""
    mark = time.monotonic_ns()
    if is_critic(body):
        issue = {"criterion": "Concise", "description": f"Shorten {mark}", "severity": "moderate"}
        return {"is_satisfactory": False, "issues": [issue], "overall_verdict": "Not yet"}
    note = f"{'A kettle that boils fast. ' * 20}{mark}"
    system = str(body["messages"][0]["content"])
    if "`advice`" in system:  # dspy's feedback call, in its own format
        return '<discussion>\nx\n</discussion>\n<advice>\n{"self": "Shorten"}\n</advice>'
    return f"<note>\n{note}\n</note>" if "<note>" in system else note


class Bare(TypedDict):
    task: str
    draft: str
    critique: str
    iterations: int


def bare_loop(*, sync):
    """The two-node textbook graph, making the calls that ours makes."""
    model = ChatOpenAI(model="gpt-5.4-mini", use_responses_api=False)
    critic = model.bind(extra_body={"response_format": FORMAT, "temperature": 0})

    def writing(state):
        earlier = [("ai", state["draft"]), ("user", state["critique"])] if "draft" in state else []
        return [("system", Prompts.writer), ("user", state["task"]), *earlier]

    def written(state, answer):
        return {"draft": answer.text, "iterations": state.get("iterations", 0) + 1}

    def reading(state):
        return [("system", Prompts.critic), ("user", state["task"] + state["draft"])]

    def node(client, prompt, update):
        async def waiting(state):
            return update(state, await client.ainvoke(prompt(state)))

        return (lambda state: update(state, client.invoke(prompt(state)))) if sync else waiting

    builder = StateGraph(Bare)
    builder.add_node("generate", node(model, writing, written))
    builder.add_node("reflect", node(critic, reading, lambda _, answer: {"critique": answer.text}))
    builder.add_edge(START, "generate")
    builder.add_edge("generate", "reflect")
    builder.add_conditional_edges(
        "reflect", lambda s: END if s["iterations"] == ROUNDS else "generate"
    )
    return builder.compile()


def per_round():
    graphs, times = {"bare": bare_loop(sync=True), "ours": build_graph()}, {"bare": [], "ours": []}
    for _ in range(33):
        for name, graph in graphs.items():
            began = time.perf_counter()
            assert graph.invoke(TASK)["iterations"] == ROUNDS
            times[name].append((time.perf_counter() - began) / ROUNDS * 1000)
    bare, ours = (statistics.median(series[3:]) for series in times.values())
    return f"bare {bare:.1f} ms a round, ours {ours:.1f} ms, ratio {ours / bare:.2f}"


async def throughput(graph):
    await graph.abatch([TASK] * AT_ONCE)
    began = time.perf_counter()
    results = await graph.abatch([TASK] * TASKS, {"max_concurrency": AT_ONCE})
    assert all(result["iterations"] == ROUNDS for result in results)
    return round(TASKS / (time.perf_counter() - began), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has dspy and mellea")
    peers = parser.parse_args().peers
    os.environ["OPENAI_API_KEY"] = "stub"
    for delay in (0.05, 0):
        with in_own_process(reply, delay) as os.environ["OPENAI_BASE_URL"]:
            print(f"{delay * 1000:.0f} ms a call:", per_round())
    with in_own_process(reply, 0.2) as os.environ["OPENAI_BASE_URL"]:
        graphs = {
            "bare LangGraph, 6 calls": bare_loop(sync=False),
            "ours with a critic, 6 calls": build_graph(),
            "ours with a check, 3 calls": build_graph(critic=False, checks=["max-words=5"]),
        }
        rates = {name: asyncio.run(throughput(graph)) for name, graph in graphs.items()}
        for peer in ("dspy", "mellea") if peers else ():
            command = [
                peers,
                Path(__file__).with_name("peers.py"),
                peer,
                *map(str, (ROUNDS, TASKS, AT_ONCE)),
            ]
            rates |= json.loads(subprocess.check_output(command).splitlines()[-1])
    print(
        f"Tasks a second, {TASKS} tasks, {AT_ONCE} at once, 200 ms a call:",
        json.dumps(rates, indent=1),
    )


if __name__ == "__main__":
    main()
