"""The reviewers of a run, in their stages: the checks, the critic, and a stronger judge."""

from functools import partial

from reflection_graph.checks.base import Check
from reflection_graph.checks.running import Checking
from reflection_graph.findings import (
    CHANGE,
    COMPLETE,
    CRITIC,
    UNREVISED,
    Finding,
    Status,
    finding,
    issue,
)
from reflection_graph.judge import selftests
from reflection_graph.judge.base import Judges, Submission, blaming_the_judge
from reflection_graph.judge.entailment import EncoderJudge
from reflection_graph.judge.grounded import judge_grounding
from reflection_graph.judge.impression import weigh_impression
from reflection_graph.judge.judgements import STILL_THE_ORIGINAL, rewordings_in
from reflection_graph.judge.needs import earlier_needs, has_needs
from reflection_graph.judge.second_opinion import settle_doubts
from reflection_graph.prompts import listed
from reflection_graph.review import Reviewer, Stage
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.verdict import Verdict

STRONGER_JUDGE = "stronger judge"


def checking_of(situation: Situation, run: Run) -> Checking:
    """The checks that need no judge."""
    checks = [check for check in situation.checks if not check.needs_judge]
    if tests := situation.state["brief"]["self_tests"]:
        checks.append(selftests.as_check(tests, situation.settings.sandbox))
    return Checking(checks, situation.check_input("", run))


