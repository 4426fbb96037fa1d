"""The judge that asks once, for a reply in JSON, and verifies the quotations in that reply."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from rapidfuzz import fuzz, process

from reflection_graph import text
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.edits.loss import Loss
from reflection_graph.errors import ModelError
from reflection_graph.judging import verdict
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.judge import Judge, quote_change
from reflection_graph.judging.judgements import (
    THE_TASK,
    at_place_of,
    claims_in,
    earlier_verdicts,
    issues_of,
    on_claim,
    on_criterion,
)
from reflection_graph.judging.sources import JudgeSources
from reflection_graph.judging.verdict import Verdict, read_verdict
from reflection_graph.kinds.replies import STRING_SCHEMA, find_json_objects, object_schema
from reflection_graph.models.base import Reply, Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.state import Judgement

T = TypeVar("T")
Item = dict[str, Any]  # one entry of a list in the judge's reply
_INTEGER = {"type": "integer"}
_BOOLEAN = {"type": "boolean"}
_VERIFIED = "Verified already, so not yours to judge:"
_DERIVED = (
    "A program read these in the task, and the draft meets them. Where the task differs, it wins:"
)
_UNCHANGED = (
    "The draft is the user's own text, unchanged. If the task orders a change, it is not done."
)
_SAID_AGAIN = (
    "The draft is the last answer, unchanged. If the task orders a change, it is not done."
)


def _list_of(**properties: Any) -> dict[str, Any]:
    return {"type": "array", "items": object_schema(**properties)}


_SUPPORT_SCHEMA = object_schema(
    claims=_list_of(
        number=_INTEGER,
        quotation=STRING_SCHEMA,
        verdict={"type": "string", "enum": ["stated", "follows", "unsupported", "no claim"]},
    )
)
_CHANGES_SCHEMA = object_schema(changes=_list_of(number=_INTEGER, asked_for=_BOOLEAN))
_REVIEW_SCHEMA = object_schema(
    criteria=_list_of(number=_INTEGER, quotation=STRING_SCHEMA, met=_BOOLEAN, fix=STRING_SCHEMA),
    contradictions=_list_of(draft=STRING_SCHEMA, source=STRING_SCHEMA),
    **verdict.SCHEMA["properties"],
)


class _Question(NamedTuple):
    system: str
    schema: dict[str, Any] | None
    text: str  # which follows the sources
    claims: list[Claim]  # they pick the passages, if the sources are too long to be read whole


class StructuredJudge(Judge):
    async def judge_support(self, claims: list[Claim], sources: JudgeSources) -> list[Judgement]:
        unsourced = [sources.facts.lacks(claim.unnumbered) for claim in claims]
        prompt = joined(
            sources.quoted_task,
            quoted("claims", _numbered([claim.text for claim in claims])),
            listed("No source has:", [value for values in unsourced for value in values]),
        )

        def read(reply: str) -> list[Item] | None:
            objects = [entry for entry in find_json_objects(reply) if "claims" in entry]
            return _by_number(objects[0]["claims"], len(claims)) if len(objects) == 1 else None

        question = _Question(self.prompts.support, _SUPPORT_SCHEMA, prompt, claims)
        items = await self._ask(question, sources, read)
        return [
            _read_support(claim, item, values, sources)
            for claim, item, values in zip(claims, items, unsourced, strict=True)
        ]

    async def review(self, draft: str, evidence: list[str]) -> Verdict:
        situation = self.situation
        original = "" if situation.is_original(draft) else situation.original
        sources = await in_thread_if_long(situation.input_size, JudgeSources, situation, original)
        draft_claims = await claims_in(draft, situation) if situation.sources else []
        prompt = self._review_prompt(draft, evidence)
        if self.prompts.is_replaced("critic"):
            # The user's prompt may ask for plain text, which a forced schema would forbid.
            schema = verdict.SCHEMA if "is_satisfactory" in self.prompts.critic else None
            question = _Question(self.prompts.critic, schema, prompt, draft_claims)
            return await self._ask(question, sources, read_verdict)
        system = joined(self.prompts.critic, self.prompts.itemise)
        question = _Question(system, _REVIEW_SCHEMA, prompt, draft_claims)
        read = partial(self._read_review, draft=draft, draft_claims=draft_claims, sources=sources)
        return await self._ask(question, sources, read)

    async def confirm_changes(self, changes: list[Loss], demand: str) -> bool:
        prompt = joined(
            quoted("task", demand), _numbered([quote_change(change) for change in changes])
        )
        messages = [("system", self.prompts.changes), ("user", prompt)]
        reply = await self.run.ask(Request(messages, _CHANGES_SCHEMA, temperature=0.0), "critic")
        objects = [entry for entry in find_json_objects(reply.text) if "changes" in entry]
        if reply.flaw or len(objects) != 1:
            return False
        items = _by_number(objects[0]["changes"], len(changes))
        return items is not None and all(item.get("asked_for") is True for item in items)

    @property
    def _numbered_criteria(self) -> list[str]:
        """The criteria on which the reply has an item each. The task, if there is one, comes first."""
        return [THE_TASK, *self.criteria] if self.situation.user_task else self.criteria

    def _review_prompt(self, draft: str, evidence: list[str]) -> str:
        situation = self.situation
        task = situation.state["task"]
        derived = [check for check in situation.checks if check.source == "derived_checks"]
        explicit = [check for check in situation.checks if check.source != "derived_checks"]
        return joined(
            *self.schemas,
            situation.settings.conversation.for_critic(),
            quoted("task", task) if task else "",
            self._criteria_prompt(),
            listed(_VERIFIED, [check.demand for check in explicit]),
            listed(_DERIVED, [check.demand for check in derived]),
            quoted("draft", draft),
            _UNCHANGED if situation.is_original(draft) and situation.user_task else "",
            _SAID_AGAIN if situation.is_last_answer(draft) else "",
            *(quoted("result", shown) for shown in evidence if shown),
        )

    def _criteria_prompt(self) -> str:
        broad = self.situation.criteria if self.situation.has_broad_criteria else []
        if self.prompts.is_replaced("critic"):
            return listed("Criteria:", [*broad, *self.criteria])
        criteria = self._numbered_criteria
        numbered = f"Criteria:\n{_numbered(criteria)}" if criteria else ""
        return joined(numbered, listed("Also:", broad))

    def _read_review(
        self, reply: str, *, draft: str, draft_claims: list[Claim], sources: JudgeSources
    ) -> Verdict | None:
        """The verdict with a judgement for each claim and criterion, or None if it is unreadable."""
        overall = read_verdict(reply)
        itemised = [
            entry
            for entry in find_json_objects(reply)
            if entry.keys() & {"criteria", "contradictions"}
        ]
        if overall is None or not itemised:  # a critic may give only the overall verdict
            return overall
        answer = itemised[-1]
        judgements = self._read_contradictions(answer.get("contradictions"), draft_claims, sources)
        if "criteria" in answer:
            criteria = self._numbered_criteria
            items = _by_number(answer["criteria"], len(criteria))
            if items is None:
                return None
            on_criteria = [
                _read_criterion(criterion, item, draft)
                for criterion, item in zip(criteria, items, strict=True)
            ]
            if self.situation.user_task:
                on_criteria[0]["is_task"] = True
            judgements += on_criteria
        issues = issues_of(judgements)
        # With no issue of its own, the overall verdict would only repeat the judgements.
        if answer.get("issues") or not issues:
            issues += overall.issues
        all_passed = all(judgement["passed"] for judgement in judgements)
        return Verdict(overall.approved and all_passed, issues, judgements)

    def _read_contradictions(
        self, contradictions: object, draft_claims: list[Claim], sources: JudgeSources
    ) -> list[Judgement]:
        """A judgement for each claim, which fails if the critic says that a source contradicts it.

        A contradiction stands until its sentence changes, even if the critic misquotes it.
        """
        earlier = earlier_verdicts(self.situation, "critic")
        judgements = [
            at_place_of(claim, earlier[claim.text])
            if claim.text in earlier
            else on_claim("critic", claim, sources, passed=True)
            for claim in draft_claims
        ]
        sentences = [claim.text for claim in draft_claims]
        entries = contradictions if isinstance(contradictions, list) else [contradictions]
        for entry in filter(None, entries):
            item = entry if isinstance(entry, dict) else {"draft": entry}
            words = str(item.get("draft"))
            nearest = process.extractOne(words, sentences, scorer=fuzz.WRatio)
            if nearest:
                _, _, index = nearest
                judgement = judgements[index]
            else:
                judgement = on_claim("critic", Claim(words, 0, 0), sources, passed=False)
                judgement["span"] = None
                judgements.append(judgement)
            judgement["passed"] = False
            judgement["evidence"] = _verified(item.get("source"), sources) or judgement["evidence"]
        return judgements

    async def _ask(
        self, question: _Question, sources: JudgeSources, read: Callable[[str], T | None]
    ) -> T:
        """What `read` makes of the critic's reply. If that is None, the critic is asked once more."""
        prompt = question.text

        async def ask(quoted_sources: str) -> Reply:
            messages = [("system", question.system), ("user", joined(quoted_sources, prompt))]
            return await self.run.ask(Request(messages, question.schema, temperature=0.0), "critic")

        for _ in range(2):
            reply = await sources.ask_with_sources(ask, [claim.text for claim in question.claims])
            answer = None if reply.flaw else read(reply.text)
            if answer:
                return answer
            prompt = joined(prompt, self.prompts.ask_again)
        raise ModelError(
            f"The critic's reply could not be read, twice. {_why_unreadable(reply)} "
            "Try another critic.",
            "unreadable",
        )


