"""Before any check runs: is this draft one that may be returned at all?

A revision of a user's file is held to the loss rule of `edits/loss.py`. This module works out what
the findings permit, and has the judge confirm that the task asks for the rest.
"""

from collections.abc import Sequence
from dataclasses import replace

from reflection_graph.checks.base import Check
from reflection_graph.checks.running import find_failures
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.edits.loss import Loss, Permissions, Spans, find_losses
from reflection_graph.edits.python import PythonFile
from reflection_graph.edits.silencing import find_new_silencers, switches_checks_off
from reflection_graph.edits.syntax import PYTHON_SUFFIXES, find_syntax_fault
from reflection_graph.findings import GUARD, Finding, finding, span_of
from reflection_graph.judging.judge import Judge
from reflection_graph.kinds.elision import find_elision
from reflection_graph.markup import Span
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.text import clip
from reflection_graph.verdict import Verdict

NAMED_LOSSES = 3
_SWITCHED_OFF = "It switches checks off with a comment. That is no fix."


async def guard(new: Round, judge: Judge, draft: str, so_far: Verdict) -> list[Finding]:
    flaw = await _find_flaw(new, judge)
    return [finding(GUARD, "form", "fault", flaw, rejects=True)] if flaw else []


async def _find_flaw(new: Round, judge: Judge) -> str | None:
    """Why a model's draft is refused whatever the checks would say, or None."""
    situation = judge.situation
    draft = new["draft"]
    task = situation.state["task"]
    flaw = Verdict.of(new).flaw
    if situation.settings.project:  # each file was examined as its edits were applied
        return flaw
    if switches_checks_off(situation.original, draft, task):
        return _SWITCHED_OFF
    if not situation.rounds:
        return None
    if "edited" in new and flaw:  # its edits were not applied, so there is nothing to check
        return flaw
    if "edited" in new or not situation.is_fixing:  # otherwise the loss rule shows what is gone
        best = situation.best["draft"]
        if placeholder := await in_thread_if_long(len(draft), find_elision, draft, best, task):
            return f'It says "{placeholder}" in place of content.'
    if situation.is_fixing and not flaw:
        return await _find_flaw_in_file(new, judge)
    return None


async def _find_flaw_in_file(new: Round, judge: Judge) -> str | None:
    situation = judge.situation
    assert situation.settings.file
    draft = new["draft"]
    size = len(draft) + len(situation.original)
    task = situation.user_task
    base, losses = await in_thread_if_long(size, _compare, new, situation)
    if base and losses and not await _are_asked_for(losses, base, judge):
        return _describe(losses)
    path = situation.settings.file.path
    if fault := await in_thread_if_long(size, find_syntax_fault, situation.original, draft, path):
        return fault
    silencers = await in_thread_if_long(size, find_new_silencers, base["draft"], draft, task)
    if silencers:
        additions = [Loss(old="", new=mark) for mark in dict.fromkeys(silencers)]
        if not (task and await judge.confirm_changes(additions, task)):
            return f'It adds "{silencers[0]}", which hides the fault. Correct the fault itself.'
    return None


def _compare(new: Round, situation: Situation) -> tuple[Round, list[Loss]]:
    """The round that the new one is a revision of, and what it has lost of that.

    Edits say which. A whole text revises the best round, which has lost nothing itself; or the
    user's file, if it was written afresh from that and so is nearer to it.
    """
    rounds: Sequence[Round] = situation.state["rounds"]
    if "edited" in new:
        bases = [round_ for round_ in rounds if round_["round"] == new["edited"]]
    elif situation.best["action"] == "initial":
        bases = [situation.best]
    else:
        bases = [situation.best, rounds[0]]
    comparisons = []
    for base in bases:
        comparisons.append((base, _losses_since(base, new, situation)))
        if not comparisons[-1][1]:
            break
    return min(comparisons, key=lambda pair: sum(len(loss.old) for loss in pair[1]))


def _losses_since(base: Round, new: Round, situation: Situation) -> list[Loss]:
    assert situation.settings.file
    old = base["draft"]
    draft = new["draft"]
    permissions = _permissions(base, situation)
    is_shortening_prose = _excess(base, situation) and not situation.kind.is_code
    if "edited" in new and not is_shortening_prose:
        # An edit quotes all that it changes. But to shorten is never to take code or markup.
        permissions = replace(permissions, free=[(0, len(old))])
    gone = []
    if situation.settings.file.path.suffix.lower() in PYTHON_SUFFIXES:
        old_file = PythonFile(old)
        new_file = PythonFile(draft)
        pointed_at = Spans([*permissions.free, *permissions.flagged])
        for name in old_file.definitions.keys() - new_file.definitions.keys():
            if not pointed_at.touch(old_file.header_of(name)):
                gone.append(old_file.lines_of(old_file.definitions[name]))
        permissions = _widen_for_python(permissions, base, old_file, new_file, situation)
    is_prose = not situation.kind.is_code
    losses = find_losses(
        situation.parse(old), situation.parse(draft), permissions, is_prose=is_prose
    )
    return losses or [Loss(old[start:end].rstrip()) for start, end in sorted(gone)]


