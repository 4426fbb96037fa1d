"""Whether a reworded sentence may take the place of the old one."""

import regex

from reflection_graph import text
from reflection_graph.judging.evidence import stems
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.kinds.splicing import stands_alone

LEAST_TERMS = 5  # a sentence with as many cannot honestly lose most of them
# Emphasis, inline code, or a link; each with its text in the group `words`.
_MARKED_WORDS = regex.compile(
    r"(?<![\w*])(\*\*|__|\*|_|`)(?P<words>\w.*?)(?<=\S)\1(?![\w*])|\[(?P<words>[^\[\]]++)\]"
    r"(?:\([^()]++\)|\[[^\[\]]*+\])"
)
# What a rewording must keep to the letter: inline code, link targets, URLs, tags and {placeholders}.
_LITERAL = regex.compile(
    r"`[^`]++`|\]\([^()\s]++\)|\]\[(?!\d)[^\[\]]*+\]|https?://[^\s<>()]*[\w/]|</?\w[^<>]*+>|\{+[^{}]*+\}+"
)
# Words by which a model talks about the sentence, in place of rewording it.
_REMARK = regex.compile(r"\b(?:sentence|the (?:document|source|claim)|rewritten|revised|problem:)")
_NEGATION = regex.compile(
    r"(?i)\b(?:no|not|never|none|nor|neither|cannot|without|unless|except)\b|n['’]t\b"
)
# A full stop or the like, with any closing marks and citations after it.
_SENTENCE_END = regex.compile(r"""(?r)[.!?…。！？][\s"'”’)*_]*(?:\[\d+\]\s*)*\Z""")


def _negates(sentence: str) -> bool:
    return bool(_NEGATION.search(sentence))


def fits(old: str, new: str) -> bool:
    """Whether the new sentence is whole, keeps the old one's form and markup, and is no remark on it."""
    broke_off = bool(_SENTENCE_END.search(old)) and not _SENTENCE_END.search(new)
    is_whole = 0 < len(text.sentences(new)) <= len(text.sentences(old)) + 1 and not broke_off
    keeps_form = (
        set(_LITERAL.findall(old)) == set(_LITERAL.findall(new))
        and stands_alone(old) == stands_alone(new)
        and old.endswith(":") == new.endswith(":")
        and old.count("|") == new.count("|")
    )
    keeps_topic = len(stems(old)) < LEAST_TERMS or bool(stems(old) & stems(new))
    is_remark = bool(set(_REMARK.findall(new.lower())) - set(_REMARK.findall(old.lower())))
    return is_whole and keeps_form and keeps_topic and not is_remark


def is_tighter(old: str, new: str) -> bool:
    """Whether the new sentence is shorter, and brings in no fact and few words of its own."""
    facts = SourceFacts(old)
    is_shorter = len(new) < len(old) and len(text.words(new)) < len(text.words(old))
    keeps_facts = not facts.lacks(new) and _negates(old) == _negates(new)
    is_mostly_old_words = 2 * len(facts.new_words(new)) <= len(text.terms(new))
    return is_shorter and fits(old, new) and keeps_facts and is_mostly_old_words


def alters_meaning(old: str, new: str, unwanted: str, *, is_users_text: bool) -> bool:
    """Whether a sentence that only had to be rid of the `unwanted` words has changed by more."""
    changed_number = set(regex.findall(r"\d+", old)) != set(regex.findall(r"\d+", new))
    if changed_number and not regex.search(r"\d", unwanted):
        return True
    if _negates(old) != _negates(new) and not _negates(unwanted):
        return True
    to_keep = stems(old) - stems(unwanted)
    lost = len(to_keep - stems(new))
    gained = len(stems(new) - stems(old))
    lost_most = len(to_keep) >= LEAST_TERMS and 2 * lost > len(to_keep)
    lost_users_words = is_users_text and lost > max(1, gained)
    return lost_most or lost_users_words


def restore_markup(old: str, new: str) -> str:
    """Put back the emphasis, backticks and links of the old sentence, which models tend to drop."""
    for marked in _MARKED_WORDS.finditer(old):
        bare_words = regex.search(rf"(?<![\w*`/]){regex.escape(marked['words'])}(?![\w*`/])", new)
        mark = marked[1]
        if bare_words and marked[0] not in new:
            new = new[: bare_words.start()] + marked[0] + new[bare_words.end() :]
        elif mark and mark != "`" and new.count(mark) < old.count(mark):
            substitute = _between_same_neighbours(marked, new)
            if substitute:
                emphasised = mark + substitute[0] + mark
                new = new[: substitute.start()] + emphasised + new[substitute.end() :]
    return new


def _between_same_neighbours(marked: regex.Match[str], new: str) -> regex.Match[str] | None:
    """The words in `new` that stand between the characters which stood around the marked ones."""
    before = regex.escape(marked.string[: marked.start()][-6:]) or "^"
    after = regex.escape(marked.string[marked.end() :][:4]) or "$"
    return regex.search(rf"(?<={before})\w[\w ]{{0,30}}?(?={after})", new)
