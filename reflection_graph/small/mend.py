"""Have only the sentences at fault written again. Every other character stays.

This comes first wherever it can, since a small model's rewrite would lose much of the user's text.
"""

import regex

from reflection_graph import policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.documents import text
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.editing import one_line, splice
from reflection_graph.documents.markup.sentences import is_salutation
from reflection_graph.findings import Finding, problem_name, span_of
from reflection_graph.judge.evidence import stems
from reflection_graph.judge.unsourced import SourceFacts
from reflection_graph.models.base import Ask
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.small import vetting
from reflection_graph.small.faults import describe_in_place, is_untrue, placed_faults
from reflection_graph.small.faulty_parts import find_faulty_parts
from reflection_graph.small.grammar import with_gaps
from reflection_graph.small.narrowing import narrow
from reflection_graph.small.rewording import Job, reword
from reflection_graph.state import FaultyPart, Plan, Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.cutting import Sentences
from reflection_graph.writers.requests import steering
from reflection_graph.writers.shorten import can_change_by_sentence


class Mend(Strategy):
    action = "mend"
    counts_as_one_call = True

    def plan(self, situation: Situation) -> Plan | None:
        parts = find_faulty_parts(situation) if can_change_by_sentence(situation) else []
        if not parts:
            return None
        failures = policy.failed_attempts(policy.since_last_review(situation.rounds), "mend")
        if len(failures) >= _attempts_allowed(situation, parts):
            return None

        draft = situation.best["draft"]
        faults = [fault for part in parts for fault in part["faults"]]
        faulty_words = sum(len(text.words(draft[slice(*part["span"])])) for part in parts)
        sound_words = len(text.words(draft)) - faulty_words
        is_mostly_sound = not policy.is_short(draft) and 2 * sound_words >= len(text.words(draft))
        # What the user wrote, or a judge has upheld, is worth keeping however little it is.
        is_upheld = any(map(is_untrue, faults)) and not policy.is_short(draft)
        must_keep = bool(situation.original) or is_upheld
        if not (sound_words > 0 or situation.fixes_one_file) or not (is_mostly_sound or must_keep):
            return None

        # A limit on length can wait: `Shorten` meets it afterwards.
        length_limits = {check.name for check in situation.checks if check.steering.wants_fewer}
        unplaced = (
            situation.problems.keys() - {problem_name(fault) for fault in faults} - length_limits
        )
        if unplaced and not must_keep:  # a repair may cure all at once
            return None
        return Plan(action="mend", parts=parts)

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        draft = situation.best["draft"]
        changes = {span_of(part): "" for part in plan["parts"] if part["drop"]}
        to_reword = [part for part in plan["parts"] if not part["drop"]]
        if to_reword:
            jobs = await in_thread_if_long(situation.input_size, _jobs, situation, to_reword)
            offered = await reword(situation, ask, jobs)
            if isinstance(offered, Draft):
                return offered
            changes |= await in_thread_if_long(len(draft), _accept, offered, to_reword, situation)
        return Draft(await in_thread_if_long(len(draft), _apply, changes, situation))

    def objection(self, new: Round, before: Situation) -> str | None:
        ranks_higher = Verdict.of(new).rank > before.verdict.rank
        has_fewer_faults = len(placed_faults(new)) < len(placed_faults(before.best))
        if ranks_higher or has_fewer_faults or new["repeat"]:
            return None
        return "The new sentences did not help."


def _attempts_allowed(situation: Situation, parts: list[FaultyPart]) -> int:
    """How often mending may fail. A second attempt pays if a rewrite is costly, or it is free."""
    is_costly = bool(situation.original) or policy.is_long(situation.best["draft"])
    return 2 if is_costly or any(part["drop"] for part in parts) else 1


def _jobs(situation: Situation, parts: list[FaultyPart]) -> dict[Span, Job]:
    """What the model is asked to do with each part. A refused claim is corrected from its evidence."""
    prompts = situation.settings.prompts
    barred_everywhere = steering(situation).unsaid
    is_first = all(round_["action"] != "mend" for round_ in situation.rounds)
    facts = None
    jobs = {}
    for part in parts:
        unsaid = tuple(dict.fromkeys([*_words_to_bar(part, situation), *barred_everywhere]))
        # `grounded` and the critic may both refuse it, on the same evidence.
        claims = list(filter(is_untrue, part["faults"]))
        if claims and situation.sources:
            facts = facts or SourceFacts(joined(*situation.sources))
            note = _correction_note(claims[0], part, facts)
            jobs[span_of(part)] = Job(prompts.correct, note, unsaid, needs_sources=True)
        else:
            feedback = " ".join(dict.fromkeys(describe_in_place(fault) for fault in part["faults"]))
            sentence = one_line(situation.best["draft"][slice(*part["span"])])
            # Some sentences have to be recast, so a later attempt is free.
            phrases = _unwanted_phrases(part, situation) if is_first else []
            grammar = with_gaps(sentence, phrases, unsaid)
            jobs[span_of(part)] = Job(prompts.mend, f"Problem: {feedback}", unsaid, grammar=grammar)
    return jobs


