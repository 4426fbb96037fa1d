"""A peer's loop on the stub. `overhead.py` runs this in the peers' own environment."""

import asyncio
import json
import logging
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "TQDM_DISABLE": "1"}
PEER, (ROUNDS, TASKS, AT_ONCE) = sys.argv[1], map(int, sys.argv[2:])
URL, TASK, judged = os.environ["OPENAI_BASE_URL"], "Write a product note", []


def short(text):
    judged.append(text)
    return len(text.split()) <= 5


def with_dspy():
    import dspy

    dspy.configure(lm=dspy.LM("openai/gpt-4.1-mini", api_base=URL, cache=False, model_type="chat"))

    def reward(arguments, prediction):
        return float(short(prediction.note))

    refine = dspy.Refine(dspy.Predict("task -> note"), N=ROUNDS, reward_fn=reward, threshold=1.0)

    def run(count):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda _: refine(task=TASK), range(count)))

    return run


def with_mellea():
    from mellea import MelleaSession
    from mellea.backends.openai import OpenAIBackend
    from mellea.stdlib.requirements import req, simple_validate
    from mellea.stdlib.sampling import RepairTemplateStrategy

    backend, loop = (
        OpenAIBackend("gpt-4.1-mini", base_url=URL, api_key="stub"),
        asyncio.new_event_loop(),
    )
    rule = req("At most 5 words", validation_fn=simple_validate(short))

    async def one(slots):
        async with slots:
            strategy = RepairTemplateStrategy(loop_budget=ROUNDS)
            await MelleaSession(backend).ainstruct(TASK, requirements=[rule], strategy=strategy)

    async def many(count):
        slots = asyncio.Semaphore(AT_ONCE)
        await asyncio.gather(*(one(slots) for _ in range(count)))

    return lambda count: loop.run_until_complete(many(count))


if __name__ == "__main__":
    run = {"dspy": with_dspy, "mellea": with_mellea}[PEER]()
    logging.disable()
    run(AT_ONCE)
    judged.clear()
    began = time.perf_counter()
    run(TASKS)
    assert len(judged) == ROUNDS * TASKS, len(judged)
    print("\n" + json.dumps({PEER: round(TASKS / (time.perf_counter() - began), 1)}))
