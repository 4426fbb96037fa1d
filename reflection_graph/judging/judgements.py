"""The records of single verdicts: making them, reusing them, and wording them for the writer."""

from collections.abc import Awaitable, Callable

from reflection_graph import policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.errors import CheckError
from reflection_graph.judging.claims import Claim, find_claims
from reflection_graph.judging.rewordings import Rewording, find_rewordings
from reflection_graph.judging.sources import EXCERPTS, JudgeSources
from reflection_graph.kinds import AGREES
from reflection_graph.settings import Settings
from reflection_graph.situation import Situation
from reflection_graph.state import Asker, Issue, Judgement
from reflection_graph.text import clip

MOST_CLAIMS = 5000
THE_TASK = "Does what the task asks"
STILL_THE_ORIGINAL = "This is still the original. Rewrite it as the task asks."
UNSURE_OF_SUPPORT = "The judge cannot tell whether the sources support this."
UNSURE_OF_AGREEMENT = "The judge cannot tell whether this agrees with the sources."
UNSURE_OF_CRITERION = "The judge cannot tell whether the draft meets this, so read all of it."


async def claims_in(draft: str, situation: Situation) -> list[Claim]:
    return await in_thread_if_long(len(draft), lambda: find_claims(situation.parse(draft)))


async def rewordings_in(draft: str, situation: Situation) -> list[Rewording]:
    """What the draft has made of the claims of the user's original."""
    if situation.is_original(draft):
        return []
    old_claims = await claims_in(situation.original, situation)
    new_claims = await claims_in(draft, situation)
    _require_few_enough(max(old_claims, new_claims, key=len))
    return await in_thread_if_long(len(draft), find_rewordings, old_claims, new_claims)


def _require_few_enough(claims: list[Claim]) -> None:
    if len(claims) > MOST_CLAIMS:
        raise CheckError(
            f"The draft makes {len(claims):,} claims, and the judge takes {MOST_CLAIMS:,}. Split it up."
        )


def on_claim(
    by: Asker, claim: Claim, sources: JudgeSources, *, passed: bool, note: str = ""
) -> Judgement:
    return Judgement(
        by=by,
        about="claim",
        text=claim.text,
        passed=passed,
        probability=None,
        span=[claim.start, claim.end],
        evidence=sources.nearest(claim.text),
        note=f"{note} {EXCERPTS}".strip() if sources.excerpted else note,
        feedback=note,
    )


def on_criterion(criterion: str, *, passed: bool, note: str = "") -> Judgement:
    return Judgement(
        by="critic",
        about="criterion",
        text=criterion,
        passed=passed,
        probability=None,
        span=None,
        evidence="",
        note=note,
        feedback=note.strip(),
    )


def with_note(judgement: Judgement, note: str) -> Judgement:
    return {**judgement, "note": note, "feedback": note}


def as_doubt(judgement: Judgement, reason: str) -> Judgement:
    """The judgement as one that is neither passed nor refused."""
    remark = judgement["note"].removeprefix(judgement["feedback"]).strip()
    note = f"{reason} {remark}".strip()
    return {**judgement, "passed": False, "slight": True, "note": note, "feedback": reason}


def graded(judgement: Judgement, chance: float, settings: Settings, reason: str) -> Judgement:
    """The judgement as passed, refused, or in doubt for this reason, by its chance of being right."""
    judgement = {**judgement, "passed": chance >= settings.threshold, "probability": chance}
    is_in_doubt = settings.faults_below <= chance < settings.threshold
    return as_doubt(judgement, reason) if is_in_doubt else judgement


def at_place_of(claim: Claim, judgement: Judgement) -> Judgement:
    """An earlier judgement on the same words, moved to where the claim stands in this draft."""
    return {**judgement, "span": [claim.start, claim.end]}


def earlier_verdicts(situation: Situation, by: Asker) -> dict[str, Judgement]:
    """Earlier verdicts on claims, keyed by the claim's text."""
    verdicts = {}
    for round_ in situation.rounds_with_valid_verdicts:
        if round_["action"] == "feedback":  # it only copies the verdicts from before the review
            continue
        for judgement in round_.get("judgements", []):
            if judgement["by"] == by and judgement["about"] == "claim":
                verdicts[judgement["text"]] = judgement
    return verdicts


async def judge_new_claims(
    situation: Situation,
    by: Asker,
    claims: list[Claim],
    judge: Callable[[list[Claim]], Awaitable[list[Judgement]]],
) -> list[Judgement]:
    """A judgement for each claim. Only those that were not judged before are given to `judge`."""
    _require_few_enough(claims)
    verdicts = earlier_verdicts(situation, by)
    new_claims = {claim.text: claim for claim in claims if claim.text not in verdicts}
    if new_claims:
        judgements = await judge(list(new_claims.values()))
        verdicts.update(zip(new_claims, judgements, strict=True))
    return [at_place_of(claim, verdicts[claim.text]) for claim in claims]


def complaint(failed: Judgement) -> str:
    """What the writer is told about a claim or a criterion that did not pass."""
    text = clip(failed["text"], 300)
    if failed["about"] == "criterion":
        return f"Not met: {text.rstrip('.')}. {failed['feedback']}".strip()
    if failed["by"] == "keeps-meaning":
        return f'The original says "{text}", and the draft no longer does. {failed["feedback"]}'.strip()
    fault = "is not supported" if failed["by"] == "grounded" else "disagrees with the source"
    sentences = [f'"{text}" {fault}.']
    if failed["feedback"]:
        sentences.append(failed["feedback"])
    if failed["evidence"]:
        sentences.append(f'The source says: "{clip(failed["evidence"], 300)}"')
    return " ".join(sentences)


def problem_name(judgement: Judgement) -> str:
    """The name under which a round's problems list the judgement's fault."""
    if judgement["about"] == "criterion":
        return judgement["text"]
    return AGREES if judgement["by"] == "critic" else judgement["by"]


def issues_of(judgements: list[Judgement]) -> list[Issue]:
    """An issue for each judgement that found a fault. A false claim or a missed task is critical."""
    issues = []
    for judgement in judgements:
        if judgement["passed"] or policy.is_doubt(judgement):
            continue
        is_claim = judgement["about"] == "claim"
        issue = Issue(
            criterion=problem_name(judgement),
            description=complaint(judgement),
            severity="critical" if is_claim or judgement.get("is_task") else "moderate",
        )
        issues.append(issue)
    return issues
