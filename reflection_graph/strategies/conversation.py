"""What the writer is asked. A prompt holds one draft at most, so it does not grow with the rounds."""

import regex

from reflection_graph import lessons, policy
from reflection_graph.models.base import Message, Request, Steering
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.text import clip, folded

FEEDBACK_CHARS = 4000
TIGHT_FEEDBACK_CHARS = 300


def afresh(now: Situation, order: str = "", *, advised: bool = True) -> Request:
    """A request that shows none of the model's own drafts."""
    # The user's own draft may hold facts that the task does not, so it is never hidden.
    own = now.original
    original = f"Work from this original:\n{quoted('original', own)}" if own else ""
    advice = lessons.advice(now.state["lessons"]) if advised and not now.tight else ""
    return begun(now, original, advice, order)


def begun(now: Situation, *parts: str) -> Request:
    """A request in one turn, after the assignment."""
    return _request(now, [("user", joined(now.assignment, *parts))])


def revision(now: Situation, order: str, draft: str, faults: list[str]) -> Request:
    """A request that shows a draft, and what is wrong with it."""
    each = max(40, (TIGHT_FEEDBACK_CHARS if now.tight else FEEDBACK_CHARS) // max(1, len(faults)))
    feedback = listed("Problems:", [clip(fault, each) for fault in faults])
    advice = "" if now.tight else lessons.advice(lessons.diagnoses(now.state["lessons"]))
    shown = now.kind.shown(draft, now.any_language)
    turns = [("user", now.assignment), ("assistant", shown)]
    return _request(now, [*turns, ("user", joined(feedback, advice, order))])


def explains_first(now: Situation) -> bool:
    """A small model copies failing code, unless it first says what is wrong with it."""
    return now.small and policy.fails_tests(now.best)


def _request(now: Situation, turns: list[Message]) -> Request:
    earlier: list[Message] = []
    for said, answer in now.settings.conversation.exchanges[-1 if now.tight else 0 :]:
        earlier += [("user", said), ("assistant", answer)]
    return Request(
        [("system", now.system_prompt), *earlier, *turns],
        temperature=now.settings.temperature,
        is_draft=True,
        steering=steering(now),
        only_code=now.kind.is_code,
    )


def steering(now: Situation) -> Steering:
    """What a whole draft can be held to while it is sampled."""
    wishes = [check.steering for check in now.checks]
    # A barred word takes longer ones with it, so "can" stays free where "cancel" is needed.
    if barred := [word for wish in wishes for word in wish.unsaid]:
        demands = (check.demand for check in now.checks)
        known = folded(joined(now.state["task"], now.state["draft"], *demands))
        barred = [word for word in barred if not regex.search(rf"\b{folded(word)}\p{{L}}", known)]
    return Steering(
        banned="".join(wish.banned for wish in wishes),
        unsaid=tuple(barred),
        opening=next((wish.opening for wish in wishes if wish.opening), ""),
    )
