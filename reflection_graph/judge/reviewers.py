"""The reviewers of a run, in their stages: the checks, the critic, and a stronger judge."""

from functools import partial

from reflection_graph.checks.base import Check
from reflection_graph.checks.running import Checking
from reflection_graph.findings import CRITIC, UNREVISED, Finding, Status, finding, issue
from reflection_graph.judge import selftests
from reflection_graph.judge.base import Judges, Submission, blaming_the_judge
from reflection_graph.judge.grounded import judge_grounding
from reflection_graph.judge.impression import weigh_impression
from reflection_graph.judge.judgements import STILL_THE_ORIGINAL, rewordings_in
from reflection_graph.judge.second_opinion import settle_doubts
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
        return [Reviewer(check.name, partial(self._judge_claims, check)) for check in judged]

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
            if check.name == "grounded":
                claims = await judge_grounding(draft, self.judge)
            else:
                rewordings = await rewordings_in(draft, self._situation)
                claims = await self.judge.judge_survival(rewordings, draft) if rewordings else []
        # With no other source, the user's draft is its own, and `grounded` has nothing to test.
        is_idle = check.name == "grounded" and not claims
        status: Status = "note" if is_idle else "pass"
        found = [finding(check.name, "check", status, source=check.source, per_claim=True), *claims]
        if self._critic.has_reviewed(draft):
            found += await self._read(draft, Verdict([*so_far.findings, *found]))
        return found

    async def _read(self, draft: str, so_far: Verdict) -> list[Finding]:
        if self._must_be_revised(draft):
            return [issue(UNREVISED, STILL_THE_ORIGINAL, "critical")]
        if so_far.judged or not self._is_for_the_critic(draft, so_far):
            return []
        with blaming_the_judge():
            found = await self._critic.review(self._submission(draft, so_far))
        if self._critic.is_small:
            return weigh_impression(draft, found, so_far, self._situation)
        return [*found, finding(CRITIC, "overall", "pass")]

    async def _settle_doubts(self, draft: str, so_far: Verdict) -> list[Finding]:
        assert self._stronger
        with self._run.with_strong_critic():
            return await settle_doubts(draft, so_far, self._stronger(self._situation, self._run))

    def _submission(self, draft: str, so_far: Verdict) -> Submission:
        names = {check["by"] for check in so_far.checks if check["status"] == "pass"}
        passed = [check for check in self._situation.checks if check.name in names]
        return Submission(draft, [check["evidence"] for check in so_far.checks], passed)

    def _must_be_revised(self, draft: str) -> bool:
        return self._situation.settings.revise and self._situation.is_original(draft)

    def _is_for_the_critic(self, draft: str, so_far: Verdict) -> bool:
        """The critic skips an unchanged file that only had to pass checks."""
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
        return any(demands) or not (has_original and situation.is_original(draft))
