"""Which sentences of a text that is too long are tightened, and which are dropped."""

from reflection_graph import text
from reflection_graph.checks.running import find_failures
from reflection_graph.judging.claims import Claim, find_claims
from reflection_graph.kinds.places import Span, scaffolding
from reflection_graph.kinds.splicing import one_line, renumbered, spliced, stands_alone
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.strategies import importance, vetting
from reflection_graph.strategies.rewording import Sentences

TARGET_SHARE = 0.6  # of a sentence's words, which the model is asked to keep
USUAL_SAVING = 0.3  # the share that it really saves
LEAST_WORDS = 7  # of a sentence that is worth tightening
MOST_RESTORED = 8  # dropped sentences that are tried again at the end


def cuttable_sentences(draft: str) -> list[Claim]:
    """The draft's sentences, without the headings, greetings and code that hold the rest together."""
    is_fixed = bytearray(len(draft))
    for start, end in scaffolding(draft):
        is_fixed[start:end] = b"\1" * (end - start)
    return [claim for claim in find_claims(draft) if not any(is_fixed[claim.start : claim.end])]


class Cut:
    """The changes to the best draft so far. None of them makes another check fail."""

    def __init__(self, situation: Situation) -> None:
        self._draft = situation.best["draft"]
        self._changes: Sentences = {}  # an empty one drops its sentence
        self._limits = [check for check in situation.checks if check.name in situation.problems]
        self._other_checks = [
            check
            for check in situation.checks
            if check.needs_only_draft and check not in self._limits
        ]
        asked_for = joined(situation.user_task, *situation.state["brief"]["criteria"])
        ranked = importance.least_first(self._draft, cuttable_sentences(self._draft), asked_for)
        self._spans = [(claim.start, claim.end) for claim in ranked]
        # The most important sentence is never dropped.
        self._droppable = [span for span in self._spans[:-1] if stands_alone(self._sentence(span))]

    def _sentence(self, span: Span) -> str:
        return one_line(self._draft[slice(*span)])

    def target_words(self, span: Span) -> int:
        return round(TARGET_SHARE * len(text.words(self._sentence(span))))

    def excess_of(self, draft: str) -> float:
        """The share of a text that is over the limits."""
        return max((result.distance for result in find_failures(self._limits, draft)), default=0.0)

    def excess(self) -> float:
        """The share that is still over the limits, after the changes so far."""
        return self.excess_of(spliced(self._draft, self._changes))

    def _apply(self, changes: Sentences) -> None:
        """Keep those of the changes that break no other check.

        The checks read the whole text each time, so the changes are tried all at once, then by halves.
        """
        if not find_failures(self._other_checks, spliced(self._draft, self._changes | changes)):
            self._changes |= changes
        elif len(changes) > 1:
            items = list(changes.items())
            middle = len(items) // 2
            self._apply(dict(items[:middle]))
            self._apply(dict(items[middle:]))

    def _drop_until(self, allowed_excess: float) -> None:
        """Drop the least important sentences, until the excess is no more than allowed."""
        while self._droppable and (excess := self.excess()) > allowed_excess:
            remaining = len(self._spans) - list(self._changes.values()).count("")
            # A third of the estimate at a time, since sentences differ in length.
            count = max(1, int((excess - allowed_excess) * remaining / 3))
            self._apply(dict.fromkeys(self._droppable[:count], ""))
            del self._droppable[:count]

    def choose_to_tighten(self) -> list[Span]:
        """The sentences to tighten, the longest first.

        What tightening could not save is dropped beforehand, so that no call is spent on it.
        """
        if any(check.steering.wants_fewer == "sentences" for check in self._limits):
            return []
        self._drop_until(USUAL_SAVING)
        if self._changes and not self.excess():  # the last drop was more than enough, so undo it
            span, _ = self._changes.popitem()
            self._droppable.insert(0, span)
        words = {
            span: len(text.words(self._sentence(span)))
            for span in self._spans
            if span not in self._changes
        }
        to_save = 2 * self.excess() * sum(words.values())  # twice, as some rewordings are refused
        chosen = []
        for span in sorted(words, key=lambda span: words[span], reverse=True):
            if to_save > 0 and words[span] >= LEAST_WORDS:
                chosen.append(span)
                to_save -= USUAL_SAVING * words[span]
        return chosen

    def tighten(self, offered: Sentences) -> None:
        """Take those of the offered sentences that really are tighter."""
        tighter = {
            span: new
            for span, new in offered.items()
            if vetting.is_tighter(self._sentence(span), new)
        }
        self._apply(tighter)

    def finish(self) -> str:
        """Drop what is still too much, and return the text."""
        tightened = {span: new for span, new in self._changes.items() if new}
        self._drop_until(0.0)
        # A long sentence that went last may have left room for some that went before it.
        dropped = [span for span in reversed(self._spans) if self._changes.get(span) == ""]
        for span in dropped[:MOST_RESTORED]:
            if importance.refers_back(self._sentence(span)):
                continue
            restored = self._changes | {span: tightened.get(span, self._sentence(span))}
            if not find_failures(
                [*self._limits, *self._other_checks], spliced(self._draft, restored)
            ):
                self._changes = restored
        return renumbered(spliced(self._draft, self._changes), self._draft)
