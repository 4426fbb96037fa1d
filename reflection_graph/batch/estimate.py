"""`--dry-run`: what a batch would ask, and roughly what it would cost. No model is called."""

import math

from reflection_graph.batch.plan import Plan
from reflection_graph.models.clients import default_spec, is_local
from reflection_graph.models.prices import named_cost
from reflection_graph.text import clip

SHOWN = 3
DRAFT_TOKENS, VERDICT_TOKENS, PROMPT_TOKENS = 300, 80, 150  # assumed
SPEEDS = {True: (23, 9), False: (5000, 60)}  # tokens read and written a second, local or not


def dry_run(plan: Plan, concurrency: int) -> list[str]:
    settings, lines, tasks, read = plan.settings, [], 0, 0
    model, strong = str(settings.model or default_spec()), settings.escalate_to
    faulty: list[str] = []
    for _, row, given in plan.rows():
        if row.error:
            faulty.append(row.error.partition("\n")[0])
            continue
        tasks += 1
        read += len(str(plan.complete(given))) // 4 + PROMPT_TOKENS
        if tasks <= SHOWN:
            lines.append(f"Row {row.number}: {clip(given['task'], 500)}")
            own = [x for key in ("documents", "checks", "criteria") for x in given.get(key, [])]
            lines += [f"  {clip(' '.join(text.split()), 200)}" for text in own]
    calls = [(model, read, tasks * DRAFT_TOKENS)]
    if settings.critic is not False:
        critic_reads = read + tasks * DRAFT_TOKENS
        calls.append((str(settings.critic or model), critic_reads, tasks * VERDICT_TOKENS))
    dollars, seconds, rounds, each = 0.0, 0.0, settings.max_iters, max(1, tasks)
    for name, tokens_in, tokens_out in calls:
        cost = named_cost(name, is_local(name), settings.price)
        dollars += each * cost(tokens_in // each, tokens_out // each) if cost else math.nan
        reads, writes = SPEEDS[is_local(name)]
        at_once = 1 if is_local(name) else min(concurrency, each)
        seconds += (tokens_in / reads + tokens_out / writes) / at_once
    if per_second := getattr(settings.rate_limiter, "requests_per_second", None):
        seconds = max(seconds, tasks * len(calls) / per_second)
    price = f"${dollars:.2f} to ${dollars * rounds:.2f}"
    if math.isnan(dollars):
        price = "unknown (give --price)"
    return [
        f"Model: {model}; critic: {'none' if settings.critic is False else settings.critic or model}",
        *lines,
        f"{tasks} rows to run, {len(faulty)} with an error.",
        *faulty[:SHOWN],
        f"Estimate for 1 to {rounds} rounds of {DRAFT_TOKENS}-token drafts: cost {price}, "
        f"time {seconds / 60:.1f} to {seconds * rounds / 60:.1f} minutes.",
        *([f"A row that {strong} takes over comes on top, at its price."] if strong else []),
    ]
