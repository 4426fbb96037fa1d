"""What only a small model is told, as a writer or as a judge."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SmallPrompts:
    sql_examples: str = (
        "Write the simplest query that answers the question. Join a table only if you need one of "
        "its columns. Filter only on what the question asks for.\n\n"
        "Examples from another database:\n"
        '"How many books has each author written?" '
        "SELECT author, COUNT(*) AS books FROM book GROUP BY author\n"
        '"What is the ratio of long to short books in French?" '
        "SELECT SUM(CASE WHEN pages > 300 THEN 1 ELSE 0 END) * 1.0 / "
        "NULLIF(SUM(CASE WHEN pages <= 300 THEN 1 ELSE 0 END), 0) AS ratio "
        "FROM book WHERE language = 'French'\n"
        '"Which country has the most books?" '
        "SELECT p.country FROM book b JOIN publisher p ON b.publisher_id = p.id "
        "GROUP BY p.country ORDER BY COUNT(*) DESC LIMIT 1"
    )
    extend: str = (
        "Do not repeat your answer. Write only its next paragraph, so as to fix these problems."
    )
    patch: str = (
        "Rewrite the sentence so that it contains the given words, spelled exactly as given. "
        "Keep its meaning, language and tone. Reply with the new sentence alone."
    )
    mend: str = (
        "Rewrite the sentence so that its problem is gone. Change as few words as you can, and keep "
        "its language and markup."
    )
    correct: str = "Rewrite the sentence so that it says only what the document says. Leave out what is not there."
    shorten: str = "Say the sentence in fewer words. Keep its facts, names, language and markup, and add nothing."
    one_sentence: str = "Reply with the new sentence alone."
    redefine: str = "Reply with only the functions that change, each in full, in one code block."
    fill: str = 'Write the function whose body is "...", in full. Reply with that function alone.'
    explain: str = (
        "The test is right. Say in two sentences how its expected value follows from its input "
        "and what the code does wrong. Then write the corrected code."
    )
    plan: str = (
        "First say in two sentences how the expected value in the test follows from its input. "
        "Then write the code."
    )
    # Yes-or-no questions, for the judge that reads token probabilities.
    not_the_task: str = "Do not answer that question. Answer only the one below."
    is_stated: str = "Is every detail of this claim stated in the document?"
    is_accurate: str = (
        "Compare the claim with the document, word by word. Is it accurate, or does it have an "
        "error? Answer Accurate or Error."
    )
    is_implied: str = "Does this claim follow from the text above?"
    is_consistent: str = "Is this statement consistent with the document?"
    is_kept: str = "Is this statement consistent with the original and the task?"
    is_courtesy: str = (
        "Is this text just a greeting, a polite phrase, a title, a label, a lead-in or a plain "
        "question, with no promise and no fact?"
    )
    asserts: str = (
        "Does this text state or imply a fact, an offer or a promise, which could turn out to be "
        "false? A mere greeting, thanks, title, label, lead-in or question does not."
    )
    is_needed: str = (
        "Does this sentence give an instruction, a warning, a date or another important fact?"
    )
    is_essential: str = (
        "Is this sentence essential for the task, so that a good answer must include it? A minor "
        "detail or background is not."
    )
    has_consequences: str = (
        "Does this sentence state something that somebody must do, a deadline, a condition, a cost, "
        "a problem or a danger?"
    )
    is_binding: str = (
        "Does this sentence give an instruction, a deadline, a limit, a price or the time of a "
        "coming event?"
    )
    is_on_style: str = (
        "Is this sentence a rule from a style guide, about wording, spelling, tone or format?"
    )
    has_style_guide: str = (
        "Does any document above tell a writer which words, spelling or tone to use?"
    )
    wants_record: str = (
        "What does the task ask for?\nA. A short summary\nB. An answer to a question or a reply\n"
        "C. A formal record of all that was said, or a translation\nD. Something else\n"
        "Answer with the letter."
    )
    mentions: str = "Does the answer mention this, in any words?"
    keeps_all: str = (
        "Does the rewritten text keep every fact, condition and instruction of the original?"
    )
    can_swap: str = 'Can "{old}" be replaced by "{new}" here without changing the meaning?'
    can_drop: str = 'Can "{old}" be left out here without changing the meaning?'
    is_case: str = (
        "Does the task ask what the document's rules, limits or prices mean for one particular "
        "person or case?"
    )
    is_same_outcome: str = "Does the reply come to the same outcome as the ruling?"
    is_asked_for: str = "Does the task ask for this change?"
    is_done: str = "Does the answer do what the task asks?"
    is_met: str = "Does the answer meet this criterion?"
    wants_change: str = (
        "Does the task ask to change the original, such as to shorten, translate or rewrite it?"
    )
    wants_edit: str = (
        "Does the task ask to change the draft, such as to shorten, translate or rewrite it, rather "
        "than to summarise or use the document?"
    )
    wants_rewrite: str = (
        "What does the task ask for?\nA. Only removing or replacing certain words\n"
        "B. Only fixing mistakes or passing checks\nC. Only making it shorter\n"
        "D. A different tone, format or language\nAnswer with the letter."
    )
    rule_on: str = (
        "Do not write the reply. What is the outcome for this person? Give the reason first, in "
        'one sentence that begins with "Because".'
    )
    work_out: str = "Work out X from the text above. Reply with the value of X alone."
    narrow: str = (
        "Do not do the task. Write three short yes/no questions that check whether an answer does "
        "it correctly, one on each line. For a good answer, each must be answered Yes. Begin each "
        'with "Does the answer".'
    )
