"""Drop the sentences that the reader needs least, until the text fits its limit on length."""

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.kinds.replies import find_json_objects, object_schema
from reflection_graph.documents.markup.sentences import Sentence
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.judge.needs import earlier_needs
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.cutting import Cut, cuttable_sentences
from reflection_graph.writers.importance import Needs, holding_needs

ON_THE_LIST = 1000.0  # above any rank that a model gives
_NEEDS = {"filler": -1.0, "needed": 1.0}
_NUMBERS = {"type": "array", "items": {"type": "integer"}}
_RANKING_SCHEMA = object_schema(needed=_NUMBERS, filler=_NUMBERS)
_JSON_START = lazy_pattern(r'\s*(?:```json\s*)?(?:\{\s*"|\[\s*["{\[])')


def can_change_by_sentence(situation: Situation) -> bool:
    """Whether the best draft is running text, whose sentences can be changed one by one."""
    # A user who replaced the prompt for repairs wants it used.
    if situation.settings.prompts.is_replaced("repair"):
        return False
    is_json = bool(_JSON_START.match(situation.best["draft"]))
    return situation.kind.is_running_text and not is_json and not situation.verdict.flaw


class Shorten(Strategy):
    """The last resort, as a model knows better what can go, though it cannot count."""

    action = "shorten"

    def applies(self, situation: Situation) -> bool:
        is_only_too_long = situation.is_only_too_long(situation.problems)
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
        is_stuck = not Verdict.of(last).rejection and not policy.last_round_helped(situation.rounds)
        return is_last_round or has_no_call_left or is_stuck

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        cut = await in_thread(Cut, situation, await self.rank(situation, ask))
        return await in_thread(cut.finish)

    async def rank(self, situation: Situation, ask: Ask) -> Needs:
        """What the model says of the sentences. If it cannot be asked, their words alone decide."""
        document = await in_thread(situation.parse, situation.best["draft"])
        sentences = cuttable_sentences(document)
        needs: Needs = {}
        try:
            needs = await self.ask_for_needs(sentences, situation, ask)
        except BudgetError:
            pass
        except ModelError as error:
            if error.cause not in ("overflow", "unreadable"):
                raise
        # These go last of all. If not all fit, the model's ranking still tells them apart.
        for span in holding_needs(sentences, earlier_needs(situation)):
            needs[span] = needs.get(span, 0.0) + ON_THE_LIST
        return needs

    async def ask_for_needs(
        self, sentences: list[Sentence], situation: Situation, ask: Ask
    ) -> Needs:
        by_number = dict(enumerate(sentences, 1))
        lines = (f"{number}. {sentence.text}" for number, sentence in by_number.items())
        prompt = joined(quoted("task", situation.state["task"]), quoted("text", "\n".join(lines)))
        messages = [("system", situation.settings.prompts.rank), ("user", prompt)]
        reply = await ask(Request(messages, _RANKING_SCHEMA, temperature=0.0))
        needs = {}
        for ranking in find_json_objects(reply.text):
            for key, need in _NEEDS.items():
                numbers = ranking.get(key)
                for number in numbers if isinstance(numbers, list) else []:
                    if isinstance(number, int) and number in by_number:
                        needs[by_number[number].span] = need
        return needs

    def objection(self, new: Round, before: Situation) -> str | None:
        helped = new["repeat"] or Verdict.of(new).check_score > before.verdict.check_score
        return None if helped else "The shorter text did no better on the checks."
