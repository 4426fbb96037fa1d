"""Which sentences of a text that is too long are dropped."""

from reflection_graph.checks.counts import UNITS
from reflection_graph.checks.running import find_failures
from reflection_graph.documents import text
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.markup.editing import renumber, splice
from reflection_graph.documents.markup.sentences import Sentence, is_salutation
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.writers import importance

MOST_RESTORED = 8  # dropped sentences that are tried again at the end
Sentences = dict[Span, str]  # the new words for each, which are none if it is dropped


def cuttable_sentences(document: Document) -> list[Sentence]:
    """The sentences of paragraphs, without the greetings and lead-ins that hold the rest together."""
    return [
        sentence
        for sentence in document.sentences
        if sentence.block.kind == "paragraph"
        and sentence.block.editable
        and any(piece.kind == "text" for piece in sentence.pieces)
        and not _is_frame(sentence)
        and not document.is_switched_off(sentence.span)
    ]


def _is_frame(sentence: Sentence) -> bool:
    """Whether it is a greeting, a sign-off, a lead-in, or a link, image or bold line on its own."""
    first = sentence.pieces[0]
    last = sentence.pieces[-1]
    is_all_marked = first.nesting == 1 and last.nesting == -1 and not sentence.text.endswith(".")
    return is_all_marked or sentence.text.endswith(":") or is_salutation(sentence.block)


class Cut:
    """The changes to the best draft so far. None of them makes another check fail.

    Counting a long text is slow, so the excess is tracked by subtraction, and verified at the end.
    """

    def __init__(self, situation: Situation, needs: importance.Needs) -> None:
        self._situation = situation
        self._document = situation.parse(situation.best["draft"])
        self._changes: Sentences = {}
        self._limits = [check for check in situation.checks if check.name in situation.problems]
        self._other_checks = [
            check
            for check in situation.checks
            if check.needs_only_draft and check not in self._limits
        ]
        asked_for = joined(situation.user_task, *situation.state["brief"]["criteria"])
        sentences = cuttable_sentences(self._document)
        ranked = importance.least_first(self._document.source, sentences, asked_for, needs)
        self._sentences = {sentence.span: sentence for sentence in ranked}
        self._droppable = self._find_droppable(ranked)
        self._recount()

    def _find_droppable(self, ranked: list[Sentence]) -> list[Span]:
        """The sentences that may go, the next to go last. The most important one never does."""
        first_of_block = {x.block.start: x.span for x in reversed(self._document.sentences)}
        droppable = []
        for sentence in reversed(ranked[:-1]):
            block = sentence.block
            holds_up_markup = block.pinned and first_of_block[block.start] == sentence.span
            has_code_or_link = self._situation.fixes_one_file and bool(sentence.literals)
            if sentence.stands_alone and not holds_up_markup and not has_code_or_link:
                droppable.append(sentence.span)
        return droppable

    def _text(self, changes: Sentences | None = None) -> str:
        return splice(self._document, self._changes if changes is None else changes)

    def _recount(self) -> None:
        document = self._situation.parse(self._text())
        units = {check.steering.wants_fewer for check in self._limits}
        self._counts = {unit: UNITS[unit].count_in(document) for unit in units}

    def _size(self, unit: str, span: Span, change: str | None) -> int:
        """How much of the unit a sentence has, as it stands or after a change."""
        sentence = self._sentences[span]
        if change == "":
            return 0
        if unit == "sentences":
            return 1
        if unit == "chars":
            return len(change or sentence.source) + 1
        seen = self._situation.parse(change).page.text if change else sentence.text
        return len(text.words(seen))

    def _track(self, span: Span, old: str | None, new: str | None) -> None:
        for unit in self._counts:
            self._counts[unit] += self._size(unit, span, new) - self._size(unit, span, old)

    def excess(self) -> float:
        """The share of the text that is still over the limits, after the changes so far."""
        shares = [0.0]
        for limit in (check.steering for check in self._limits):
            count = self._counts[limit.wants_fewer]
            shares.append((count - limit.at_most) / max(1, count))
        return max(shares)

    def _breaks_a_check(self, changes: Sentences) -> bool:
        if not self._other_checks:
            return False
        draft = self._text(self._changes | changes)
        return bool(find_failures(self._other_checks, draft, self._situation.subject.file))

    def _apply(self, changes: Sentences) -> None:
        """Keep those of the changes that break no other check.

        The checks read the whole text each time, so the changes are tried all at once, then by halves.
        """
        if not self._breaks_a_check(changes):
            for span, new in changes.items():
                self._track(span, self._changes.get(span), new)
            self._changes |= changes
        elif len(changes) > 1:
            items = list(changes.items())
            middle = len(items) // 2
            self._apply(dict(items[:middle]))
            self._apply(dict(items[middle:]))

    def _drop_until(self, allowed_excess: float) -> None:
        """Drop the least important sentences, until the excess is no more than allowed."""
        while self._droppable and self.excess() > allowed_excess:
            counts_before = dict(self._counts)
            batch = []
            while self._droppable and self.excess() > allowed_excess:
                batch.append(self._droppable.pop())
                self._track(batch[-1], self._changes.get(batch[-1]), "")
            self._counts = counts_before
            self._apply(dict.fromkeys(batch, ""))

    def finish(self) -> Draft:
        """Drop what is still too much. The draft lists the dropped sentences as `removed`."""
        tightened = {span: new for span, new in self._changes.items() if new}
        self._drop_until(0.0)
        self._restore_some(tightened)
        self._recount()
        while self._droppable and self.excess():  # the subtraction was a little off
            self._drop_until(0.0)
            self._recount()
        dropped = [span for span in sorted(self._changes) if not self._changes[span]]
        removed = tuple(self._sentences[span].source for span in dropped)
        return Draft(renumber(self._text(), self._document.source), removed=removed)

    def _restore_some(self, tightened: Sentences) -> None:
        """A long sentence that went last may have left room for some that went before it."""
        dropped = [span for span in reversed(self._sentences) if self._changes.get(span) == ""]
        for span in dropped[:MOST_RESTORED]:
            sentence = self._sentences[span]
            if importance.refers_back(sentence.text):
                continue
            self._track(span, "", tightened.get(span))
            if self.excess() or self._breaks_a_check({span: tightened.get(span, sentence.source)}):
                self._track(span, tightened.get(span), "")
                continue
            del self._changes[span]
            self._droppable.append(span)
            if span in tightened:
                self._changes[span] = tightened[span]
