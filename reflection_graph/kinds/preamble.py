"""Talk about a draft, as opposed to the draft.

A pattern only proposes what may be talk. It is taken for talk if it also tells a reader nothing:
each of its words is one for talking about texts, or stays in the draft. So a wrong guess costs little.
"""

import regex

from reflection_graph.text import STOP_WORDS, folded, sentences, words

ONE_REMARK = 300  # characters
_DRAFT = r"(?:version|draft|revision|rewrite|attempt|text|answer|response)"
TEXT = (
    rf"(?:{_DRAFT}|reply|note|e-?mail|message|letter|summary|description|paragraph|sentence|essay"
    r"|story|poem|post|article|translation|notice|announcement|copy|tweet|caption|abstract|bio"
    r"|memo|guide|report|document|content|code|function|query|json)"
)
_REWORKED = r"(?:revised|rewritten|improved|corrected|edited|shortened|shorter|reworked|polished)"
_CHANGED = rf"(?:{_REWORKED}|updated|fixed|new|final|expanded|longer|concise|modified|adjusted)"
_EDITED = (
    rf"(?:{_CHANGED}|rewrote|added|removed|changed|replaced|made|kept|cut|trimmed|condensed|included"
    r"|reduced|addressed|incorporated|rephrased|reworded|simplified|tightened|used|avoided)"
)
_I_EDITED = rf"I(?:['’]ve| have)?(?: also| now)? {_EDITED}"
_HERE_IS = r"(?:here(?:['’]s| is)|below is)"
_THE = r"(?:the|an?|my|your|this) (?:[\w-]+,? ){0,3}"
_REVIEW = r"(?:feedback|reviewer|critic|critique|word (?:count|limit)|requirements?|constraints?)"
_COURTESY = regex.compile(
    r"(?:(?:sure|certainly|of course|okay|ok|absolutely|understood|got it|no problem"
    r"|you(?:['’]re| are) right|(?:thanks|thank you) for (?:the|your) feedback"
    r"|(?:I apologi[sz]e|sorry|(?:my )?apologies)(?: for (?:the|my) (?:mistake|error|oversight|confusion))?"
    r")[,.!] *)*",
    regex.I,
)
_ABOUT_TEXTS = """above according add adjust address again all also any appropriate ask avoid base
    been below better both brief bullet but capital change character clarity clear closing comma comment
    concise concision condense consistency constraint correct count criteria criterion cut detail direct
    edit ensure error essential even exact exactly exclamation expand extract feedback fewer filler fit fix
    flow follow formal format friendlier friendly further given grammar heading help here hope improve
    include incorporate information instead instruction intact issue just keep kept key know length less
    let like limit line list long made main maintain make mark meaning meet mention minor missing more
    necessary need no note now object only opening original other overall per phrase phrasing point polite
    preserve previous problem professional provide punctuation read readability readable reduce redundancy
    redundant remove repetition rephrase replace request require requirement retain reword same satisfy second already short
    simplified simple simplify slightly some specified spelling stay still structure style suggest
    suggestion tighten tone trim typo under unnecessary use valid want warm while within without word
    wording would i've i'd it's here's you'd"""
_TALK_WORD = regex.compile(
    rf"(?:{'|'.join([*_ABOUT_TEXTS.split(), *STOP_WORDS])}|{TEXT}|{_EDITED}|{_REVIEW})(?:e?[sdr]|ing)?"
)
_MEASURE = regex.compile(r"[\w,]+[- ](?:word|character|sentence|paragraph|bullet|line)s?\b")
_QUOTED = regex.compile(r"""(?<!\w)["“'‘][^\n"”’]{1,60}["”'’](?!\w)""")
_LIST_MARKER = regex.compile(r"(?m)^\s*\d+[.)] ")


def _starts(pattern: str, text: str) -> bool:
    return bool(regex.match(rf"(?:{pattern})\b", text, regex.I))


def _bare(text: str) -> str:
    return text.strip(" \n*_#()[]")


def tells_nothing(talk: str, kept: str = "", asked: str = "") -> bool:
    """Whether each word is about texts, is in `kept`, or is a common word of the task."""
    known = {part for word in words(folded(kept)) for part in (word, *word.split("-"))}
    known |= {word for word in words(asked) if word.isalpha() and word.islower()}
    for word in words(folded(_MEASURE.sub("", _LIST_MARKER.sub("", talk)))):
        parts = [word] if word in known else word.removesuffix("'s").split("-")
        if not all(part in known or _is_talk_word(part) for part in parts):
            return False
    return True


def _is_talk_word(word: str) -> bool:
    return any(map(_TALK_WORD.fullmatch, (word, regex.sub(r"ing\Z", "e", word))))


