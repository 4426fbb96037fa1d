"""The judge for a large model: one structured call, whose quotations are verified."""

from collections.abc import Callable
from typing import Any, TypeVar

from rapidfuzz import fuzz, process

from reflection_graph import text
from reflection_graph.concurrency import sized
from reflection_graph.errors import ModelError
from reflection_graph.judging import verdict
from reflection_graph.judging.claims import Claim, claims
from reflection_graph.judging.grounds import JudgeSources
from reflection_graph.judging.judge import (
    THE_TASK,
    Judge,
    issues_of,
    judged_before,
    moved,
    on_claim,
    on_criterion,
)
from reflection_graph.judging.verdict import Verdict, read_verdict
from reflection_graph.kinds.replies import STRING, json_objects, strict_object
from reflection_graph.models.base import Reply, Request
from reflection_graph.prompts import Prompts, joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.state import Judgement
from reflection_graph.text.values import is_quoted_from

T = TypeVar("T")
Item = dict[str, Any]
_NUMBER, _FLAG = {"type": "integer"}, {"type": "boolean"}
_DERIVED = (
    "A program read these in the task, and the draft meets them. Where the task differs, it wins:"
)
_UNTOUCHED = (
    "The draft is the user's own text, unchanged. If the task orders a change, it is not done."
)
_SAID_AGAIN = (
    "The draft is the last answer, unchanged. If the task orders a change, it is not done."
)


def _list_of(**properties: Any) -> dict[str, Any]:
    return {"type": "array", "items": strict_object(**properties)}


_SUPPORT = strict_object(
    claims=_list_of(
        number=_NUMBER,
        quotation=STRING,
        verdict={"type": "string", "enum": ["stated", "follows", "unsupported", "no claim"]},
    )
)
ITEMISED = strict_object(
    criteria=_list_of(number=_NUMBER, quotation=STRING, met=_FLAG, fix=STRING),
    contradictions=_list_of(draft=STRING, source=STRING),
    **verdict.SCHEMA["properties"],
)


class InOneCall(Judge):
    async def supported(self, claims: list[Claim], grounds: JudgeSources) -> list[Judgement]:
        lacking = [grounds.known.lacks(claim.text) for claim in claims]
        question = joined(
            grounds.task,
            quoted("claims", _numbered([claim.text for claim in claims])),
            listed("No source has:", [value for values in lacking for value in values]),
        )

        def read(reply: str) -> list[Item] | None:
            found = [item for item in json_objects(reply) if "claims" in item]
            return _in_order(found[0]["claims"], len(claims)) if len(found) == 1 else None

        asked = self.prompts.support, _SUPPORT, question
        items = await self._asked(*asked, grounds, [claim.text for claim in claims], read)
        return [_support(*each, grounds) for each in zip(claims, items, lacking, strict=True)]

    async def review(self, draft: str, results: list[str]) -> Verdict:
        now, system = self.now, self.prompts.critic
        untouched, itemised = now.is_untouched(draft), system == Prompts.critic
        criteria = [THE_TASK] * bool(now.order) + self.criteria
        usual = now.criteria if now.has_broad_criteria else []
        own = [check for check in now.checks if check.source != "derived_checks"]
        question = joined(
            *self.schemas,
            now.settings.conversation.for_critic(),
            quoted("task", now.state["task"]) if now.state["task"] else "",
            f"Criteria:\n{_numbered(criteria)}" if itemised and criteria else "",
            listed("Also:", usual) if itemised else listed("Criteria:", [*usual, *self.criteria]),
            listed("Verified already, so not yours to judge:", [c.demand for c in own]),
            listed(_DERIVED, [check.demand for check in now.checks if check not in own]),
            quoted("draft", draft),
            _UNTOUCHED if untouched and now.order else "",
            _SAID_AGAIN if now.is_last_answer(draft) else "",
            *(quoted("result", shown) for shown in results if shown),
        )
        grounds = await sized(now.size, JudgeSources, now, "" if untouched else now.original)
        stated = await sized(len(draft), claims, draft) if now.sources else []

        def read(reply: str) -> Verdict | None:
            overall = read_verdict(reply)
            found = [x for x in json_objects(reply) if x.keys() & {"criteria", "contradictions"}]
            if not (overall and itemised and found):
                return overall
            judged = _agreement(stated, found[-1].get("contradictions"), grounds, now)
            if "criteria" in found[-1]:
                if (items := _in_order(found[-1]["criteria"], len(criteria))) is None:
                    return None
                judged += [_criterion(*each, draft) for each in zip(criteria, items, strict=True)]
            issues = issues_of(judged)
            # With no issue of its own, an unsatisfied critic has only said the same again.
            issues += overall.issues if found[-1].get("issues") or not issues else []
            return Verdict(overall.approved and all(x["passed"] for x in judged), issues, judged)

        # A replaced prompt may ask for plain text, which a forced schema would forbid.
        schema = verdict.SCHEMA if "is_satisfactory" in system else None
        if itemised:
            system, schema = joined(system, self.prompts.itemise), ITEMISED
        return await self._asked(system, schema, question, grounds, [x.text for x in stated], read)

    async def _asked(
        self,
        system: str,
        schema: dict[str, Any] | None,
        question: str,
        grounds: JudgeSources,
        about: list[str],
        read: Callable[[str], T | None],
    ) -> T:
        async def ask(sources: str) -> Reply:
            messages = [("system", system), ("user", joined(sources, question))]
            return await self.run.ask(Request(messages, schema, 0.0), "critic")

        for _ in range(2):
            reply = await grounds.shown_to(ask, about)
            if not reply.flaw and (answer := read(reply.text)):
                return answer
            question = joined(question, self.prompts.ask_again)
        cause = reply.flaw or "It was not in the form that was asked for."
        if not reply.flaw and not reply.text.strip():
            cause = (
                "It was empty; if the server puts it in reasoning_content, switch reasoning off."
            )
        raise ModelError(
            f"The critic's reply could not be read, twice. {cause} Try another critic.",
            "unreadable",
        )