def _failed(base: Round, situation: Situation) -> list[tuple[Check, list[Span]]]:
    """The checks that the round failed, each with its places. A record holds only the first of those."""
    verdict = Verdict.of(base)
    records = {record["by"]: record for record in verdict.failed_checks}
    failed = []
    for check in situation.checks:
        if check.name not in records:
            continue
        spans = list(map(span_of, verdict.places_of(records[check.name])))
        if spans and check.needs_only_draft:
            results = find_failures([check], base["draft"], situation.settings.file)
            spans = [span for result in results for span in result.spans]
        failed.append((check, spans))
    return failed


def _permissions(base: Round, situation: Situation) -> Permissions:
    """What the findings on a round allow its revision to do."""
    document = situation.parse(base["draft"])
    free = [
        span_of(judgement)
        for judgement in Verdict.of(base).refusals
        if judgement["span"] and not judgement.get("is_task")
    ]
    flagged: list[Span] = []
    protected: list[Span] = []
    for check, spans in _failed(base, situation):
        if not check.needs_only_draft:
            free += spans
            continue
        for span in spans:
            is_protected = not check.flags_sentences and document.is_protected(span)
            (protected if is_protected else flagged).append(span)
    everywhere = [(0, len(base["draft"]))] if _general_demands(base, situation) else []
    excess = _excess(base, situation) if situation.may_cut(document) else 0.0
    return Permissions(free, flagged, everywhere, protected, excess)


def _widen_for_python(
    permissions: Permissions, base: Round, old: PythonFile, new: PythonFile, situation: Situation
) -> Permissions:
    """A linter's line stands for its statement, and may need its function reworded too.

    Failing tests do not say where the fault is, so the body of any function may be rewritten.
    """
    failed = _failed(base, situation)
    places = [span for check, spans in failed if check.trusted for span in spans]
    free = [*permissions.free, *old.statements_at(places)]
    if any(check.runs_tests or (check.any_language and not spans) for check, spans in failed):
        free += old.bodies_that_stay(new)
    return replace(
        permissions, free=free, rewordable=[*permissions.rewordable, *old.functions_at(places)]
    )


def _excess(base: Round, situation: Situation) -> float:
    """The share of the round's draft that is over a limit on length."""
    limits = {check.name for check in situation.checks if check.steering.wants_fewer}
    broken = [record for record in Verdict.of(base).failed_checks if record["by"] in limits]
    return max((record["distance"] for record in broken), default=0.0)


def _general_demands(base: Round, situation: Situation) -> list[str]:
    """The task, and the faults that have no place. Any of them may call for a change anywhere."""
    checks = {check.name: check for check in situation.checks}
    demands = [situation.user_task] if situation.user_task else []
    verdict = Verdict.of(base)
    for record in verdict.failed_checks:
        check = checks.get(record["by"])
        # A test runner also names lines, but the fault that it shows there may lie elsewhere.
        may_be_tests = check is not None and check.any_language and situation.kind.is_code
        has_place = bool(verdict.places_of(record) or record.get("per_claim")) and not may_be_tests
        is_length = check is not None and check.steering.wants_fewer and not situation.kind.is_code
        if not has_place and not is_length:
            demands.append(record["message"])
    on_criteria = [x for x in verdict.refusals if x["about"] != "claim"]
    demands += [f"{judgement['text']} {judgement['message']}" for judgement in on_criteria]
    return demands + [x["message"] for x in verdict.other_issues if x["status"] == "fault"]


async def _are_asked_for(losses: list[Loss], base: Round, judge: Judge) -> bool:
    """Whether the judge confirms that the task, or a fault without a place, asks for all the losses."""
    situation = judge.situation
    demands = _general_demands(base, situation)
    if _excess(base, situation) and not situation.kind.is_code:
        # To shorten a document is never to take its code or markup, or text that was not parsed.
        may_cut = situation.may_cut(situation.parse(base["draft"]))
        if not may_cut or not all(loss.is_prose for loss in losses):
            return False
    return bool(demands) and await judge.confirm_changes(losses, "\n".join(demands))


def _describe(losses: list[Loss]) -> str:
    quotations = [f'"{clip(" ".join(loss.old.split()), 120)}"' for loss in losses[:NAMED_LOSSES]]
    more = f", and {len(losses) - NAMED_LOSSES} more" if len(losses) > NAMED_LOSSES else ""
    return (
        f"It loses or changes what it was not asked to: {'; '.join(quotations)}{more}. "
        "Keep the rest of the file exactly as it is."
    )