def introduces(line: str, kept: str, asked: str, *, revising: bool, anything: bool = False) -> bool:
    """Whether a line only announces the draft. With `anything`, "Here is the JSON:" is enough."""
    courtesy = _COURTESY.match(_bare(line))
    assert courtesy
    claims = sentences(_bare(line)[courtesy.end() :])
    # In a first draft, "Here is the updated report:" may be what the user has to tell somebody.
    changed = _CHANGED if revising else _REWORKED
    forms = [
        rf"{_HERE_IS} {_THE}(?:version|draft|revision|rewrite|attempt|{changed} (?:\w+ )?{TEXT})",
        rf"(?:{changed} {_DRAFT}|{_REWORKED} {TEXT})(?=\W*$)",
    ]
    if courtesy[0] or anything or len(claims) > 1:
        forms.append(rf"{_HERE_IS} {_THE}{TEXT}")
    if anything:
        forms.append(rf"{_HERE_IS}|{TEXT}(?=\W*:)")
    if revising:
        forms.append(rf"(?:based on \w+ feedback, )?(?:{_I_EDITED} {_THE}{TEXT}|{forms[0]})")
    if not (revising or courtesy[0] or line.rstrip("*").endswith(":")):
        return False  # a plain sentence may be the start of a letter, or of a translation
    said = bool(claims) and all(_starts("|".join(forms), claim) for claim in claims)
    # The task may be to send somebody "the revised draft".
    named = regex.search(rf"{_CHANGED} (?:\w+ )?{TEXT}\b", line, regex.I)
    meant = named and regex.search(rf"\b(?:the|our|my) {folded(named[0])}", folded(asked))
    unquoted = _QUOTED.sub(
        lambda found: "" if found[0][1:-1] in asked else found[0], " ".join(claims)
    )
    return said and not meant and tells_nothing(unquoted, kept, asked)


def reports_on(paragraph: str, body: str, earlier: str, asked: str) -> bool:
    """Whether the last paragraph of a revision only says how it was revised."""
    if regex.search(
        r"\b(?:feedback|reviewers?|changes|changelog|edits|revisions)\b", asked, regex.I
    ):
        return False
    kept = f"{body} {earlier} date time name price number fact"  # what was changed, not to what
    head, _, items = _bare(paragraph).partition("\n")
    is_list = items and all(regex.match(r"\s*(?:[-*•]|\d+[.)]) ", x) for x in items.split("\n"))
    made = rf"(?:changes|edits|revisions) (?:I )?made|what I changed|{_I_EDITED} the following"
    if is_list and _starts(rf"(?:\w+ ){{0,2}}(?:{made}|edits|revisions)", head):
        return tells_nothing(items, kept, asked)
    if is_list and _starts(r"(?:\w+ ){0,2}changes|what changed", head):  # of a policy, perhaps
        return tells_nothing(items)
    forms = [
        rf"(?:note\W+)?(?:{_I_EDITED} {_THE}{_DRAFT}|(?:this|the) {_REWORKED} {_DRAFT})",
        rf"I hope (?:this|the) (?:{_CHANGED} {_DRAFT}|revision)",
        rf"(?:note\W+)?(?:this|the) {_DRAFT} (?:now )?(?:meets|addresses|is)\b.*\b(?:{_REVIEW}|words)",
        rf"note\W+{_I_EDITED}\b.*\b{_REVIEW}",
    ]
    if count := regex.fullmatch(r"(?i)word count\W+(\d{1,6})(?: words)?\.?", _bare(paragraph)):
        return 0.5 < int(count[1]) / max(1, len(words(body))) < 2  # else it counts something else
    return _starts("|".join(forms), _bare(paragraph)) and tells_nothing(paragraph, kept, asked)


def is_no_answer(reply: str) -> bool:
    """Whether a reply is an ellipsis, or only says that there is or will be an answer."""
    courtesy = _COURTESY.match(line := _bare(reply))
    assert courtesy
    if "\n" in (said := line[courtesy.end() :]) or len(said) > ONE_REMARK:
        return False
    forms = [
        rf"{_HERE_IS} {_THE}(?:version|draft)",
        rf"{_I_EDITED} {_THE}{_DRAFT}",
        rf"no (?:\w+ )?(?:changes|edits)\b.*\b{_DRAFT}",
        rf"(?:the|this) (?:\w+ )?{_DRAFT} (?:already )?(?:meets|satisfies)",
    ]
    if courtesy[0]:
        forms.append(rf"(?:I will|I['’]ll|let me) (?:re)?(?:write|vise|draft) {_THE}{TEXT}")
    announces = _starts(_HERE_IS, said) and said.endswith(":")
    is_talk = _starts("|".join(forms), said) and tells_nothing(said, "I'll write rewrite revise")
    return announces or is_talk or bool(regex.fullmatch(r"(?:\. ?){3,}|…+", line))
