"""Ask for new words for some sentences of a draft, in numbered lines."""

from collections.abc import Mapping
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph import policy, text
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.kinds import Draft
from reflection_graph.kinds.places import Span
from reflection_graph.kinds.splicing import one_line, stands_alone
from reflection_graph.models.base import Ask, Reply, Request, Steering
from reflection_graph.models.replies import CUT_OFF
from reflection_graph.prompts import Prompts, joined, quoted
from reflection_graph.situation import Situation

AT_ONCE, AT_ONCE_IF_SMALL = 100, 12
SPARE_TOKENS = 30  # for each sentence, beyond its old length
_NUMBERED = regex.compile(r"(?m)^[ \t*]*\[(\d{1,3})\][*:]*[ \t]*(.*)")
_JSON = regex.compile(r'\s*(?:```json\s*)?(?:\{\s*"|\[\s*["{\[])')
_FIXED = regex.compile(
    r"`[^`]++`|\]\([^()\s]++\)|https?://[^\s<>()]*[\w/]|</?\w[^<>]*+>|\{+[^{}]*+\}+"
)
_ENDING = regex.compile(r"""(?r)[.!?…。！？][\s"'”’)*_]*(?:\[\d+\]\s*)*\Z""")


class Question(NamedTuple):
    system: str
    lead: str  # what is read before the sentences
    order: str
    steering: Steering
    background: str = ""  # left out if it does not fit


def suits(now: Situation) -> bool:
    """A user who replaced the prompt for repairs wants it used."""
    own = now.settings.prompts.repair != Prompts.repair
    return now.kind.is_running_text and not (
        own or now.best["flaw"] or _JSON.match(now.best["draft"])
    )


def in_view(now: Situation) -> str:
    """A large model writes better with the text around. To a small one, reading it is the cost."""
    draft = now.best["draft"]
    return "" if now.small or len(draft) > 50_000 else quoted("draft", draft)


async def reworded(
    now: Situation, ask: Ask, question: Question, notes: Mapping[Span, str]
) -> dict[Span, str] | Draft:
    """New words for some of the spans; or a whole draft, if that is what the model wrote."""
    draft, spans, found = now.best["draft"], list(notes), dict[Span, str]()
    size = AT_ONCE_IF_SMALL if now.small else AT_ONCE
    for first in range(0, len(spans), size):
        old = {span: one_line(draft[slice(*span)]) for span in spans[first : first + size]}
        try:
            reply = await _asked(now, ask, question, old, notes)
        except (BudgetError, ModelError):
            if not found:
                raise
            break  # what is paid for is kept; a fault that lasts stops the next call
        if reply.flaw not in (None, CUT_OFF):
            return Draft(draft, reply.flaw)
        lines = _NUMBERED.findall(reply.text)[: -1 if reply.flaw else None]
        if not (lines or found):
            return _unnumbered(now, reply, old)
        numbers = {str(number): span for number, span in enumerate(old, 1)}
        found |= {numbers[n]: _bare(new, old[numbers[n]]) for n, new in lines if n in numbers}
    return found


async def _asked(
    now: Situation, ask: Ask, question: Question, old: dict[Span, str], notes: Mapping[Span, str]
) -> Reply:
    lines = (f"[{n}] {old[span]}\n{notes[span]}".strip() for n, span in enumerate(old, 1))
    asked = joined(question.lead, quoted("sentences", "\n".join(lines)), question.order)
    room = sum(len(part.encode(errors="replace")) // 2 + SPARE_TOKENS for part in old.values())

    def request(background: str) -> Request:
        return Request(
            [("system", question.system), ("user", joined(background, asked))],
            temperature=now.settings.temperature,
            max_tokens=room if now.small else None,
            steering=question.steering,
            lines=len(old),
        )

    try:
        return await ask(request(question.background))
    except ModelError as error:
        if error.cause != "overflow" or not question.background:
            raise
        return await ask(request(""))


def _bare(new: str, old: str) -> str:
    new = new.strip()
    is_wrapped = regex.fullmatch(r'"[^"]*"', new) and not old.startswith('"')
    return new[1:-1] if is_wrapped else new


def _unnumbered(now: Situation, reply: Reply, old: dict[Span, str]) -> dict[Span, str] | Draft:
    draft, (new, flaw, removed) = now.best["draft"], now.to_draft(reply.text)
    if flaw := reply.flaw or flaw:
        return Draft(draft, flaw, (reply.text,))

    def likeness(other: str) -> float:
        return Indel.normalized_similarity(text.words(new[:20_000]), text.words(other[:20_000]))

    lines = [line for line in new.splitlines() if line.strip()]
    if len(lines) == len(old) and likeness(" ".join(old.values())) > likeness(draft):
        return {span: _bare(line, old[span]) for span, line in zip(old, lines, strict=True)}
    is_cut = any(check.steering.wants_fewer for check in now.checks if check.name in now.problems)
    if is_cut or policy.is_short(draft) or 2 * len(new) > len(draft):
        return Draft(new, None, removed)
    return Draft(draft, "The reply holds neither the new sentences nor the whole text.", (new,))


def fits(old: str, new: str) -> bool:
    """Whether it can stand in the old one's place: whole, and with its links, code and markup."""
    return (
        bool(text.words(new))
        and bool(_ENDING.search(new) or not _ENDING.search(old))
        and set(_FIXED.findall(old)) == set(_FIXED.findall(new))
        and stands_alone(old) == stands_alone(new)
        and old.count("|") == new.count("|")
    )
