"""Have only the sentences at fault written again. Every other character stays."""

from bisect import bisect_right

from reflection_graph import policy, text
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.judging.claims import find_claims
from reflection_graph.judging.evidence import stems
from reflection_graph.kinds import Draft, places
from reflection_graph.kinds.places import Span
from reflection_graph.kinds.splicing import one_line, spliced, stands_alone
from reflection_graph.models.base import Ask
from reflection_graph.situation import Situation
from reflection_graph.state import Fault, FaultyPart, Plan, Round
from reflection_graph.strategies import vetting
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.faults import placed_faults
from reflection_graph.strategies.rewording import Job, Reworder, Sentences, can_reword


def span_of(record: Fault | FaultyPart) -> Span:
    start, end = record["span"]
    return start, end


class Mend(Strategy):
    action = "mend"
    reworder = Reworder()

    def plan(self, situation: Situation) -> Plan | None:
        parts = _faulty_parts(situation) if can_reword(situation) else []
        if not parts:
            return None
        failures = policy.failed_attempts(policy.since_last_review(situation.rounds), "mend")
        if len(failures) >= self.attempts_allowed(situation, parts):
            return None

        draft = situation.best["draft"]
        faults = [fault for part in parts for fault in part["faults"]]
        sound_words = len(text.words(spliced(draft, dict.fromkeys(map(span_of, parts), ""))))
        is_mostly_sound = not policy.is_short(draft) and 2 * sound_words >= len(text.words(draft))
        # What the user wrote, or a judge has upheld, is worth keeping however little it is.
        is_upheld = any(fault["claim"] for fault in faults) and not policy.is_short(draft)
        must_keep = bool(situation.original) or is_upheld
        if not sound_words or not (is_mostly_sound or must_keep):
            return None

        # A limit on length can wait: `Shorten` meets it afterwards.
        length_limits = {check.name for check in situation.checks if check.steering.wants_fewer}
        unplaced = (
            situation.problems.keys() - {fault["problem"] for fault in faults} - length_limits
        )
        if unplaced and not self.leaves_other_problems(must_keep=must_keep):
            return None
        return Plan(action="mend", parts=parts)

    def attempts_allowed(self, situation: Situation, parts: list[FaultyPart]) -> int:
        """How often mending may fail. A second attempt pays if a rewrite is costly, or it is free."""
        is_worth_two = policy.is_long(situation.best["draft"]) or any(x["drop"] for x in parts)
        return 2 if is_worth_two else 1

    def leaves_other_problems(self, *, must_keep: bool) -> bool:
        """Whether to mend although some problems have no place. A repair would cure all at once."""
        return False

    def jobs(self, situation: Situation, parts: list[FaultyPart]) -> dict[Span, Job]:
        """What the model is asked to do with each part."""
        jobs = {}
        for part in parts:
            feedback = " ".join(dict.fromkeys(fault["feedback"] for fault in part["faults"]))
            jobs[span_of(part)] = Job(situation.settings.prompts.mend, f"Problem: {feedback}")
        return jobs

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        draft = situation.best["draft"]
        changes = {span_of(part): "" for part in plan["parts"] if part["drop"]}
        to_reword = [part for part in plan["parts"] if not part["drop"]]
        if to_reword:
            jobs = await in_thread_if_long(situation.input_size, self.jobs, situation, to_reword)
            offered = await self.reworder.reword(situation, ask, jobs)
            if isinstance(offered, Draft):
                return offered
            changes |= await in_thread_if_long(len(draft), _accept, offered, to_reword, situation)
        new = await in_thread_if_long(len(draft), spliced, draft, changes)
        dropped_some = not all(changes.values())
        if dropped_some and not await in_thread_if_long(len(new), find_claims, new):
            return Draft(draft)  # a text that says nothing would pass the judge
        return Draft(new)

    def objection(self, new: Round, before: Situation) -> str | None:
        ranks_higher = policy.rank(new) > policy.rank(before.best)
        has_fewer_faults = len(placed_faults(new)) < len(placed_faults(before.best))
        if ranks_higher or has_fewer_faults or new["repeat"]:
            return None
        return "The new sentences did not help."


