"""Separate the user's own instruction from the material that is pasted into a task.

Material is "delimited" if a fence, a tag or quotation marks show where it ends. Other material
starts after a "lead-in", such as "Summarise this:", and where it ends has to be inferred.
"""

from itertools import pairwise
from typing import NamedTuple

from reflection_graph.checks.derive.demands import find_demands
from reflection_graph.checks.derive.english import (
    BEFORE_THE_VERB,
    MASK,
    REQUEST_OPENING,
    TEXT_NOUN,
    any_of,
    compile_pattern,
    mask_quotations,
)
from reflection_graph.documents.patterns import lazy_pattern

# Demands stand at the start or the end of a long task, so its middle is not read.
CHARS_READ_AT_EACH_END = 4000
MAX_SENTENCE_CHARS = 800
# So many lines after a lead-in are read to tell a list of directions from material.
_LINES_TO_LOOK_AHEAD = 10

# This character takes the place of delimited material.
_MATERIAL_PLACEHOLDER = "\ufffc"
# Matches text between code fences or triple quotes. An unclosed fence runs to the end.
_FENCED = lazy_pattern(r"(?s)(```|~~~|\"\"\"|''').*?(?:\1|\Z)")
# Matches text in <tags>, between two lines of ---, quoted with >, or in a long quotation.
_ENCLOSED = lazy_pattern(
    r"(?m)(?s:<(\w{1,30})>.*?</\1>)|(?s:^---+\n.*?\n---+$)|(?:^>.*\n?)+"
    r'|(?<!\S)"(?=[^"]{200}|[^"\n]*\n)[^"]+"(?!\w)|“(?=[^“”]{200}|[^“”\n]*\n)[^“”]+”'
)
_BLANK_LINE = lazy_pattern(r"\n[ \t]*\n")
# Matches the space after a sentence, but not after an abbreviation such as e.g. or Dr.
# A masked quotation also ends a sentence if a capital letter follows it.
_SENTENCE_BREAK = lazy_pattern(
    r"""(?<=[.!?]["”)]?)(?<!\b(?:i\.e|e\.g|etc|vs|[Mm]ax|[Mm]in|approx|Mrs?|Ms|Dr|P\.S|^\d)\.)\s+"""
    r"""|(?<=_")\s+(?=\p{Lu})"""
)
# Matches a colon that could introduce material, so not one in brackets or in a time like 10:30.
_COLON = lazy_pattern(r"(?<!\([^()]{0,60}):(?=\s|$)|：")

_RULES_NOUN = any_of(
    "requirements? constraints? rules? guidelines instructions? length format style tone"
)
# Matches the words before a colon that introduces more instructions, and not material:
# "Requirements", "follow these rules", "It must".
_INTRODUCES_RULES = compile_pattern(
    rf"^\W*(?:\w+ )?(?:{_RULES_NOUN}|note|important|task|limit)\W*$"
    rf"|\b(?:with|follow|following(?= these)|meets?|using) (?:these|the following|my) (?:\w+ )?{_RULES_NOUN}$"
    r"|\b(?:(?:it|response|answer) (?:should|must)|make sure(?: to| it)?)$"
)
# Matches words that point to material: "this", "below", "here is", "Sam wrote".
_POINTS_TO_MATERIAL = compile_pattern(
    r"\b(?:this(?! (?:year|quarter|month|week|morning|\w+day))|these|following|below|attached|pasted|here(?: is| are|['’]s))\b"
    r"|\b(?:wrote|writes|says?|said|reads|sent)$"
)
# Matches the first line of a pasted message: "From: Jo", "Hi Sam,", "---".
_START_OF_A_MESSAGE = compile_pattern(
    r"^(?:(?:from|to|subject):|(?:hi|hello|dear|hey)\b.{0,30}$|\w+(?: \w+){0,2},$|-{3})"
)
# In these tasks, even a sentence that reads like a direction is text to work on.
_TRANSLATE_OR_PROOFREAD = compile_pattern(
    any_of("translate proofread grammar typos? spelling correct locali[sz]e")
)
# Matches an opening that refers to the answer: "Keep it", "The summary", "Your response must".
_REFERS_TO_THE_ANSWER = compile_pattern(
    rf"^{BEFORE_THE_VERB}(?:(?:keep|make|limit) (?:it|the {TEXT_NOUN})\b"
    r"|(?:the|your) (?:summary|translation|rewrite)\b|your (?:entire )?(?:response|answer) (?:should|must))"
)
_FIRST_WORD_OF_A_DIRECTION = any_of("""keep use avoid do_not don['’]t no include mention end start
    limit(?!_is) max maximum under at_most in it_(?:should|must)
    your_(?:entire_)?(?:response|answer|reply) word_limit""")
# Matches the start of a direction: "Please avoid", "Tone:", "50-80 words".
_DIRECTION_OPENING = compile_pattern(
    rf"^{BEFORE_THE_VERB}(?:{_FIRST_WORD_OF_A_DIRECTION}|{_RULES_NOUN}:)"
    r"|^[\d-]+ (?:words|characters|sentences|bullet)"
)


