"""Tighten sentence by sentence, and drop others, since a small model cannot write to a length."""

from reflection_graph.concurrency import in_thread
from reflection_graph.documents import text
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.sentences import Sentence
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.models.base import Ask
from reflection_graph.situation import Situation
from reflection_graph.small import vetting
from reflection_graph.small.logprobs import ask_alone, yes_or_no
from reflection_graph.small.meaning import chance_of_survival
from reflection_graph.small.rewording import Job, reword
from reflection_graph.state import Plan
from reflection_graph.writers.cutting import Cut, Sentences
from reflection_graph.writers.importance import Needs
from reflection_graph.writers.requests import steering
from reflection_graph.writers.shorten import Shorten

MOST_EXCESS = 0.65  # with a larger share of the text to cut, a rewrite is tried first
TARGET_SHARE = 0.6  # of a sentence's words, which the model is asked to keep
USUAL_SAVING = 0.3  # the share that it really saves
LEAST_WORDS = 7  # of a sentence that is worth tightening
# A task such as "Shorten this" or "Make it fit", with no further order after an "and".
_ASKS_ONLY_TO_CUT = lazy_pattern(
    r"(?i)(?!.*\band (?!keep))(?:please )?(?:shorten|cut|trim|condense|tighten|halve|reduce"
    r"|(?:make|get|bring) (?:\w+ ){1,2}(?:shorter|more concise|fit|under|below|down))\b"
)


class ShortenBySentence(Shorten):
    counts_as_one_call = True

    def is_due(self, situation: Situation) -> bool:
        if situation.rounds[-1]["action"] in ("repair", "restart", "shorten"):
            return True  # a rewrite has had its turn
        best = situation.best
        task = situation.user_task
        if best["action"] == "initial" and task and not _ASKS_ONLY_TO_CUT.match(task):
            return False  # the task may want more than fewer words
        failed = [x for x in situation.verdict.checks if x["by"] in situation.problems]
        return max(check["distance"] for check in failed) <= MOST_EXCESS

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        cut = await in_thread(_TighteningCut, situation, await self.rank(situation, ask))
        instruction = situation.settings.prompts.shorten
        unsaid = steering(situation).unsaid
        for span in await in_thread(cut.choose_to_tighten):
            job = Job(instruction, f"At most {cut.target_words(span)} words.", unsaid)
            try:
                offered = await reword(situation, ask, {span: job})
            except BudgetError:
                break  # dropping sentences costs nothing
            if isinstance(offered, Draft):
                return offered
            tighter = await in_thread(cut.only_tighter, offered)
            if tighter and await _keeps_meaning(cut.text_of(span), tighter[span], situation, ask):
                await in_thread(cut.tighten, tighter)
            if not cut.excess():
                break
        return await in_thread(cut.finish)

    async def ask_for_needs(
        self, sentences: list[Sentence], situation: Situation, ask: Ask
    ) -> Needs:
        """One question for each sentence, as a small model cannot rank a list."""
        question = situation.settings.prompts.is_needed
        return {
            sentence.span: await ask_alone(ask, yes_or_no(question, f"Sentence: {sentence.text}"))
            for sentence in sentences
        }


async def _keeps_meaning(old: str, new: str, situation: Situation, ask: Ask) -> bool:
    """A sentence that is dropped whole is listed for the user. One that is garbled would not be."""
    try:
        chance = await chance_of_survival(old, new, situation.settings.prompts, ask)
    except BudgetError:
        return False
    except ModelError as error:
        if error.cause != "unreadable":
            raise
        return True  # this writer gives no probabilities, so it is left to the critic
    return chance >= situation.settings.threshold


class _TighteningCut(Cut):
    def text_of(self, span: Span) -> str:
        return self._sentences[span].source

    def target_words(self, span: Span) -> int:
        return round(TARGET_SHARE * len(text.words(self._sentences[span].source)))

    def choose_to_tighten(self) -> list[Span]:
        """The sentences to tighten, the longest first.

        What tightening could not save is dropped beforehand, so that no call is spent on it.
        """
        if "sentences" in self._counts:
            return []
        self._drop_until(USUAL_SAVING)
        if self._changes and not self.excess():  # the last drop was more than enough, so undo it
            span, _ = self._changes.popitem()
            self._track(span, "", None)
            self._droppable.append(span)
        words = {
            span: len(text.words(sentence.text))
            for span, sentence in self._sentences.items()
            if span not in self._changes
        }
        to_save = 2 * self.excess() * sum(words.values())  # twice, as some rewordings are refused
        chosen = []
        for span in sorted(words, key=lambda span: words[span], reverse=True):
            if to_save > 0 and words[span] >= LEAST_WORDS:
                chosen.append(span)
                to_save -= USUAL_SAVING * words[span]
        return chosen

    def only_tighter(self, offered: Sentences) -> Sentences:
        return {
            span: new
            for span, new in offered.items()
            if vetting.is_tighter(self._sentences[span].source, new, self._document.format)
        }

    def tighten(self, tighter: Sentences) -> None:
        self._apply(tighter)
