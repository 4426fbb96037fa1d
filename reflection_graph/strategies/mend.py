"""Have only the sentences at fault written again. Every other character stays."""

from bisect import bisect_right

import regex

from reflection_graph import policy, text
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.judging.evidence import stems
from reflection_graph.kinds import Draft
from reflection_graph.markup import Document, Span
from reflection_graph.markup.editing import one_line, splice
from reflection_graph.markup.sentences import is_salutation
from reflection_graph.models.base import Ask
from reflection_graph.situation import Situation
from reflection_graph.state import Fault, FaultyPart, Plan, Round
from reflection_graph.strategies import vetting
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.faults import placed_faults
from reflection_graph.strategies.rewording import Job, Reworder, Sentences, can_reword

_CODE_LINE = regex.compile(r"\S(?:[^\n]*\S)?")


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
        faulty_words = sum(len(text.words(draft[slice(*part["span"])])) for part in parts)
        sound_words = len(text.words(draft)) - faulty_words
        is_mostly_sound = not policy.is_short(draft) and 2 * sound_words >= len(text.words(draft))
        # What the user wrote, or a judge has upheld, is worth keeping however little it is.
        is_upheld = any(fault["claim"] for fault in faults) and not policy.is_short(draft)
        must_keep = bool(situation.original) or is_upheld
        if not (sound_words > 0 or situation.is_fixing) or not (is_mostly_sound or must_keep):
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
        return Draft(await in_thread_if_long(len(draft), _apply, changes, situation))

    def objection(self, new: Round, before: Situation) -> str | None:
        ranks_higher = policy.rank(new) > policy.rank(before.best)
        has_fewer_faults = len(placed_faults(new)) < len(placed_faults(before.best))
        if ranks_higher or has_fewer_faults or new["repeat"]:
            return None
        return "The new sentences did not help."


def _apply(changes: Sentences, situation: Situation) -> str:
    """The best draft with the changes; or as it is, if they would leave nothing but a greeting."""
    draft = situation.best["draft"]
    mended = splice(situation.parse(draft), changes)
    if all(changes.values()):
        return mended
    blocks = situation.parse(mended).blocks
    says_something = any(x.kind != "heading" and not is_salutation(x) for x in blocks)
    return mended if says_something else draft  # a text that says nothing would pass the judge


def _faulty_parts(situation: Situation) -> list[FaultyPart]:
    """The sentences, headings and table cells of the best draft that hold a fault, in their order."""
    faults = _local_faults(situation)
    if not faults:
        return []
    document = situation.parse(situation.best["draft"])
    can_go = _rewritable_spans(document, faults, is_fixing=situation.is_fixing)
    spans = sorted(can_go)
    faults_by_span: dict[Span, list[Fault]] = {}
    for fault in faults:
        start, end = fault["span"]
        index = bisect_right(spans, start, key=lambda span: span[1])
        while index < len(spans) and spans[index][0] < max(end, start + 1):
            faults_by_span.setdefault(spans[index], []).append(fault)
            index += 1
    tried = _problems_mended_before(situation)
    # Only a doubted claim may be dropped; from a user's draft, only if there are sources.
    has_authority = bool(situation.sources) or not situation.original
    parts = []
    for span, its_faults in sorted(faults_by_span.items()):
        may_drop = can_go[span] and has_authority and any(x["claim"] for x in its_faults)
        drop = may_drop and _is_hopeless(its_faults, tried)
        parts.append(FaultyPart(span=list(span), faults=its_faults, may_drop=may_drop, drop=drop))
    return parts


def _local_faults(situation: Situation) -> list[Fault]:
    """The best draft's placed faults. A criterion that failed before is one of the whole text."""
    recurring: set[str] = set()
    for round_ in situation.rounds:
        if round_ is not situation.best:
            recurring |= policy.problems(round_).keys()
    recurring -= {check.name for check in situation.checks}
    faults = placed_faults(situation.best)
    return [fault for fault in faults if fault["claim"] or fault["problem"] not in recurring]


def _rewritable_spans(
    document: Document, faults: list[Fault], *, is_fixing: bool
) -> dict[Span, bool]:
    """All the parts that can be written again, each with whether it could also be dropped.

    A doubted row of a table is one part. The lines of code blocks are parts only in a model's draft.
    """
    doubted = {span_of(fault) for fault in faults if fault["claim"]}
    spans: dict[Span, bool] = {}
    for sentence in document.sentences:
        block = sentence.block
        if not block.editable or document.is_switched_off(sentence.span):
            continue
        if block.row in doubted:
            spans[block.row] = spans.get(block.row, False) or bool(block.column_title)
        else:
            is_whole_block = sentence.span == (block.start, block.end)
            spans[sentence.span] = sentence.stands_alone and not (block.pinned and is_whole_block)
    for block in document.blocks:
        if block.kind == "metadata" and block.pieces[-1].kind == "text":
            spans[block.pieces[-1].start, block.end] = False
        elif block.kind == "code" and not is_fixing:
            lines = _CODE_LINE.finditer(document.source, block.start, block.end)
            spans |= dict.fromkeys((line.span() for line in lines), True)
    return spans


def _problems_mended_before(situation: Situation) -> set[str]:
    """The names of the problems that had a place in earlier rounds, if the last round was a mend."""
    *earlier, last = policy.since_last_review(situation.rounds)
    if last["action"] != "mend":
        return set()
    return {fault["problem"] for round_ in earlier for fault in placed_faults(round_)}


def _is_hopeless(faults: list[Fault], tried: set[str]) -> bool:
    """Whether a claim has no evidence to correct it from, or its correction has failed already."""
    for fault in faults:
        if fault["claim"] and (fault["problem"] in tried or not fault["claim"]["evidence"]):
            return True
    return False


def _accept(offered: Sentences, parts: list[FaultyPart], situation: Situation) -> Sentences:
    """The offered sentences that are fit to use. A doubted claim with no such one is dropped."""
    document = situation.parse(situation.best["draft"])
    part_at = {span_of(part): part for part in parts}
    # A corrected claim may come to say what another sentence says already.
    already_said = []
    if any(part["may_drop"] for part in parts):
        already_said = [stems(x.source) for x in document.sentences if x.span not in part_at]
    accepted: Sentences = {}
    for span, new in offered.items():
        part = part_at[span]
        old = one_line(document.source[slice(*span)])
        is_fit = new.rstrip(".") != "DROP" and _is_fit(old, new, part, situation)
        if part["may_drop"]:
            is_new = new != old and not any(stems(new) <= other for other in already_said)
            accepted[span] = new if is_fit and is_new else ""
            already_said.append(stems(accepted[span]))
        elif is_fit:
            accepted[span] = new
    return accepted


def _is_fit(old: str, new: str, part: FaultyPart, situation: Situation) -> bool:
    """Whether the new sentence keeps the old one's form and, if only its wording was at fault, its meaning."""
    checks = {check.name: check for check in situation.checks}
    unwanted = []
    only_wording = True
    may_split = False
    for fault in part["faults"]:
        check = checks.get(fault["problem"])
        if not check or not (check.needs_only_draft or check.trusted):
            only_wording = False
        elif check.flags_sentences:
            may_split = True
        else:
            unwanted.append(situation.best["draft"][slice(*fault["span"])])
    if not vetting.fits(old, new, situation.format, may_split=may_split):
        return False
    is_users_text = bool(situation.original)
    return not only_wording or not vetting.alters_meaning(
        old, new, " ".join(unwanted), is_users_text=is_users_text
    )
