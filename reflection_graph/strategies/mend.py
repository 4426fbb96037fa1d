"""Write only the sentences at fault again. Every other character stays."""

from bisect import bisect_right

import regex

from reflection_graph import policy, text
from reflection_graph.concurrency import sized
from reflection_graph.judging.claims import claims
from reflection_graph.kinds import Draft, places
from reflection_graph.kinds.places import Span
from reflection_graph.kinds.splicing import one_line, spliced, stands_alone
from reflection_graph.models.base import Ask, Steering
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies import rewording
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import steering
from reflection_graph.strategies.faults import Fault, placed

Parts = dict[Span, list[Fault]]


class Mend(Strategy):
    action = "mend"

    def applies(self, now: Situation) -> bool:
        if not (rewording.suits(now) and (parts := _parts(now))):
            return False
        draft, faults = now.best["draft"], [fault for own in parts.values() for fault in own]
        failures = policy.in_vain(policy.standing(now.rounds), "mend")
        if len(failures) > (policy.is_long(draft) or bool(_hopeless(now, parts))):
            return False
        right = len(text.words(spliced(draft, dict.fromkeys(parts, ""))))
        # What the user wrote, or a judge has upheld, is worth keeping however little it is.
        precious = bool(now.original) or any(fault.claim for fault in faults)
        if not precious and (policy.is_short(draft) or 2 * right < len(text.words(draft))):
            return False
        later = {check.name for check in now.checks if check.steering.wants_fewer}
        others = now.problems.keys() - {fault.problem for fault in faults} - later
        return right > 0 and (not others or (now.small and precious))

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        draft = now.best["draft"]
        parts = await sized(len(draft), _parts, now)
        changes = dict.fromkeys(_hopeless(now, parts), "")
        if asked := {span: own for span, own in parts.items() if span not in changes}:
            notes = {span: _note(own) for span, own in asked.items()}
            offered = await rewording.reworded(now, ask, _question(now, asked), notes)
            if isinstance(offered, Draft):
                return offered
            changes |= await sized(len(draft), _accepted, now, asked, offered)
        new = await sized(len(draft), spliced, draft, changes)
        if not all(changes.values()) and not await sized(len(new), claims, new):
            return Draft(draft)  # a text that says nothing would pass
        return Draft(new)

    def objection(self, new: Round, now: Situation) -> str | None:
        better = policy.rank(new) > policy.rank(now.best)
        helped = better or new["repeat"] or len(placed(new)) < len(placed(now.best))
        return None if helped else "The new sentences did not help."


def _parts(now: Situation) -> Parts:
    """The sentences that hold a fault. A criterion that failed before is one of the whole text."""
    earlier = {name for r in now.rounds if r is not now.best for name in policy.problems(r)}
    recurring = earlier - {check.name for check in now.checks}
    if not (faults := [x for x in placed(now.best) if x.claim or x.problem not in recurring]):
        return {}
    draft = now.best["draft"]
    rows = {x.span for x in faults if x.claim and draft[x.span[0]] == "|"}
    spans = sorted(
        [*rows, *(x for x in places.parts(draft) if not any(a <= x[0] < b for a, b in rows))]
    )
    parts: Parts = {}
    for fault in faults:
        start, end = fault.span
        for span in spans[bisect_right(spans, start, key=lambda span: span[1]) :]:
            if span[0] >= max(end, start + 1):
                break
            parts.setdefault(span, []).append(fault)
    return dict(sorted(parts.items()))


def _may_go(now: Situation, span: Span, faults: list[Fault]) -> bool:
    """Only what is untrue is dropped, and of a user's draft only on the word of a source."""
    doubted = any(fault.claim for fault in faults) and bool(now.sources or not now.original)
    return doubted and stands_alone(now.best["draft"][slice(*span)])


def _hopeless(now: Situation, parts: Parts) -> list[Span]:
    """Claims that have no evidence to be corrected from, or whose correction has failed."""
    *before, last = policy.standing(now.rounds)
    tried = {x.problem for r in before for x in placed(r)} if last["action"] == "mend" else set()
    return [
        span
        for span, faults in parts.items()
        if _may_go(now, span, faults)
        and any(x.claim and (x.problem in tried or not x.claim["evidence"]) for x in faults)
    ]


def _note(faults: list[Fault]) -> str:
    return "Problem: " + " ".join(dict.fromkeys(fault.note for fault in faults))


def _question(now: Situation, parts: Parts) -> rewording.Question:
    prompts, doubts = now.settings.prompts, any(x.claim for own in parts.values() for x in own)
    task = f"The sentences are from an answer to this task:\n{quoted('task', now.order)}"
    demands = [check.demand for check in now.checks if check.name not in now.problems]
    lead = joined(
        task if now.order and (doubts or not now.small) else "",
        "" if now.small else listed("The whole text must still meet these:", demands),
        rewording.in_view(now),
    )
    order = joined(prompts.mend, prompts.drop if doubts and not now.small else "")
    background = now.background if doubts or not now.small else ""
    return rewording.Question(now.system_prompt, lead, order, _barred(now, parts), background)


def _barred(now: Situation, parts: Parts) -> Steering:
    """Of an unwanted phrase, the longest word; unless the sentences need it elsewhere."""
    draft, literal = now.best["draft"], {check.name for check in now.checks if check.plain}
    spans = {x.span for own in parts.values() for x in own if x.problem in literal}
    words = [max(text.words(draft[a:b]), key=len, default="").lower() for a, b in sorted(spans)]
    asked = text.folded(" ".join(draft[a:b] for a, b in parts))
    unsaid = [
        word
        for word in dict.fromkeys(words)
        if word.isalpha() and len(regex.findall(rf"\b{word}", asked)) <= words.count(word)
    ]
    return Steering(steering(now).banned, tuple(unsaid))


def _accepted(now: Situation, parts: Parts, offered: dict[Span, str]) -> dict[Span, str]:
    draft, changes = now.best["draft"], dict[Span, str]()
    said = [one_line(draft[a:b]) for a, b in places.parts(draft) if (a, b) not in parts]
    for span, new in offered.items():
        old, is_claim = one_line(draft[slice(*span)]), any(fault.claim for fault in parts[span])
        may_go = _may_go(now, span, parts[span])
        is_copy = may_go and new in (old, *said)
        if is_copy or new.rstrip(".") == "DROP":
            changes |= {span: ""} if may_go else {}
        elif rewording.fits(old, new) and (
            is_claim or not _alters_numbers(old, new, parts[span], now)
        ):
            changes[span] = new
            said.append(new)
    return changes


def _alters_numbers(old: str, new: str, faults: list[Fault], now: Situation) -> bool:
    """A change of wording is no reason for that."""
    plain = {check.name for check in now.checks if check.plain}
    at_fault = " ".join(now.best["draft"][slice(*fault.span)] for fault in faults)
    if not all(fault.problem in plain for fault in faults) or regex.search(r"\d", at_fault):
        return False
    return set(regex.findall(r"\d+", old)) != set(regex.findall(r"\d+", new))
