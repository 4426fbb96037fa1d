"""Drop sentences until the text fits its limit on length. No model is asked."""

import regex

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.kinds import Draft
from reflection_graph.models.base import Ask
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.cutting import Cut, cuttable_sentences

_JSON_START = regex.compile(r'\s*(?:```json\s*)?(?:\{\s*"|\[\s*["{\[])')


def can_change_by_sentence(situation: Situation) -> bool:
    """Whether the best draft is running text, whose sentences can be changed one by one."""
    # A user who replaced the prompt for repairs wants it used.
    if situation.settings.prompts.is_replaced("repair"):
        return False
    is_json = bool(_JSON_START.match(situation.best["draft"]))
    return situation.kind.is_running_text and not is_json and not situation.best["flaw"]


class Shorten(Strategy):
    """The last resort, as a model knows better what can go, though it cannot count."""

    action = "shorten"

    def applies(self, situation: Situation) -> bool:
        limits = {check.name for check in situation.checks if check.steering.wants_fewer}
        is_only_too_long = situation.problems.keys() <= limits
        if not (is_only_too_long and can_change_by_sentence(situation)):
            return False
        has_failed = policy.failed_attempts(policy.since_last_review(situation.rounds), "shorten")
        document = situation.parse(situation.best["draft"])
        if has_failed or not situation.may_cut(document) or len(cuttable_sentences(document)) < 2:
            return False
        return self.is_due(situation)

    def is_due(self, situation: Situation) -> bool:
        """Whether the writer has had its turn, and has either got no further or no turn left."""
        last = situation.rounds[-1]
        if last["action"] not in ("repair", "restart", "shorten"):
            return False
        settings = situation.settings
        drafts = situation.state["iterations"] - (situation.state.get("escalated_after") or 0)
        is_last_round = drafts + 1 >= settings.max_iters
        has_no_call_left = bool(settings.max_calls and last["calls"] >= settings.max_calls)
        is_stuck = not last["rejected"] and not policy.last_round_helped(situation.rounds)
        return is_last_round or has_no_call_left or is_stuck

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        cut = await in_thread(Cut, situation)
        return Draft(await in_thread(cut.finish))

    def objection(self, new: Round, before: Situation) -> str | None:
        helped = new["repeat"] or policy.check_score(new) > policy.check_score(before.best)
        return None if helped else "The shorter text did no better on the checks."
