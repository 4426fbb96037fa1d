"""Which sentences a text can best do without: the model says, and their words break ties."""

from collections import Counter
from collections.abc import Sequence

import regex

from reflection_graph.documents import text
from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.sentences import Sentence
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.judge.evidence import stems
from reflection_graph.judge.needs import Need

Needs = dict[Span, float]  # how much the reader needs each sentence, where 0 is the usual

# A word weighs 1, and more if it is in the task, is a number, or recurs in the text.
IN_TASK_BONUS = 2.0
NUMBER_BONUS = 2.0
RECURRING_BONUS = 1.0
REPEAT_FACTOR = 0.25  # for a word that an earlier sentence has had
# A sentence that opens something counts so many times as much.
OPENS_TEXT = 3.0
OPENS_SECTION = 2.0
OPENS_PARAGRAPH = 1.25
LENGTH_OFFSET = 4  # words; without it, the shortest sentences would always rank first
_REFERS_BACK = lazy_pattern(
    r"(?i)(?:it|its|this|these|that|those|they|their|he|his|she|her|but|however|instead|so|such"
    r"|otherwise|therefore|then|also|another|as a result|for example|on the other hand|if so|if not"
    r"|in (?:that|this|either) case|either way|in addition|moreover|furthermore|the same)\b"
)


def refers_back(sentence: str) -> bool:
    """Whether the sentence begins in a way that needs the one before it."""
    return bool(_REFERS_BACK.match(sentence))


def holding_needs(sentences: Sequence[Sentence], needs: Sequence[Need]) -> set[Span]:
    """The sentence that comes nearest to each thing which the task needs."""
    stems_by_span = {sentence.span: stems(sentence.text) for sentence in sentences}
    holding = set()
    for need in needs:
        wanted = stems(f"{need.text} {need.quotation}")
        shared = {span: len(own & wanted) for span, own in stems_by_span.items()}
        if any(shared.values()):
            holding.add(max(shared, key=shared.__getitem__))
    return holding


def least_first(
    draft: str, sentences: Sequence[Sentence], task: str, needs: Needs
) -> list[Sentence]:
    """The sentences, the least needed first; and of equals, by how much each says for its length.

    A sentence is at least as important as one that refers back to it. Of equals, the later goes first.
    """
    by_words = _scores(draft, sentences, task)
    scores = [(needs.get(x.span, 0.0), score) for x, score in zip(sentences, by_words, strict=True)]
    for index in reversed(range(1, len(sentences))):
        if refers_back(sentences[index].text):
            scores[index - 1] = max(scores[index - 1], scores[index])
    order = sorted(range(len(sentences)), key=lambda index: (scores[index], -index))
    return [sentences[index] for index in order]


def _scores(draft: str, sentences: Sequence[Sentence], task: str) -> list[float]:
    task_stems = stems(task)
    stems_by_sentence = [stems(sentence.text) for sentence in sentences]
    sentences_with = Counter(stem for own in stems_by_sentence for stem in own)
    seen: set[str] = set()

    def weight(stem: str) -> float:
        total = 1.0
        total += IN_TASK_BONUS if stem in task_stems else 0
        total += NUMBER_BONUS if stem.isdigit() else 0
        total += RECURRING_BONUS if sentences_with[stem] > 1 else 0
        return total * REPEAT_FACTOR if stem in seen else total

    scores = []
    previous_end = 0
    for sentence, sentence_stems in zip(sentences, stems_by_sentence, strict=True):
        gap = draft[previous_end : sentence.span[0]]
        position = _position_factor(gap) if seen else OPENS_TEXT
        length = len(text.words(sentence.text)) + LENGTH_OFFSET
        scores.append(position * sum(map(weight, sentence_stems)) / length)
        seen |= sentence_stems
        previous_end = sentence.span[1]
    return scores


def _position_factor(gap: str) -> float:
    """How much a sentence counts, from what lies between it and the one before."""
    has_heading = bool(text.terms(regex.sub(r"\d", "", gap)))  # words, other than a list's numbers
    if has_heading:
        return OPENS_SECTION
    return OPENS_PARAGRAPH if regex.search(r"\n\s*\n", gap) else 1