class Sentence(NamedTuple):
    """A sentence of the instruction."""

    text: str
    may_be_pasted: bool = False  # it could be the end of the material, so its checks are doubtful


def find_instruction(task: str) -> list[Sentence]:
    """Return the sentences of a task that are the user's instruction, without pasted material."""
    paragraphs = _split_paragraphs(task)
    if paragraphs and _instruction_comes_last(paragraphs):
        paragraphs = paragraphs[-1:]

    reader = _InstructionReader()
    for number, paragraph in enumerate(paragraphs, 1):
        lines = [line.strip() for line in paragraph.split("\n") if line.strip()]
        if number == len(paragraphs):
            reader.read_last_paragraph(lines)
        else:
            reader.read_paragraph(lines)
        # A paragraph that holds delimited material has already shown what it points to.
        if number == 1 and _MATERIAL_PLACEHOLDER not in paragraph:
            reader.expect_material_if_announced()
    return reader.sentences


class _InstructionReader:
    """Collects the instruction line by line, and skips the lines that are material."""

    def __init__(self) -> None:
        self.sentences: list[Sentence] = []
        # While the reader is in material, these are the words that introduced it.
        self._lead_in: str | None = None
        self._material_has_begun = False

    def read_paragraph(self, lines: list[str]) -> None:
        for index, line in enumerate(lines):
            if self._lead_in is None and self.sentences and _START_OF_A_MESSAGE.search(line):
                self._lead_in = self.sentences[-1].text
            if self._lead_in is None:
                next_lines = lines[index + 1 : index + 1 + _LINES_TO_LOOK_AHEAD]
                self._read_instruction_line(line, next_lines)
            else:
                self._skip_material_line(line)

    def read_last_paragraph(self, lines: list[str]) -> None:
        """Read the task's last paragraph, where the instruction may resume after the material."""
        if self._lead_in is not None and self._material_has_begun:
            self.sentences += _find_closing_paragraph_directions(lines, self._lead_in)
        else:
            self.read_paragraph(lines)

    def expect_material_if_announced(self) -> None:
        """Take what comes next for material if a sentence like "Reply to the email below" was read."""
        if self._lead_in is not None:
            return
        for sentence in self.sentences:
            if _announces_material(sentence.text):
                self._expect_material(sentence.text)
                return

    def _expect_material(self, lead_in: str) -> None:
        self._lead_in = lead_in
        self._material_has_begun = False

    def _read_instruction_line(self, line: str, next_lines: list[str]) -> None:
        sentences, lead_in = _parse_line(line)
        self.sentences += sentences
        if lead_in is None:
            announces_material = sentences and _announces_material(sentences[-1].text)
            if announces_material and _TRANSLATE_OR_PROOFREAD.search(line):
                self._expect_material(line)
            return
        if lead_in and _introduces_directions(lead_in, next_lines):
            return
        self._lead_in = lead_in
        self._material_has_begun = not line.endswith(":")

    def _skip_material_line(self, line: str) -> None:
        # If the material opens with a delimited block, that block is all of it.
        if line.startswith(_MATERIAL_PLACEHOLDER) and not self._material_has_begun:
            self._lead_in = None
        else:
            self._material_has_begun = True


class _ParsedLine(NamedTuple):
    sentences: list[Sentence]  # those that belong to the instruction
    lead_in: str | None = None  # of material that continues on the next line, if there is any


def _parse_line(line: str) -> _ParsedLine:
    """Split a line that starts as instruction, and may turn into material at a colon."""
    instruction = []
    sentences = _split_sentences(line)
    for index, sentence in enumerate(sentences):
        lead_in = _find_lead_in(sentence)
        if lead_in is None:
            instruction.append(Sentence(sentence))
            continue

        instruction.append(Sentence(lead_in))
        material = sentence[len(lead_in) + 1 :].strip()
        later_sentences = sentences[index + 1 :]
        if _is_one_quotation(material):  # Its quotation marks show where the material ends.
            instruction += [Sentence(text) for text in later_sentences]
            return _ParsedLine(instruction)
        instruction += _find_end_of_line_directions(later_sentences, lead_in)
        if _continues_on_next_line(material, lead_in):
            return _ParsedLine(instruction, lead_in)
        return _ParsedLine(instruction)
    return _ParsedLine(instruction)


def _find_lead_in(sentence: str) -> str | None:
    """Return the words before the colon that introduces undelimited material, if there is one."""
    colons = list(_COLON.finditer(mask_quotations(sentence)))
    if not colons:
        return None
    demands = find_demands(sentence)
    for colon in colons:
        before = sentence[: colon.start()]
        after = sentence[colon.end() :].strip()
        # The colon of "Word limit: 300" is part of a demand.
        is_in_a_demand = any(demand.start <= colon.start() < demand.end for demand in demands)
        if is_in_a_demand or _INTRODUCES_RULES.search(before):
            continue
        return None if after == _MATERIAL_PLACEHOLDER else before
    return None


