"""Ask for new words for some sentences of a draft."""

from collections.abc import Mapping
from itertools import chain, pairwise
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph import policy, text
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.judging.evidence import stems
from reflection_graph.kinds import Draft
from reflection_graph.kinds.places import Span
from reflection_graph.kinds.splicing import one_line, stands_alone
from reflection_graph.models.base import Ask, Reply, Request, Steering
from reflection_graph.models.replies import CUT_OFF
from reflection_graph.prompts import Prompts, joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.strategies.conversation import steering

AT_ONCE = 100  # a small model gets one: of several, it mixes up the facts
SPARE_TOKENS = 30  # beyond the length of the old sentence
LEAST_TERMS = 5  # a sentence with as many cannot honestly lose them all
IN_VIEW_CHARS = 50_000
_MARKED = regex.compile(
    r"(?<![\w*])(\*\*|__|\*|_|`)(?P<words>\w.*?)(?<=\S)\1(?![\w*])|\[(?P<words>[^\[\]]++)\]"
    r"(?:\([^()]++\)|\[[^\[\]]*+\])"
)
_NUMBERED = regex.compile(r"(?m)^[ \t*]*\[(\d{1,3})\][*:]*[ \t]*(.*)")
_JSON = regex.compile(r'\s*(?:```json\s*)?(?:\{\s*"|\[\s*["{\[])')
_FIXED = regex.compile(
    r"`[^`]++`|\]\([^()\s]++\)|\]\[(?!\d)[^\[\]]*+\]|https?://[^\s<>()]*[\w/]|</?\w[^<>]*+>|\{+[^{}]*+\}+"
)
_REMARK = regex.compile(r"\b(?:sentence|the (?:document|source|claim)|rewritten|revised|problem:)")
_NEGATION = regex.compile(
    r"(?i)\b(?:no|not|never|none|nor|neither|cannot|without|unless|except)\b|n['’]t\b"
)
_ENDING = regex.compile(r"""(?r)[.!?…。！？][\s"'”’)*_]*(?:\[\d+\]\s*)*\Z""")


class Job(NamedTuple):
    """What is to be done with one sentence."""

    order: str
    note: str = ""
    unsaid: tuple[str, ...] = ()
    sourced: bool = False  # it takes the documents to do it


def suits(now: Situation) -> bool:
    """A user who replaced the prompt for repairs wants it used."""
    own = now.settings.prompts.repair != Prompts.repair
    return now.kind.is_running_text and not (
        own or now.best["flaw"] or _JSON.match(now.best["draft"])
    )


async def reworded(now: Situation, ask: Ask, jobs: Mapping[Span, Job]) -> dict[Span, str] | Draft:
    """New words for some of the spans; or a whole draft, if that is what the model wrote."""
    draft, spans, found = now.best["draft"], list(jobs), dict[Span, str]()
    size = 1 if now.small else AT_ONCE
    for first in range(0, len(spans), size):
        old = {span: one_line(draft[slice(*span)]) for span in spans[first : first + size]}
        try:
            reply = await _asked(now, ask, [(old[span], jobs[span]) for span in old])
        except (BudgetError, ModelError):
            if not found:
                raise
            break  # what is paid for is kept; a fault that lasts stops the next call
        if reply.flaw == CUT_OFF and now.small:
            reply = Reply(" ".join(text.sentences(reply.text)[:-1]))
        elif reply.flaw == CUT_OFF:
            reply = Reply(reply.text.rpartition("\n")[0])
        elif reply.flaw:
            return Draft(draft, reply.flaw)
        numbers = {str(number): span for number, span in enumerate(old, 1)}
        lines = [(numbers[n], new) for n, new in _NUMBERED.findall(reply.text) if n in numbers]
        if not lines and now.small:  # it has seen no more than the sentence
            lines = [(span, _nearest(reply.text, sentence)) for span, sentence in old.items()]
        elif not lines and reply.text:
            if isinstance(read := _unnumbered(now, reply.text, old), Draft):
                return found or read
            lines = list(zip(old, read, strict=True))
        found |= {span: _marked_again(old[span], _bare(new, old[span])) for span, new in lines}
    return found


async def _asked(now: Situation, ask: Ask, jobs: list[tuple[str, Job]]) -> Reply:
    def request(background: str) -> Request:
        how = _one(now, *jobs[0]) if now.small else _several(now, jobs)
        messages = [("system", now.system_prompt), ("user", joined(background, how.text))]
        return how._replace(messages=messages, temperature=now.settings.temperature)

    background = now.background if not now.small or jobs[0][1].sourced else ""
    try:
        return await ask(request(background))
    except ModelError as error:
        if error.cause != "overflow" or not background:
            raise
        return await ask(request(""))