def _numbered(lines: list[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def _in_order(items: object, count: int) -> list[Item] | None:
    """One item for each number, or None: what a reply leaves out has not been judged."""
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    by_number = {str(item.get("number")): item for item in items}
    wanted = [str(number) for number in range(1, count + 1)]
    if len(by_number) < len(items) or not by_number.keys() >= set(wanted):
        return None
    return [by_number[number] for number in wanted]


def _verified(quotation: object, grounds: JudgeSources) -> str:
    """The quotation, if the sources have each of its parts."""
    parts = [
        part for part in str(quotation or "").replace("…", "...").split("...") if text.words(part)
    ]
    holds = text.terms(" ".join(parts)) and all(
        is_quoted_from(part, grounds.whole) for part in parts
    )
    return text.clip(str(quotation), 1000) if holds else ""


def _support(claim: Claim, item: Item, lacking: list[str], grounds: JudgeSources) -> Judgement:
    said, quotation = str(item.get("verdict")).lower(), _verified(item.get("quotation"), grounds)
    fault = ""
    if lacking and said != "follows":
        fault = f"No source has {', '.join(lacking)}."
    elif said in ("stated", "follows") and not quotation:
        fault = "The judge's quotation is in no source."
    passed = said in ("stated", "follows", "no claim") and not fault
    found = on_claim("grounded", claim, grounds, passed, fault)
    return {**found, "evidence": quotation or found["evidence"]}


def _criterion(criterion: str, item: Item, draft: str) -> Judgement:
    met, quotation = str(item.get("met")).lower() == "true", str(item.get("quotation") or "")
    found = on_criterion(criterion, met, "" if met else str(item.get("fix") or ""))
    start = draft.find(quotation) if quotation else -1
    return {**found, "span": [start, start + len(quotation)] if start >= 0 else None}


def _agreement(
    stated: list[Claim], contradictions: object, grounds: JudgeSources, now: Situation
) -> list[Judgement]:
    """A contradiction stands until its sentence changes, even if it is misquoted."""
    before, sentences = judged_before(now, "critic"), [claim.text for claim in stated]
    judged = [
        moved(before[claim.text], claim)
        if claim.text in before
        else on_claim("critic", claim, grounds, passed=True)
        for claim in stated
    ]
    for item in filter(
        None, contradictions if isinstance(contradictions, list) else [contradictions]
    ):
        said = item if isinstance(item, dict) else {"draft": item}
        words = str(said.get("draft"))
        if match := process.extractOne(words, sentences, scorer=fuzz.WRatio):
            place = match[2]
        else:
            place = len(judged)
            judged.append({**on_claim("critic", Claim(words, 0, 0), grounds, False), "span": None})
        evidence = _verified(said.get("source"), grounds) or judged[place]["evidence"]
        judged[place] = {**judged[place], "passed": False, "evidence": evidence}
    return judged