class Panel:
    """The judges of one draft. With `has_critic`, the critic's reading is wanted beside their checks."""

    def __init__(self, situation: Situation, run: Run, judges: Judges, *, has_critic: bool) -> None:
        self.judge = judges.of_claims(situation, run)
        is_one_judge = judges.critic is judges.of_claims
        self._critic = self.judge if is_one_judge else judges.critic(situation, run)
        self._stronger = judges.stronger
        self._situation = situation
        self._run = run
        self._has_critic = has_critic

    @property
    def checks(self) -> Stage:
        judged = [check for check in self._situation.checks if check.needs_judge]
        judged.sort(key=lambda check: check.name == COMPLETE)  # it may come with the claims
        reviewers = [Reviewer(check.name, partial(self._judge_claims, check)) for check in judged]
        if self._has_critic and self._critic.seeks_needs:
            reviewers.append(Reviewer(COMPLETE, self._list_needs_to_shorten))
        return reviewers

    @property
    def readers(self) -> list[Stage]:
        """The stages for a draft that has passed its checks."""
        stages: list[Stage] = []
        if self._has_critic or self._situation.settings.revise:
            stages.append([Reviewer(CRITIC, self._read)])
        if self._stronger and not self._situation.state["skipped"]:
            stages.append([Reviewer(STRONGER_JUDGE, self._settle_doubts)])
        return stages

    async def _judge_claims(self, check: Check, draft: str, so_far: Verdict) -> list[Finding]:
        """A judge that can give the critic's verdict in the same call does, so the writer hears all."""
        if self._is_for_the_critic(draft, so_far) and not self._critic.expected:
            self._critic.expect_review(self._submission(draft, so_far))
        with blaming_the_judge():
            claims = await self._ask_for(check, draft)
        # With no other source, the user's draft is its own, and `grounded` has nothing to test.
        is_idle = check.name != "keeps-meaning" and all(x["status"] == "note" for x in claims)
        status: Status = "note" if is_idle else "pass"
        found = [finding(check.name, "check", status, source=check.source, per_claim=True), *claims]
        if self._critic.has_reviewed(draft):
            found += await self._read(draft, Verdict([*so_far.findings, *found]))
        return found

    async def _list_needs_to_shorten(self, draft: str, so_far: Verdict) -> list[Finding]:
        """The critic does not read a draft that is too long, yet what is cut from it must not be needed.

        A large writer first has its own turn at shortening.
        """
        situation = self._situation
        is_only_too_long = situation.is_only_too_long(so_far.problems)
        may_be_cut = self._critic.is_small or bool(situation.rounds)
        if not (is_only_too_long and may_be_cut) or so_far.judged or earlier_needs(situation):
            return []
        with blaming_the_judge():
            found = await self._critic.judge_needs(draft)
        # A miss is for the critic to find, once the draft fits.
        return [{**x, "status": "note"} if x["status"] != "pass" else x for x in found]

    async def _ask_for(self, check: Check, draft: str) -> list[Finding]:
        if check.name == "grounded":
            encoder = (
                EncoderJudge(check.encoder, self._situation.settings) if check.encoder else None
            )
            return await judge_grounding(draft, self._situation, encoder or self.judge)
        if check.name == COMPLETE:
            return await self.judge.judge_needs(draft) if has_needs(self._situation) else []
        rewordings = await rewordings_in(draft, self._situation)
        return await self.judge.judge_survival(rewordings, draft) if rewordings else []

    async def _read(self, draft: str, so_far: Verdict) -> list[Finding]:
        if self._must_be_revised(draft):
            return [issue(UNREVISED, STILL_THE_ORIGINAL, "critical")]
        if so_far.judged or not self._is_for_the_critic(draft, so_far):
            return []
        with blaming_the_judge():
            found = await self._critic.review(self._submission(draft, so_far))
        if self._situation.has_check(COMPLETE):  # they are that check's to give
            found = [x for x in found if x["about"] != "need"]
        if self._critic.is_small:
            return weigh_impression(draft, found, so_far, self._situation)
        return [*_as_answers(found, self._questions(so_far)), finding(CRITIC, "overall", "pass")]

    def _questions(self, so_far: Verdict) -> list[Finding]:
        """Those that checks have raised. A small critic's answer would be no evidence."""
        asked = [x for x in so_far.findings if x.get("is_question") and not self._critic.is_small]
        return [x for x in asked if x["status"] == "doubt" or self._situation.user_task]

    async def _settle_doubts(self, draft: str, so_far: Verdict) -> list[Finding]:
        assert self._stronger
        with self._run.with_strong_critic():
            return await settle_doubts(draft, so_far, self._stronger(self._situation, self._run))

    def _submission(self, draft: str, so_far: Verdict) -> Submission:
        names = {check["by"] for check in so_far.checks if check["status"] == "pass"}
        passed = [check for check in self._situation.checks if check.name in names]
        evidence = [check["evidence"] for check in so_far.checks]
        facts = [
            x["message"] for x in so_far.findings if x["about"] == "test" or x.get("is_question")
        ]
        evidence.append(listed("Runs of the tests have shown:", facts))
        questions = dict.fromkeys(question["text"] for question in self._questions(so_far))
        return Submission(draft, evidence, passed, list(questions))

    def _must_be_revised(self, draft: str) -> bool:
        return self._situation.settings.revise and self._situation.is_original(draft)

    def _is_for_the_critic(self, draft: str, so_far: Verdict) -> bool:
        """Where only checks had to pass, the critic skips an unchanged file, and a small one any code."""
        situation = self._situation
        if not self._has_critic or situation.state["skipped"]:
            return False
        if so_far.flaw or self._must_be_revised(draft):
            return False
        demands = [
            situation.user_task,
            situation.state["brief"]["criteria"],
            situation.sources,
            situation.reviewer_feedback,
        ]
        has_original = bool(situation.original or situation.subject.is_patch)
        is_users_code = situation.kind.is_code and situation.subject.has_files_to_keep
        if is_users_code and self._critic.is_small and not situation.settings.critic:
            return any(demands)
        return any(demands) or not (has_original and situation.is_original(draft))


def _as_answers(found: list[Finding], questions: list[Finding]) -> list[Finding]:
    """The critic's findings. Each on a question has its place, and so takes that of its doubt."""
    asked = {question["text"]: question for question in questions}
    answers = []
    for answer in found:
        if question := asked.get(answer["text"]):
            message = f"{question['message']} {answer['message']}".strip()
            answer = {**question, "status": answer["status"], "message": message}
            answer["by"] = CHANGE
            answer["about"] = "criterion"
        answers.append(answer)
    return answers