def _correction_note(claim: Finding, part: FaultyPart, facts: SourceFacts) -> str:
    """The evidence, with no verdict. Told that a sentence is wrong, a small model only says so too."""
    lines = []
    if new_words := facts.new_words(claim["text"]):
        lines.append(f"Words that the document lacks: {', '.join(new_words)}")
    lines.append(f'The document says: "{claim["evidence"]}"')
    lines += [describe_in_place(fault) for fault in part["faults"] if not is_untrue(fault)]
    return "\n".join(lines)


def _words_to_bar(part: FaultyPart, situation: Situation) -> list[str]:
    """The longest word of each unwanted phrase, unless the sentence needs that word elsewhere."""
    draft = situation.best["draft"]
    text_checks = {
        check.name
        for check in situation.checks
        # A phrase's replacement may hold the phrase, so a check that has one bars nothing.
        if check.needs_only_draft and not check.flags_sentences and not check.fix
    }
    spans = sorted(
        {span_of(fault) for fault in part["faults"] if problem_name(fault) in text_checks}
    )
    longest = [
        max(text.words(draft[start:end]), key=len, default="").lower() for start, end in spans
    ]
    sentence = text.folded(draft[slice(*part["span"])])
    return [
        word
        for word in dict.fromkeys(longest)
        if word.isalpha() and len(regex.findall(rf"\b{word}", sentence)) <= longest.count(word)
    ]


def _apply(changes: Sentences, situation: Situation) -> str:
    """The best draft with the changes; or as it is, if they would leave nothing but a greeting."""
    draft = situation.best["draft"]
    mended = splice(situation.parse(draft), changes)
    if all(changes.values()):
        return mended
    blocks = situation.parse(mended).blocks
    says_something = any(x.kind != "heading" and not is_salutation(x) for x in blocks)
    return mended if says_something else draft  # a text that says nothing would pass the judge


def _accept(offered: Sentences, parts: list[FaultyPart], situation: Situation) -> Sentences:
    """The offered sentences that are fit to use. A refused claim with no such one is dropped."""
    document = situation.parse(situation.best["draft"])
    part_at = {span_of(part): part for part in parts}
    # A corrected claim may come to say what another sentence says already.
    already_said = []
    if any(part["may_drop"] for part in parts):
        already_said = [stems(x.source) for x in document.sentences if x.span not in part_at]
    accepted: Sentences = {}
    for span, new in offered.items():
        part = part_at[span]
        old = one_line(document.source[slice(*span)])
        new = narrow(old, new, _unwanted_phrases(part, situation))
        is_fit = _is_fit(old, new, part, situation)
        if part["may_drop"]:
            is_new = new != old and not any(stems(new) <= other for other in already_said)
            accepted[span] = new if is_fit and is_new else ""
            already_said.append(stems(accepted[span]))
        elif is_fit:
            accepted[span] = new
    return accepted


def _unwanted_phrases(part: FaultyPart, situation: Situation) -> list[str]:
    """The words at fault, if the part has no other fault than words that it must not use."""
    checks = {check.name: check for check in situation.checks}
    phrases = []
    for fault in part["faults"]:
        check = checks.get(problem_name(fault))
        if not check or not check.needs_only_draft or check.flags_sentences:
            return []
        phrases.append(one_line(situation.best["draft"][slice(*span_of(fault))]))
    return phrases


def _is_fit(old: str, new: str, part: FaultyPart, situation: Situation) -> bool:
    """Whether the new sentence keeps the old one's form and, if only its wording was at fault, its meaning."""
    checks = {check.name: check for check in situation.checks}
    unwanted = []
    only_wording = True
    may_split = False
    for fault in part["faults"]:
        check = checks.get(problem_name(fault))
        if not check or check.needs_judge or not (check.needs_only_draft or check.trusted):
            only_wording = False
        elif check.flags_sentences:
            may_split = True
        else:
            unwanted.append(situation.best["draft"][slice(*span_of(fault))])
    if not vetting.fits(old, new, situation.format, may_split=may_split):
        return False
    if any(vetting.hollows_out(phrase, old, new) for phrase in unwanted):
        return False
    is_users_text = bool(situation.original)
    return not only_wording or not vetting.alters_meaning(
        old, new, " ".join(unwanted), is_users_text=is_users_text
    )
