"""Read the judge's itemised reply, and verify the quotations in it."""

from dataclasses import dataclass

from rapidfuzz import fuzz, process, utils

from reflection_graph.documents import text
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.findings import THE_TASK, Finding, as_doubt
from reflection_graph.judge import forms
from reflection_graph.judge.claims import Claim
from reflection_graph.judge.judgements import (
    UNSURE_OF_CRITERION,
    UNSURE_OF_SUPPORT,
    at_place_of,
    on_claim,
    on_criterion,
)
from reflection_graph.judge.needs import Need
from reflection_graph.judge.opinion import approves, read_verdict
from reflection_graph.judge.sources import JudgeSources
from reflection_graph.judge.unsourced import SourceFacts, has_value

ONE_READING = "The question has only one reading"
_NO_ITEMS = forms.Itemised()
_ITEM_KEYS = ("criteria", "task", "contradictions", "assumption")
MOST_NEEDS = 50
LEAST_LIKENESS = 90  # of the critic's quotation and a sentence, in percent
LEAST_SHARE = 0.4  # of the quotation; a heading or a "Yes." is in many by chance
_NO_ASSUMPTION = ("", "none", "n/a", "null", "no")
_SIGNS = "+-−–"
# "I could not find it", "They do not mention a discount" or "There is no record of that order".
_LACK = lazy_pattern(
    r"(?i)(?:\b(?:I|we)(?: \S+)?(?: ?not|n['’]t| unable to)(?: able to)? (?:find|locate|know|tell|answer)"
    r"|(?:\bnot|n['’]t|\bnothing) (?:found|say|said|state|mention|specif)"
    r"|\bno (?:\S+ )?(?:information|record|result|match|mention|detail))"
    r"(?!.*\b(?:but|however|though|although|so|therefore|thus|hence)\b)"
)


def has_verdict(reply: str) -> bool:
    return bool(forms.find(forms.Opinion, reply, "is_satisfactory"))


def has_needs_listed(reply: str) -> bool:
    return any(forms.find(forms.Needs, reply, "needs"))


def read_claims(reply: str, claims: list[Claim], sources: JudgeSources) -> list[Finding] | None:
    """A judgement on the support for each claim, or None if the reply lacks one."""
    match forms.find(forms.Claims, reply, "claims"):
        case [forms.Claims() as answer]:
            items = forms.by_number(answer.claims, len(claims))
        case _:
            return None
    if items is None:
        return None
    return [_read_support(claim, item, sources) for claim, item in zip(claims, items, strict=True)]


def read_criteria(reply: str, criteria: list[str], draft: str) -> list[Finding] | None:
    """A judgement on each criterion, or None if the reply lacks one."""
    *_, answer = forms.find(forms.Itemised, reply, "criteria") or [None]
    return _read_criteria(answer, criteria, draft) if answer else None


def read_needs(reply: str, given: list[Need], sources: JudgeSources) -> list[Finding] | None:
    """A judgement on each need, or None if the reply lacks one that was `given`, or has no list.

    A need that cannot be quoted from a source is no fault of the draft's.
    """
    *_, answer = forms.find(forms.Needs, reply, "needs") or [None]
    if answer is None or (given and len(answer.needs) != len(given)):
        return None
    if given:
        return _read_given_needs(given, answer.needs)
    items = [item for item in answer.needs if text.words(item.need + item.quotation)][:MOST_NEEDS]
    needs = [Need(x.need or x.quotation, _verified(x.quotation, sources)) for x in items]
    return list(map(_read_need, needs, items))


def _read_given_needs(given: list[Need], items: list[forms.OnNeed]) -> list[Finding]:
    """The judge may reword them, or change their order. Each of its answers counts once."""
    left = items.copy()
    judgements = []
    for need in given:
        spelled = [f"{item.need} {item.quotation}" for item in left]
        likeness = [fuzz.ratio(f"{need.text} {need.quotation}", x) for x in spelled]
        judgements.append(_read_need(need, left.pop(likeness.index(max(likeness)))))
    return judgements


