"""Write only the sentences at fault again. Every other character stays."""

from bisect import bisect_right

import regex

from reflection_graph import policy, text
from reflection_graph.concurrency import sized
from reflection_graph.judging.claims import claims
from reflection_graph.judging.evidence import stems
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.kinds import Draft, places
from reflection_graph.kinds.places import Span
from reflection_graph.kinds.splicing import one_line, spliced, stands_alone
from reflection_graph.models.base import Ask
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies import rewording
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import steering
from reflection_graph.strategies.faults import Fault, placed

Parts = dict[Span, list[Fault]]


class Mend(Strategy):
    action = "mend"
    by_sentence = True

    def applies(self, now: Situation) -> bool:
        if not (rewording.suits(now) and (parts := _parts(now))):
            return False
        draft, faults = now.best["draft"], [fault for own in parts.values() for fault in own]
        failures = policy.in_vain(policy.standing(now.rounds), "mend")
        worth_two = policy.is_long(draft) or (now.small and now.original) or _hopeless(now, parts)
        if len(failures) >= (2 if worth_two else 1):
            return False
        right = len(text.words(spliced(draft, dict.fromkeys(parts, ""))))
        # What the user wrote, or a judge has upheld, is worth keeping however little it is.
        upheld = any(fault.claim for fault in faults) and not policy.is_short(draft)
        precious = bool(now.original) or upheld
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
            jobs = await sized(now.size, _jobs, now, asked)
            offered = await rewording.reworded(now, ask, jobs)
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


def _jobs(now: Situation, parts: Parts) -> dict[Span, rewording.Job]:
    prompts, known, jobs = now.settings.prompts, SourceFacts(joined(*now.sources)), {}
    barred = steering(now).unsaid
    for span, faults in parts.items():
        claim = next(filter(None, (fault.claim for fault in faults)), None)
        unsaid = tuple(dict.fromkeys([*_unsaid(now, span, faults), *barred]))
        if claim and now.sources and now.small:
            # Told that a sentence is wrong, a small model says so too, in place of correcting it.
            lacking = ", ".join(known.new_words(claim["text"]))
            notes = [f"Words that the document lacks: {lacking}"] if lacking else []
            notes += [
                f'The document says: "{claim["evidence"]}"',
                *(x.note for x in faults if not x.claim),
            ]
            jobs[span] = rewording.Job(prompts.correct, "\n".join(notes), unsaid, sourced=True)
        else:
            note = " ".join(dict.fromkeys(fault.note for fault in faults))
            jobs[span] = rewording.Job(prompts.mend, f"Problem: {note}", unsaid)
    return jobs


def _unsaid(now: Situation, span: Span, faults: list[Fault]) -> tuple[str, ...]:
    """Of each unwanted phrase, the longest word; unless the sentence needs it elsewhere."""
    draft, literal = now.best["draft"], {check.name for check in now.checks if check.plain}
    spans = sorted({fault.span for fault in faults if fault.problem in literal})
    words = [max(text.words(draft[a:b]), key=len, default="").lower() for a, b in spans]
    sentence = text.folded(draft[slice(*span)])
    return tuple(
        word
        for word in dict.fromkeys(words)
        if word.isalpha() and len(regex.findall(rf"\b{word}", sentence)) <= words.count(word)
    )


def _accepted(now: Situation, parts: Parts, offered: dict[Span, str]) -> dict[Span, str]:
    draft, changes = now.best["draft"], dict[Span, str]()
    said = [stems(draft[a:b]) for a, b in places.parts(draft) if (a, b) not in parts]
    for span, new in offered.items():
        old, faults = one_line(draft[slice(*span)]), parts[span]
        fits = new.rstrip(".") != "DROP" and rewording.fits(old, new)
        if _may_go(now, span, faults):
            is_new = new != old and not any(stems(new) <= other for other in said)
            changes[span] = new if fits and is_new else ""
            said.append(stems(changes[span]))
        elif fits and not _alters_facts(old, new, faults, now):
            changes[span] = new
    return changes


def _alters_facts(old: str, new: str, faults: list[Fault], now: Situation) -> bool:
    """To be rid of a word, a sentence need not lose a number, a "not" or a part of what it says."""
    plain = {check.name for check in now.checks if check.plain}
    if not all(fault.problem in plain for fault in faults):
        return False
    at_fault = " ".join(now.best["draft"][slice(*fault.span)] for fault in faults)
    numbers = [set(regex.findall(r"\d+", part)) for part in (old, new)]
    rest = stems(old) - stems(at_fault)
    lost, gained = len(rest - stems(new)), len(stems(new) - stems(old))
    return (
        (numbers[0] != numbers[1] and not regex.search(r"\d", at_fault))
        or (rewording.negates(old) != rewording.negates(new) and not rewording.negates(at_fault))
        or (len(rest) >= rewording.LEAST_TERMS and 2 * lost > len(rest))
        or (bool(now.original) and lost > max(1, gained))
    )