def _faulty_parts(situation: Situation) -> list[FaultyPart]:
    """The sentences, headings and table cells of the best draft that hold a fault, in their order."""
    faults = _local_faults(situation)
    if not faults:
        return []
    spans = _rewritable_spans(situation.best["draft"], faults)
    faults_by_span: dict[Span, list[Fault]] = {}
    for fault in faults:
        start, end = fault["span"]
        first = bisect_right(spans, start, key=lambda span: span[1])
        for span in spans[first:]:
            if span[0] >= max(end, start + 1):
                break
            faults_by_span.setdefault(span, []).append(fault)
    tried = _problems_mended_before(situation)
    return [
        FaultyPart(span=list(span), faults=held, drop=_is_hopeless(span, held, tried, situation))
        for span, held in sorted(faults_by_span.items())
    ]


def _local_faults(situation: Situation) -> list[Fault]:
    """The best draft's placed faults. A criterion that failed before is one of the whole text."""
    recurring: set[str] = set()
    for round_ in situation.rounds:
        if round_ is not situation.best:
            recurring |= policy.problems(round_).keys()
    recurring -= {check.name for check in situation.checks}
    faults = placed_faults(situation.best)
    return [fault for fault in faults if fault["claim"] or fault["problem"] not in recurring]


def _rewritable_spans(draft: str, faults: list[Fault]) -> list[Span]:
    """All the parts that can be written again. A doubted row of a table is one part, not several."""
    rows = {span_of(fault) for fault in faults if fault["claim"] and draft[fault["span"][0]] == "|"}

    def is_in_a_row(span: Span) -> bool:
        return any(start <= span[0] < end for start, end in rows)

    return sorted([*rows, *(span for span in places.parts(draft) if not is_in_a_row(span))])


def _problems_mended_before(situation: Situation) -> set[str]:
    """The names of the problems that had a place in earlier rounds, if the last round was a mend."""
    *earlier, last = policy.since_last_review(situation.rounds)
    if last["action"] != "mend":
        return set()
    return {fault["problem"] for round_ in earlier for fault in placed_faults(round_)}


def _may_drop(span: Span, faults: list[Fault], situation: Situation) -> bool:
    """Only a doubted claim may be dropped; from a user's draft, only if there are sources."""
    is_doubted = any(fault["claim"] for fault in faults)
    has_authority = bool(situation.sources) or not situation.original
    return is_doubted and has_authority and stands_alone(situation.best["draft"][slice(*span)])


def _is_hopeless(span: Span, faults: list[Fault], tried: set[str], situation: Situation) -> bool:
    """Whether it is a claim with no evidence to correct it from, or whose correction has failed."""
    if not _may_drop(span, faults, situation):
        return False
    for fault in faults:
        if fault["claim"] and (fault["problem"] in tried or not fault["claim"]["evidence"]):
            return True
    return False


def _accept(offered: Sentences, parts: list[FaultyPart], situation: Situation) -> Sentences:
    """The offered sentences that are fit to use. A doubted claim with no such one is dropped."""
    draft = situation.best["draft"]
    faults_by_span = {span_of(part): part["faults"] for part in parts}
    droppable = {span for span in offered if _may_drop(span, faults_by_span[span], situation)}
    # A corrected claim may come to say what another sentence says already.
    kept = [span for span in places.parts(draft) if span not in faults_by_span] if droppable else []
    already_said = [stems(draft[start:end]) for start, end in kept]
    accepted: Sentences = {}
    for span, new in offered.items():
        old = one_line(draft[slice(*span)])
        fits = new.rstrip(".") != "DROP" and vetting.fits(old, new)
        if span in droppable:
            is_new = new != old and not any(stems(new) <= other for other in already_said)
            accepted[span] = new if fits and is_new else ""
            already_said.append(stems(accepted[span]))
        elif fits and not _changes_too_much(old, new, faults_by_span[span], situation):
            accepted[span] = new
    return accepted


def _changes_too_much(old: str, new: str, faults: list[Fault], situation: Situation) -> bool:
    """Where only text checks are at fault, the sentence has no reason to change its meaning."""
    text_checks = {check.name for check in situation.checks if check.needs_only_draft}
    if not all(fault["problem"] in text_checks for fault in faults):
        return False
    unwanted = " ".join(situation.best["draft"][slice(*fault["span"])] for fault in faults)
    return vetting.alters_meaning(old, new, unwanted, is_users_text=bool(situation.original))