def _one(now: Situation, sentence: str, job: Job) -> Request:
    """Without the text around it: to a small model, reading is most of the cost."""
    asked = f"{job.order} {now.settings.prompts.one_sentence}\nSentence: {sentence}\n{job.note}"
    return Request(
        [("user", asked.strip())],
        max_tokens=len(sentence.encode(errors="replace")) // 3 + SPARE_TOKENS,
        steering=Steering("\n" + steering(now).banned, job.unsaid),
    )


def _several(now: Situation, jobs: list[tuple[str, Job]]) -> Request:
    draft, lines = now.best["draft"], (f"{old}\n{job.note}".strip() for old, job in jobs)
    asked = joined(
        f"The draft answers this task:\n{quoted('task', now.order)}" if now.order else "",
        listed("It must meet these:", [check.demand for check in now.checks]),
        quoted("draft", draft) if len(draft) < IN_VIEW_CHARS else "",
        quoted("sentences", "\n".join(f"[{n}] {line}" for n, line in enumerate(lines, 1))),
        *dict.fromkeys(job.order for _, job in jobs),
        now.settings.prompts.each_sentence,
    )
    return Request([("user", asked)])


def _bare(new: str, old: str) -> str:
    new = new.strip()
    is_wrapped = regex.fullmatch(r'"[^"]*"', new) and not old.startswith('"')
    return new[1:-1] if is_wrapped else new


def _marked_again(old: str, new: str) -> str:
    """A model tends to drop emphasis, backticks and links. They go back where they stood."""
    for found in _MARKED.finditer(old):
        bare = rf"(?<![\w*`/]){regex.escape(found['words'])}(?![\w*`/])"
        if found[0] not in new and (place := regex.search(bare, new)):
            new = new[: place.start()] + found[0] + new[place.end() :]
        elif (mark := found[1]) and mark != "`" and new.count(mark) < old.count(mark):
            # Other words have taken their place, between the same neighbours.
            head, tail = old[: found.start()], old[found.end() :]
            before, after = regex.escape(head[-6:]), regex.escape(tail[:4])
            between = rf"(?<={before if head else '^'})\w[\w ]{{0,30}}?(?={after or '$'})"
            if place := regex.search(between, new):
                new = new[: place.start()] + mark + place[0] + mark + new[place.end() :]
    return new


def _nearest(reply: str, old: str) -> str:
    """The sentence, or the two, most like the old one. Any others are remarks."""
    lines = [line.strip() for line in reply.splitlines()]
    if not old.startswith("|"):
        split = [text.sentences(line) for line in lines]
        lines = [*chain(*split), *(" ".join(two) for own in split for two in pairwise(own))]
    return max(lines, key=lambda line: Indel.normalized_similarity(line, old), default="")


def _unnumbered(now: Situation, reply: str, old: dict[Span, str]) -> list[str] | Draft:
    """One line for each sentence; or else the reply is taken for a whole draft."""
    draft, (new, flaw, removed) = now.best["draft"], now.to_draft(reply)

    def likeness(other: str) -> float:
        return Indel.normalized_similarity(text.words(new[:20_000]), text.words(other[:20_000]))

    lines = [line for line in new.splitlines() if line.strip()]
    asked = " ".join(old.values())
    if len(lines) == len(old) and likeness(asked) > likeness(draft):
        return lines
    is_cut = any(check.steering.wants_fewer for check in now.checks if check.name in now.problems)
    if not flaw and (is_cut or policy.is_short(draft) or 2 * len(new) > len(draft)):
        return Draft(new, None, removed)
    return Draft(
        draft, flaw or "The reply holds neither new sentences nor the whole text.", (reply,)
    )


def negates(sentence: str) -> bool:
    return bool(_NEGATION.search(sentence))


def fits(old: str, new: str) -> bool:
    """Whether it can stand in the old one's place: whole, and with its markup, and no remark on it."""
    return (
        0 < len(text.sentences(new)) <= len(text.sentences(old)) + 1
        and bool(_ENDING.search(new) or not _ENDING.search(old))
        and set(_FIXED.findall(old)) == set(_FIXED.findall(new))
        and stands_alone(old) == stands_alone(new)
        and (len(stems(old)) < LEAST_TERMS or bool(stems(old) & stems(new)))
        and old.endswith(":") == new.endswith(":")
        and set(_REMARK.findall(new.lower())) <= set(_REMARK.findall(old.lower()))
        and old.count("|") == new.count("|")
    )
