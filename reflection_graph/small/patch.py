"""Work missing phrases into one sentence. Asked for the whole draft, a small model loses parts of it."""

from collections import Counter

from reflection_graph import policy
from reflection_graph.checks import phrases
from reflection_graph.documents import text
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.editing import splice
from reflection_graph.models.base import Ask
from reflection_graph.situation import Situation
from reflection_graph.small.rewording import Job, reword
from reflection_graph.state import Plan, Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy

MOST_PHRASES = 2
MOST_USES = 4  # of all phrases together
LEAST_WORDS = 4  # of a sentence that is to take in a phrase


class Patch(Strategy):
    action = "patch"

    def applies(self, situation: Situation) -> bool:
        wanting = [check.name for check in situation.checks if check.steering.needs]
        if not situation.kind.is_running_text or situation.wants_json:
            return False
        if not policy.can_cure("patch", situation.rounds, wanting):
            return False
        missing = _missing(situation)
        is_little = 0 < len(missing) <= MOST_PHRASES and missing.total() <= MOST_USES
        return is_little and _choose_sentence(missing, situation) is not None

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        missing = _missing(situation)
        span = _choose_sentence(missing, situation)
        assert span
        wanted = [f'"{x}" {times} times' if times > 1 else f'"{x}"' for x, times in missing.items()]
        note = f"Must contain: {' and '.join(wanted)}"
        job = Job(situation.settings.prompts.patch, note, needs=tuple(missing.items()))
        offered = await reword(situation, ask, {span: job})
        if isinstance(offered, Draft):
            return offered
        whole = {span: new for span, new in offered.items() if new}
        return Draft(splice(situation.parse(situation.best["draft"]), whole))

    def objection(self, new: Round, before: Situation) -> str | None:
        helped = Verdict.of(new).check_score > before.verdict.check_score
        return None if helped else "The new sentence did not help."


def _missing(situation: Situation) -> Counter[str]:
    """How many more uses of each wanted phrase the best draft needs."""
    missing: Counter[str] = Counter()
    for check in situation.checks:
        if check.name in situation.problems:
            for phrase, times in check.steering.needs:
                missing[phrase] = times - phrases.count_occurrences(phrase, situation.best["draft"])
    return +missing


def _choose_sentence(missing: Counter[str], situation: Situation) -> Span | None:
    """The longest that has none of the phrases yet."""
    spans = [
        sentence.span
        for sentence in situation.parse(situation.best["draft"]).sentences
        if sentence.block.editable
        and len(text.words(sentence.text)) >= LEAST_WORDS
        and not any(phrases.count_occurrences(phrase, sentence.text) for phrase in missing)
    ]
    return max(spans, key=lambda span: span[1] - span[0], default=None)