def _read_need(need: Need, item: forms.OnNeed) -> Finding:
    if item.covered == "yes":
        return need.judgement("pass")
    return need.judgement("fault" if item.covered == "no" and need.quotation else "doubt")


def _read_criteria(answer: forms.Itemised, criteria: list[str], draft: str) -> list[Finding] | None:
    items = forms.by_number(answer.criteria, len(criteria))
    if items is None:
        return None
    return [
        _read_criterion(criterion, item, draft)
        for criterion, item in zip(criteria, items, strict=True)
    ]


def _read_support(claim: Claim, item: forms.OnClaim, sources: JudgeSources) -> Finding:
    label = item.verdict
    quotation = _verified(item.quotation, sources)
    has_quoted = bool(text.words(item.quotation))
    # A sum is in no source, and that the sources say nothing of a matter cannot be quoted.
    is_worked_out = label == "follows" and bool(quotation)
    is_about_sources = label == "silent" or (label == "follows" and _reports_a_lack(claim))
    unsourced = [] if is_worked_out else sources.facts.lacks(claim.unnumbered)
    if unsourced and quotation:  # "4.90 EUR, deducted" vouches for -€4.90
        quoted_facts = SourceFacts(quotation)
        unsourced = [value for value in unsourced if not _is_signed_form(value, quoted_facts)]
    fault = ""
    if label == "no claim":  # the judge was told of them, and a name alone asserts nothing
        unsourced = list(filter(has_value, unsourced))
    if unsourced:
        fault = f"No source has {', '.join(unsourced)}."
    elif label in ("stated", "follows") and not quotation and (has_quoted or not is_about_sources):
        fault = "The judge's quotation is in no source."
    passed = label in ("stated", "follows", "silent", "no claim") and not fault
    judgement = on_claim("grounded", claim, sources, passed=passed, message=fault)
    # Where the judge finds nothing that bears on a claim, a passage with a word of it is no evidence.
    nearest = sources.nearest_in_sources(claim.text) if has_quoted else ""
    judgement["evidence"] = quotation or nearest
    if label == "unsure" or (label == "no claim" and fault):
        return as_doubt(judgement, f"{UNSURE_OF_SUPPORT} {fault}".strip())
    return judgement


def _reports_a_lack(claim: Claim) -> bool:
    """The verdict for such a claim is "silent", but a judge that says "follows" is not overruled."""
    return bool(_LACK.search(claim.text))


def _is_signed_form(value: str, facts: SourceFacts) -> bool:
    """Whether the value is one of the facts with a sign before it."""
    unsigned = value.translate(str.maketrans("", "", _SIGNS))
    return unsigned != value and not facts.new_values(unsigned)