def _is_one_quotation(material: str) -> bool:
    outside_quotations = mask_quotations(material).strip(f'"{MASK}.')
    return bool(material) and not outside_quotations


def _continues_on_next_line(material: str, lead_in: str) -> bool:
    """Return whether there is more material than what followed the lead-in on its own line."""
    if not material:
        return True
    return bool(
        _POINTS_TO_MATERIAL.search(lead_in)
        or _TRANSLATE_OR_PROOFREAD.search(lead_in)
        or _START_OF_A_MESSAGE.search(material)
    )


def _find_end_of_line_directions(sentences: list[str], lead_in: str) -> list[Sentence]:
    """Return the directions that end a line, given the sentences after the start of its material.

    If the lead-in points to pasted text, they may be part of it, until one refers to the answer.
    """
    start = len(sentences)
    while start > 0 and _reads_as_instruction(sentences[start - 1]):
        start -= 1

    directions = []
    may_be_pasted = bool(_POINTS_TO_MATERIAL.search(lead_in))
    for sentence in sentences[start:]:
        if _is_text_to_work_on(sentence, lead_in):
            continue
        if _REFERS_TO_THE_ANSWER.search(sentence):
            may_be_pasted = False
        directions.append(Sentence(_drop_material(sentence), may_be_pasted=may_be_pasted))
    return directions


def _find_closing_paragraph_directions(lines: list[str], lead_in: str) -> list[Sentence]:
    """Return the sentences of a last paragraph that follows material, if it opens as instruction."""
    sentences = []
    for line in lines:
        sentences += _split_sentences(line)
    if not _reads_as_instruction(sentences[0]):
        return []
    return [
        Sentence(_drop_material(sentence))
        for sentence in sentences
        if not _is_text_to_work_on(sentence, lead_in)
    ]


def _drop_material(sentence: str) -> str:
    """Cut the sentence off at a colon that introduces material."""
    return _find_lead_in(sentence) or sentence


def _is_text_to_work_on(sentence: str, lead_in: str) -> bool:
    """Return whether a sentence that reads like a direction is to be translated or proofread."""
    return bool(_TRANSLATE_OR_PROOFREAD.search(lead_in)) and "translation" not in sentence


def _reads_as_instruction(sentence: str) -> bool:
    return bool(
        REQUEST_OPENING.search(sentence)
        or _DIRECTION_OPENING.search(sentence)
        or _REFERS_TO_THE_ANSWER.search(sentence)
    )


def _introduces_directions(lead_in: str, next_lines: list[str]) -> bool:
    """Return True for "Write a job ad:" with "- under 200 words" on the next line."""
    request = REQUEST_OPENING.search(lead_in)
    needs_material = request and not request["create"]
    if needs_material or _POINTS_TO_MATERIAL.search(lead_in) or not next_lines:
        return False
    return all(_DIRECTION_OPENING.search(line) for line in next_lines)


def _announces_material(sentence: str) -> bool:
    """Return whether the sentence says, without a colon, that material follows."""
    masked_sentence = mask_quotations(sentence)
    if not _POINTS_TO_MATERIAL.search(masked_sentence):
        return False
    return bool(REQUEST_OPENING.search(masked_sentence)) or "below" in masked_sentence.lower()


def _instruction_comes_last(paragraphs: list[str]) -> bool:
    """Return whether the task opens with material and ends like "Summarise the email above"."""
    first = paragraphs[0]
    last = paragraphs[-1]
    points_back = _POINTS_TO_MATERIAL.search(last) or "above" in last
    if not points_back or not REQUEST_OPENING.search(last):
        return False
    first_line, _, _ = first.partition("\n")
    opens_with_instruction = (
        REQUEST_OPENING.search(first) or _announces_material(first) or first_line.endswith(":")
    )
    return not opens_with_instruction


def _split_paragraphs(task: str) -> list[str]:
    """Return the task's paragraphs, with a placeholder for each piece of delimited material."""
    text = _FENCED.sub(_MATERIAL_PLACEHOLDER, task.replace("\r\n", "\n"))
    if len(text) > 2 * CHARS_READ_AT_EACH_END:
        text = f"{text[:CHARS_READ_AT_EACH_END]}…\n\n…{text[-CHARS_READ_AT_EACH_END:]}"
    text = _ENCLOSED.sub(f"{_MATERIAL_PLACEHOLDER}\n", text)
    return [paragraph.strip() for paragraph in _BLANK_LINE.split(text) if paragraph.strip()]


def _split_sentences(line: str) -> list[str]:
    breaks = [match.end() for match in _SENTENCE_BREAK.finditer(mask_quotations(line))]
    sentences = [line[start:end].strip() for start, end in pairwise([0, *breaks, len(line)])]
    return [sentence[:MAX_SENTENCE_CHARS] for sentence in sentences if sentence]
