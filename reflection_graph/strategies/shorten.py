"""Tighten or drop sentence by sentence, until the text fits."""

import regex

from reflection_graph import policy, text
from reflection_graph.checks.running import failing
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import BudgetError
from reflection_graph.judging.claims import Claim, claims
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.kinds import Draft
from reflection_graph.kinds.places import Span, scaffolding
from reflection_graph.kinds.splicing import one_line, renumbered, spliced, stands_alone
from reflection_graph.models.base import Ask
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies import importance, rewording
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import steering

# With more than this share to cut, a rewrite is tried first.
NEAR, NEAR_IF_SMALL = 0.15, 0.65
AIM, YIELD = 0.6, 0.3  # of a sentence: the share that is asked for, and that is really saved
TAKEN_BACK = 8
LEAST_WORDS = 7  # of a sentence that is worth tightening
_ONLY_CUTS = regex.compile(
    r"(?i)(?!.*\band (?!keep))(?:please )?(?:shorten|cut|trim|condense|tighten|halve|reduce"
    r"|(?:make|get|bring) (?:\w+ ){1,2}(?:shorter|more concise|fit|under|below|down))\b"
)
Changes = dict[Span, str]


class Shorten(Strategy):
    action = "shorten"
    by_sentence = True

    def applies(self, now: Situation) -> bool:
        limits = {check.name for check in now.checks if check.steering.wants_fewer}
        if not (rewording.suits(now) and now.problems.keys() <= limits):
            return False
        draft, last = now.best["draft"], now.rounds[-1]
        if policy.in_vain(policy.standing(now.rounds), "shorten") or len(_sentences(draft)) < 2:
            return False
        if last["action"] in ("repair", "restart", "shorten"):
            return True
        if now.best["action"] == "initial" and now.order and not _ONLY_CUTS.match(now.order):
            return False  # the task may want more than fewer words
        excess = max(
            check["distance"] for check in now.best["checks"] if check["name"] in now.problems
        )
        if now.small:
            return excess <= NEAR_IF_SMALL
        return excess <= NEAR and not policy.is_short(draft)

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        cut = await in_thread(_Cut, now)
        job = rewording.Job(now.settings.prompts.shorten, unsaid=steering(now).unsaid)
        spans = await in_thread(cut.to_tighten)
        for batch in [[span] for span in spans] if now.small else filter(None, [sorted(spans)]):
            jobs = {x: job._replace(note=f"At most {cut.aim(x)} words.") for x in batch}
            try:
                offered = await rewording.reworded(now, ask, jobs)
            except BudgetError:
                break  # dropping costs nothing
            if isinstance(offered, Draft):
                if offered.flaw or not await in_thread(cut.excess_of, offered.text):
                    return offered
            elif await in_thread(cut.tighten, offered):
                break
        return Draft(await in_thread(cut.finished))

    def objection(self, new: Round, now: Situation) -> str | None:
        helped = new["repeat"] or policy.check_score(new) > policy.check_score(now.best)
        return None if helped else "The shorter text did no better on the checks."


def _sentences(draft: str) -> list[Claim]:
    """Not headings, greetings or code, which hold the rest together."""
    fixed = bytearray(len(draft))
    for start, end in scaffolding(draft):
        fixed[start:end] = b"\1" * (end - start)
    return [claim for claim in claims(draft) if 1 not in fixed[claim.start : claim.end]]


def _is_tighter(old: str, new: str) -> bool:
    known = SourceFacts(old)
    return (
        len(new) < len(old)
        and len(text.words(new)) < len(text.words(old))
        and rewording.fits(old, new)
        and not known.lacks(new)
        and rewording.negates(old) == rewording.negates(new)
        and 2 * len(known.new_words(new)) <= len(text.terms(new))
    )


class _Cut:
    """The changes so far. None of them makes a check fail."""

    def __init__(self, now: Situation) -> None:
        self.draft, self.changes = now.best["draft"], Changes()
        self.limits = [check for check in now.checks if check.name in now.problems]
        self.others = [check for check in now.checks if check.plain and check not in self.limits]
        wanted = joined(now.order, *now.state["brief"]["criteria"])
        ranked = importance.least_first(self.draft, _sentences(self.draft), wanted)
        self.spans = [(claim.start, claim.end) for claim in ranked]
        self.spare = [span for span in self.spans[:-1] if stands_alone(self._old(span))]

    def _old(self, span: Span) -> str:
        return one_line(self.draft[slice(*span)])

    def aim(self, span: Span) -> int:
        return round(AIM * len(text.words(self._old(span))))

    def excess_of(self, draft: str) -> float:
        """The share of the text that is too much."""
        return max((result.distance for result in failing(self.limits, draft)), default=0.0)

    def _excess(self) -> float:
        return self.excess_of(spliced(self.draft, self.changes))

    def _take(self, changes: Changes) -> None:
        """All at once if that breaks nothing, since the checks read the whole text each time."""
        if not failing(self.others, spliced(self.draft, self.changes | changes)):
            self.changes |= changes
        elif len(items := list(changes.items())) > 1:
            self._take(dict(items[: len(items) // 2]))
            self._take(dict(items[len(items) // 2 :]))

    def drop_until(self, allowed: float) -> None:
        while self.spare and (excess := self._excess()) > allowed:
            left = len(self.spans) - list(self.changes.values()).count("")
            count = max(1, int((excess - allowed) * left / 3))
            batch, self.spare = self.spare[:count], self.spare[count:]
            self._take(dict.fromkeys(batch, ""))

    def to_tighten(self) -> list[Span]:
        """The longest first. What tightening cannot save goes before, to spend no work on it."""
        if any(check.steering.wants_fewer == "sentences" for check in self.limits):
            return []
        self.drop_until(YIELD)
        if self.changes and not self._excess():  # the last one to go was more than enough
            self.spare.insert(0, self.changes.popitem()[0])
        size = {x: len(text.words(self._old(x))) for x in self.spans if x not in self.changes}
        wanted, chosen = 2 * self._excess() * sum(size.values()), list[Span]()
        for span in sorted(size, key=size.__getitem__, reverse=True):
            if wanted > 0 and size[span] >= LEAST_WORDS:
                chosen.append(span)
                wanted -= YIELD * size[span]
        return chosen

    def tighten(self, offered: Changes) -> bool:
        """Whether that was enough."""
        self._take({x: new for x, new in offered.items() if _is_tighter(self._old(x), new)})
        return not self._excess()

    def finished(self) -> str:
        """Drops what is still too much. A long last one may leave room for earlier ones again."""
        kept = {span: new for span, new in self.changes.items() if new}
        self.drop_until(0.0)
        dropped = [span for span in reversed(self.spans) if self.changes.get(span) == ""]
        for span in dropped[:TAKEN_BACK]:
            if not importance.leans_back(self._old(span)):
                tried = self.changes | {span: kept.get(span, self._old(span))}
                if not failing([*self.limits, *self.others], spliced(self.draft, tried)):
                    self.changes = tried
        return renumbered(spliced(self.draft, self.changes), self.draft)
