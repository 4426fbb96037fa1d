"""What the writer is asked. A prompt holds one draft at most, so it does not grow with the rounds."""

from typing import Any

import regex

from reflection_graph import briefing
from reflection_graph.documents.text import clip, folded
from reflection_graph.models.base import Message, Request, Steering
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.verdict import Verdict
from reflection_graph.writers import lessons

FEEDBACK_CHARS = 4000  # for all problems together
FEEDBACK_CHARS_AFTER_OVERFLOW = 300
LEAST_CHARS_A_PROBLEM = 40


def fresh_request(situation: Situation, *instructions: str, advised: bool = True) -> Request:
    """A request for a whole draft that shows none of the model's own. If `advised`, it has the lessons."""
    parts = fresh_start(situation, advised=advised)
    return one_turn_request(situation, *parts, briefing.form_of_a_draft(situation), *instructions)


def fresh_start(situation: Situation, *, advised: bool = True) -> list[str]:
    """What a writer that starts afresh is told after the assignment."""
    # The user's own draft may hold facts that the task does not, so it is never hidden.
    original = ""
    if situation.original:
        original = f"Work from this original:\n{quoted('original', situation.original)}"
    advice = ""
    if advised and not situation.overflowed:
        advice = lessons.advice(situation.state["lessons"])
    return [original, advice, last_refusal(situation)]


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
    turns = [
        ("user", briefing.assignment(situation)),
        ("assistant", situation.kind.format_draft(draft, situation.any_language)),
        ("user", joined(feedback, diagnoses(situation), last_refusal(situation), instruction)),
    ]
    return _request(situation, turns)


def diagnoses(situation: Situation) -> str:
    """The lessons that say more than the feedback does."""
    if situation.overflowed:
        return ""
    return lessons.advice(lessons.open_diagnoses(situation.state["lessons"]))


def last_refusal(situation: Situation) -> str:
    """Tell the writer why its last revision of a file was refused, since the best draft does not show it."""
    last = Verdict.of(situation.rounds[-1]) if situation.rounds else None
    if not (situation.fixes_one_file and last and last.rejection and last.flaw):
        return ""
    return f"Your last reply was refused. {last.rejection}"


def _request(situation: Situation, turns: list[Message]) -> Request:
    """A request for a whole draft: the system prompt, a chat's earlier exchanges, then `turns`."""
    turns = _after_the_chat(turns, situation)
    _, first_message = turns[0]
    return Request(
        [("system", briefing.system_prompt(situation)), *turns],
        _schema_of_drafts(situation),
        temperature=situation.settings.temperature,
        is_draft=True,
        steering=steering(situation),
        only_code=situation.kind.is_code,
        cache_points=briefing.cache_points(situation, first_message),
    )


def _schema_of_drafts(situation: Situation) -> dict[str, Any] | None:
    """The schema to which a provider may hold the reply. With two, neither is all that is asked."""
    schemas = [check.json_schema for check in situation.checks if check.json_schema]
    return schemas[0] if len(schemas) == 1 and situation.wants_json else None


def _after_the_chat(turns: list[Message], situation: Situation) -> list[Message]:
    """The turns after a chat's earlier exchanges. The graph's documents move up to stay first."""
    exchanges = situation.settings.conversation.exchanges
    if situation.overflowed:
        exchanges = exchanges[-1:]
    if not exchanges:
        return turns
    earlier = []
    for said, answer in exchanges:
        earlier += [("user", said), ("assistant", answer)]
    shared = briefing.shared_background(situation)
    _, first_said = earlier[0]
    _, assignment = turns[0]
    return [
        ("user", joined(shared, first_said)),
        *earlier[1:],
        ("user", assignment.removeprefix(f"{shared}\n\n")),
        *turns[1:],
    ]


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
