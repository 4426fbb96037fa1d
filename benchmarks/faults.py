"""1,000 tasks, 50 at a time, against a stub on which one call in five fails. Seeded."""

import asyncio
import gc
import os
import random
from collections import Counter, defaultdict

import psutil
import regex

from benchmarks.stub import Fail, Say, Stall, Stub, is_critic, prompt_of
from reflection_graph import ReflectionError, build_graph

TASKS, AT_ONCE = 1000, 50
BUDGET = {"max_calls": 7, "max_total_tokens": 2500, "max_cost": 0.005, "timeout": 6}
FAULTS = [
    *(Fail(status) for status in (401, 403, 404, 500, 503, 529)),
    Fail(429, headers={"Retry-After": "1"}),
    Fail(429, code="insufficient_quota"),
    *(Fail(400, code=code) for code in ("content_filter", "context_length_exceeded")),
    *(
        Fail(400, f"Unsupported: {name}")
        for name in ("response_format", "temperature", "max_tokens")
    ),
    *(Stall(how) for how in ("drop", "hang", "drip", "html")),
    *(Say("APPROVE good", finish=finish) for finish in ("length", "content_filter")),
    *(Say("half", breaks=how) for how in ("error", "close")),
    Say("", extra={"reasoning_content": "APPROVE"}),
    Say("<think>APPROVE</think>"),
    Say("No usage.", usage=False),
]
calls, delivered, injected = Counter(), set(), Counter()


def reply(body):
    """A draft is `good` or `poor`; only the critic knows that `poor` is bad."""
    prompt = prompt_of(body)
    task = int(regex.search(r"Task (\d+)", prompt)[1])
    calls[task] += 1
    chance = random.Random(f"{task} {calls[task]}")
    if chance.random() < 0.2:
        injected["faults"] += 1
        return chance.choice(FAULTS)
    if is_critic(body):
        return "APPROVE" if "good" in prompt.rpartition("<draft")[2] else "It is not right yet."
    delivered.add(task)
    return chance.choice(["good", "poor", "good but far too long"]) + f" {task}-{calls[task]}"


async def one(graph, task, slots, stops, wrong):
    async with slots:
        try:
            modes = ["values", "messages"][: 1 + task % 2]
            async with asyncio.timeout(BUDGET["timeout"] + 10):
                events = graph.astream({"task": f"Task {task}"}, stream_mode=modes)
                result = [event async for mode, event in events if mode == "values"][-1]
        except TimeoutError:
            wrong["hangs"] += 1
            return
        except ReflectionError:
            stops["raised before any draft"] += 1
            wrong["lost drafts"] += task in delivered
            return
    usage = result["usage"]
    stops[result["stop_reason"]] += 1
    wrong["false approvals"] += result["approved"] and not regex.fullmatch(
        rf"good {task}-\d+", result["draft"]
    )
    wrong["lost drafts"] += (
        task in delivered
        and f" {task}-" not in result["draft"]
        and result["draft"] not in ("half", "No usage.")
    )
    wrong["overruns"] += (
        max(calls[task], usage["calls"]) > BUDGET["max_calls"]
        or usage["input_tokens"] + usage["output_tokens"] > BUDGET["max_total_tokens"]
        or usage["cost_usd"] > BUDGET["max_cost"]
        or usage["seconds"] > BUDGET["timeout"] + 1
    )


async def main():
    stops, wrong, memory = Counter(), defaultdict(int, hangs=0), []
    with Stub(reply) as stub:
        os.environ |= {"OPENAI_BASE_URL": stub.url, "OPENAI_API_KEY": "stub"}
        graph, slots = build_graph(checks=["max-words=3"], **BUDGET), asyncio.Semaphore(AT_ONCE)
        for first in range(0, TASKS, TASKS // 4):
            await asyncio.gather(
                *(one(graph, n, slots, stops, wrong) for n in range(first, first + TASKS // 4))
            )
            stub.script(reply)
            gc.collect()
            memory.append(psutil.Process().memory_info().rss >> 20)
    print(f"{calls.total()} calls, {injected['faults']} faults. {dict(stops)}\n{dict(wrong)}")
    print("Resident MB after each quarter:", memory)


if __name__ == "__main__":
    asyncio.run(main())
