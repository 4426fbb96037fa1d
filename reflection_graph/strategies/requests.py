"""What the writer is asked. A prompt holds one draft at most, so it does not grow with the rounds."""

import regex

from reflection_graph import briefing, lessons
from reflection_graph.models.base import Message, Request, Steering
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.text import clip, folded

FEEDBACK_CHARS = 4000  # for all problems together
FEEDBACK_CHARS_AFTER_OVERFLOW = 300
LEAST_CHARS_A_PROBLEM = 40


def fresh_request(situation: Situation, instruction: str = "", *, advised: bool = True) -> Request:
    """A request that shows none of the model's own drafts. If `advised`, it has the lessons."""
    # The user's own draft may hold facts that the task does not, so it is never hidden.
    original = ""
    if situation.original:
        original = f"Work from this original:\n{quoted('original', situation.original)}"
    advice = ""
    if advised and not situation.overflowed:
        advice = lessons.advice(situation.state["lessons"])
    return one_turn_request(situation, original, advice, last_refusal(situation), instruction)


def one_turn_request(situation: Situation, *parts: str) -> Request:
    """A request with one message from the user: the assignment, and then these parts."""
    return _request(situation, [("user", joined(briefing.assignment(situation), *parts))])


def revision_request(
    situation: Situation, instruction: str, draft: str, problems: list[str]
) -> Request:
    """A request that shows a draft as the model's own reply, and then what is wrong with it."""
    room = FEEDBACK_CHARS_AFTER_OVERFLOW if situation.overflowed else FEEDBACK_CHARS
    room_for_each = max(LEAST_CHARS_A_PROBLEM, room // max(1, len(problems)))
    feedback = listed("Problems:", [clip(problem, room_for_each) for problem in problems])
    advice = ""
    if not situation.overflowed:
        advice = lessons.advice(lessons.open_diagnoses(situation.state["lessons"]))
    turns = [
        ("user", briefing.assignment(situation)),
        ("assistant", situation.kind.format_draft(draft, situation.any_language)),
        ("user", joined(feedback, advice, last_refusal(situation), instruction)),
    ]
    return _request(situation, turns)


def last_refusal(situation: Situation) -> str:
    """Tell the writer why its last revision of a file was refused, since the best draft does not show it."""
    last = situation.rounds[-1] if situation.rounds else None
    if not (situation.is_fixing and last and last["rejected"] and last["flaw"]):
        return ""
    return f"Your last reply was refused. {last['rejected']}"


def _request(situation: Situation, turns: list[Message]) -> Request:
    """A request for a whole draft: the system prompt, a chat's earlier exchanges, then `turns`."""
    exchanges = situation.settings.conversation.exchanges
    if situation.overflowed:
        exchanges = exchanges[-1:]
    messages = [("system", briefing.system_prompt(situation))]
    for said, answer in exchanges:
        messages += [("user", said), ("assistant", answer)]
    return Request(
        [*messages, *turns],
        temperature=situation.settings.temperature,
        is_draft=True,
        steering=steering(situation),
        only_code=situation.kind.is_code,
    )


def steering(situation: Situation) -> Steering:
    """What the checks know of every passing draft, to which a server may hold the reply."""
    hints = [check.steering for check in situation.checks]
    barred = [word for hint in hints for word in hint.unsaid]
    if barred:
        # Barring a word bars longer ones with it, so "can" stays free where "cancel" is needed.
        demands = (check.demand for check in situation.checks)
        needed = folded(joined(situation.state["task"], situation.state["draft"], *demands))
        barred = [word for word in barred if not regex.search(rf"\b{folded(word)}\p{{L}}", needed)]
    openings = [hint.opening for hint in hints if hint.opening]
    return Steering(
        banned="".join(hint.banned for hint in hints),
        unsaid=tuple(barred),
        opening=openings[0] if openings else "",
    )