@dataclass(frozen=True)
class Reader:
    """Reads the critic's verdict on one draft."""

    draft: str
    claims: list[Claim]  # which a source may contradict
    criteria: list[str]  # as they were numbered
    first_is_task: bool
    is_grounded: bool  # that check has then judged each claim, and the critic is not asked to
    has_users_criteria: bool  # an approval must then speak to each
    sources: JudgeSources
    earlier: dict[str, Finding]  # the critic's verdicts on claims in earlier rounds
    needs: list[Need] | None = None  # those of earlier rounds, if the critic is asked for any

    def read(self, reply: str, *, doubts_a_claim: bool = False) -> list[Finding] | None:
        """A finding for each claim, criterion and issue, or None if it is unreadable.

        `doubts_a_claim` says that the same reply has left a claim of `grounded` in doubt.
        """
        overall = read_verdict(reply)
        *_, answer = forms.find(forms.Itemised, reply, *_ITEM_KEYS) or [_NO_ITEMS]
        if overall is None or answer is None:
            return None
        has_criteria = "criteria" in answer.model_fields_set
        if approves(overall) and self.has_users_criteria and not has_criteria:
            return None
        on_needs = [] if self.needs is None else read_needs(reply, self.needs, self.sources)
        if on_needs is None and self.needs and approves(overall):  # what was missing may still be
            return None
        if answer is _NO_ITEMS and not on_needs:  # a critic may give only the overall verdict
            return overall
        judgements = [*self._read_contradictions(answer.contradictions), *(on_needs or ())]
        if answer.assumption.strip(" .").lower() not in _NO_ASSUMPTION:
            unsure = on_criterion(ONE_READING, passed=False)
            judgements.append(as_doubt(unsure, f"The query assumes: {answer.assumption.strip()}"))
        if has_criteria:
            on_criteria = _read_criteria(answer, self.criteria, self.draft)
            if on_criteria is None:
                return None
            if self.first_is_task:
                on_criteria[0]["is_task"] = True
            judgements += on_criteria
        elif self.first_is_task and "task" in answer.model_fields_set:
            judgements.append(self._read_task(answer))
        all_passed = all(judgement["status"] == "pass" for judgement in judgements)
        # With no issue of its own, the overall verdict would only repeat the judgements.
        is_explained = not all_passed or doubts_a_claim
        if on_needs is None and approves(overall) and not is_explained:  # it has skipped the needs
            return None
        return judgements + overall if answer.issues or not is_explained else judgements

    def _read_task(self, answer: forms.Itemised) -> Finding:
        """Why the judge is unsure, it can only say in its issues."""
        reasons = [x.description for x in answer.issues] if answer.task == "unsure" else []
        item = forms.OnCriterion(met=answer.task, fix=" ".join(reasons))
        return {**_read_criterion(THE_TASK, item, self.draft), "is_task": True}

    def _read_contradictions(self, contradictions: list[forms.Contradiction]) -> list[Finding]:
        """A judgement for each claim, which fails if the critic says that a source contradicts it.

        A contradiction stands until its sentence changes. One in other words than the draft's has
        no place, and so ends with this draft.
        """
        sources = self.sources
        judgements = [
            at_place_of(claim, self.earlier[claim.text])
            if claim.text in self.earlier
            else on_claim("critic", claim, sources, passed=True)
            for claim in self.claims
        ]
        sentences = [claim.text for claim in self.claims]
        for item in contradictions:
            index = _find_quoted(item.draft, sentences)
            if index is not None:
                judgement = judgements[index]
            else:
                judgement = on_claim("critic", Claim(item.draft, 0, 0), sources, passed=False)
                judgement["span"] = None
                judgements.append(judgement)
            judgement["status"] = "fault"
            judgement["evidence"] = _verified(item.source, sources) or judgement["evidence"]
        return [x for x in judgements if x["status"] != "pass" or not self.is_grounded]


def _find_quoted(quotation: str, sentences: list[str]) -> int | None:
    """The sentence that holds the quotation, or that makes up much of it."""
    matches = process.extract(
        quotation,
        sentences,
        scorer=fuzz.partial_ratio,
        processor=utils.default_process,
        score_cutoff=LEAST_LIKENESS,
        limit=None,
    )
    long_enough = [x for x in matches if len(x[0]) >= LEAST_SHARE * len(quotation)]
    best = max(long_enough, key=lambda match: fuzz.ratio(quotation, match[0]), default=None)
    return best[2] if best else None


def _verified(quotation: str, sources: JudgeSources) -> str:
    """The quotation, if the sources have each of its parts between ellipses; otherwise ""."""
    parts = quotation.replace("…", "...").split("...")
    parts = [part for part in parts if text.words(part)]
    says_something = bool(text.terms(" ".join(parts)))
    if says_something and all(sources.quotable.has_quotation(part) for part in parts):
        return text.clip(quotation, 1000)
    return ""


def _read_criterion(criterion: str, item: forms.OnCriterion, draft: str) -> Finding:
    """The judgement on one criterion. It is placed at the critic's quotation, if that is unique."""
    is_met = item.met == "yes"
    fix = "" if is_met else item.fix
    judgement = on_criterion(criterion, passed=is_met, message=fix)
    quotation = item.quotation
    if quotation and draft.count(quotation) == 1:
        start = draft.index(quotation)
        judgement["span"] = [start, start + len(quotation)]
    if item.met == "unsure":
        return as_doubt(judgement, fix.strip() or UNSURE_OF_CRITERION)
    if quotation and not is_met and quotation not in fix:
        judgement["message"] = f'{fix} It is about "{text.clip(quotation, 300)}".'.strip()
    return judgement