def _why_unreadable(reply: Reply) -> str:
    if reply.flaw:
        return reply.flaw
    if not reply.text.strip():
        return "It was empty; if the server puts it in reasoning_content, switch reasoning off."
    return "It was not in the form that was asked for."


def _numbered(lines: list[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def _by_number(items: object, count: int) -> list[Item] | None:
    """The reply's items numbered 1 to `count`, in order; or None if one is missing or doubled."""
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    by_number = {str(item.get("number")): item for item in items}
    wanted = [str(number) for number in range(1, count + 1)]
    if len(by_number) < len(items) or not by_number.keys() >= set(wanted):
        return None
    return [by_number[number] for number in wanted]


def _verified(quotation: object, sources: JudgeSources) -> str:
    """The quotation, if the sources have each of its parts between ellipses; otherwise ""."""
    parts = str(quotation or "").replace("…", "...").split("...")
    parts = [part for part in parts if text.words(part)]
    says_something = bool(text.terms(" ".join(parts)))
    if says_something and all(sources.quotable.has_quotation(part) for part in parts):
        return text.clip(str(quotation), 1000)
    return ""


def _read_support(
    claim: Claim, item: Item, unsourced: list[str], sources: JudgeSources
) -> Judgement:
    """The judgement on one claim. `unsourced` are its numbers and names that no source has."""
    label = str(item.get("verdict")).lower()
    quotation = _verified(item.get("quotation"), sources)
    fault = ""
    if unsourced and label != "follows":
        fault = f"No source has {', '.join(unsourced)}."
    elif label in ("stated", "follows") and not quotation:
        fault = "The judge's quotation is in no source."
    passed = label in ("stated", "follows", "no claim") and not fault
    judgement = on_claim("grounded", claim, sources, passed=passed, note=fault)
    return {**judgement, "evidence": quotation or judgement["evidence"]}


def _read_criterion(criterion: str, item: Item, draft: str) -> Judgement:
    """The judgement on one criterion, placed at the critic's quotation if the draft has that."""
    is_met = str(item.get("met")).lower() == "true"
    fix = "" if is_met else str(item.get("fix") or "")
    judgement = on_criterion(criterion, passed=is_met, note=fix)
    quotation = str(item.get("quotation") or "")
    start = draft.find(quotation)
    if quotation and start >= 0:
        judgement["span"] = [start, start + len(quotation)]
    return judgement
