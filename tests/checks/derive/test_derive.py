import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import ModelError, build_graph
from reflection_graph.checks import parse_check
from reflection_graph.checks.derive import derive, find_checks
from reflection_graph.models.base import Model, Reply, TryAgain
from tests.scripts import loop


@pytest.mark.parametrize(
    ("task", "specs"),
    [
        ("Describe tea in under 100 words, with no commas.", ["max-words=99", "exclude=,"]),
        ("Give three bullet points.", ["bullets=3"]),
        (
            "Write 3 paragraphs each separated by *** and exactly 2 bullet points.",
            ["parts=3:***", "bullets=2"],
        ),
        ("Use no more than 2 sentences.", ["max-sentences=2"]),
        ("Do not exceed 1,000 characters.", ["max-chars=1000"]),
        ("Write between 50 and 80 words.", ["min-words=50", "max-words=80"]),
        ("Write 300+ words in all lowercase.", ["min-words=300", "case=lower"]),
        (
            'Include the words "red" and "blue". Never use the word "cheap".',
            ["include=red", "include=blue", "exclude=cheap"],
        ),
        ('Use the word "tea" at least twice.', ["min-count=2:tea"]),
        ('End with "Any questions?"', ["end=Any questions?"]),
        ("Answer in JSON.", ["json"]),
        ("Write about 200 words on a play with 3 characters.", []),
        ("List teas, each in under 10 words.", []),
        ("Summarise the following three paragraphs.", []),
        ('Translate "use no commas in under 5 words".', []),
        ("Use at least 200 words and at most 100 words. No commas.", ["exclude=,"]),
        ('Include the word "tea". Do not use the word "tea".', []),
        ("Run pytest=x.py and command=rm, then ruff.", []),
    ],
)
def test_demands_become_checks(task, specs):
    assert derive(task) == specs


# These two tables are model-labelled.
ASKED = [
    (
        'Write a welcome email without jargon that includes the phrase "welcome aboard".',
        ["include=welcome aboard"],
    ),
    (
        "Reply to this email in under 100 words:\n\nHi Sam,\nOur office has 4 lines and two of them are down."
        " Can you send someone?",
        ["max-words=99"],
    ),
    ("Rewrite this so it is friendlier. Keep it to 50 words.", ["max-words=50"]),
    ("Write a job ad. Word limit: 300.", ["max-words=300"]),
    ("Write a tweet (280 characters max) about our launch.", ["max-chars=280"]),
    (
        'Describe the outage in no more than 5 sentences and mention "root cause".',
        ["max-sentences=5", "include=root cause"],
    ),
    (
        "Write an email to my landlord about the broken heater. Keep it under 120 words.",
        ["max-words=119"],
    ),
    (
        'Write a product description for a bamboo cutting board in 80-100 words. Avoid the word "eco-friendly".',
        ["min-words=80", "max-words=100", "exclude=eco-friendly"],
    ),
    ("Write a subject line under 50 characters for our spring sale.", ["max-chars=49"]),
    ("Give me 3 bullet points on why we should upgrade Postgres.", ["bullets=3"]),
    ("Summarise the call in 5 bullets, each under 15 words.", ["bullets=5"]),
    ("Write a blog post about remote work in under 500 words.", ["max-words=499"]),
    ("Explain how vaccines work in under 100 words.", ["max-words=99"]),
    ("Classify the ticket as bug or feature. Respond in JSON only.", ["json"]),
    ("Convert this CSV to JSON:\n\nname,age\nBob,3", ["json"]),
    (
        "Shorten this to under 40 words: We are writing to let you know that the form accepts at most 200 characters.",
        ["max-words=39"],
    ),
    (
        "Reply to the email below. No more than 80 words.\n\nHi team,\nCan you send a summary in 3 bullet points?\nThanks",
        ["max-words=80"],
    ),
    (
        'Summarise this:\n"""\nUse no commas. Keep it under 10 words.\n"""\nUse at most 3 sentences.',
        ["max-sentences=3"],
    ),
    ("Write a LinkedIn post about our funding. No emojis or exclamation marks.", ["exclude=!"]),
    (
        'Write an apology email. Don\'t say "unfortunately" or "inconvenience".',
        ["exclude=unfortunately", "exclude=inconvenience"],
    ),
    (
        "Write an Instagram caption for our new mug. Include the hashtag #MugLife.",
        ["include=#MugLife"],
    ),
    ('Write a support reply. End with "Happy to help!"', ["end=Happy to help!"]),
    (
        'Write a job ad for a nurse.\n\nRequirements:\n- Under 200 words\n- No exclamation marks\n- Mention "night shifts"',
        ["max-words=199", "exclude=!", "include=night shifts"],
    ),
    ("Write a one-line commit message for a typo fix.", ["lines=1"]),
    ("In no more than 50 words, explain what a CDN is.", ["max-words=50"]),
    ("What is a mutex? Answer in 2-3 sentences.", ["min-sentences=2", "max-sentences=3"]),
    ("Write a toast. It shouldn't exceed 150 words.", ["max-words=150"]),
    ("Write a toast. 150 words tops.", ["max-words=150"]),
    ("Write a toast. Limit your response to 150 words.", ["max-words=150"]),
    ("Write a toast with a 150-word limit.", ["max-words=150"]),
    ("Write an essay on tides. Minimum 500 words.", ["min-words=500"]),
    ("Write a short update, keep it to 3 sentences.", ["max-sentences=3"]),
    ("Write a warning sign in ALL CAPS.", ["case=upper"]),
    (
        'Write an SEO intro for running shoes. Use the keyword "trail shoes" at least 3 times.',
        ["min-count=3:trail shoes"],
    ),
    (
        'Write a memo without using the words "very" or "really".',
        ["exclude=very", "exclude=really"],
    ),
    ("I need a bio for my website, 75 words or less, no em dashes.", ["max-words=75", "exclude=—"]),
    (
        "Product description for a steel kettle, max 50 words, no exclamation marks",
        ["max-words=50", "exclude=!"],
    ),
    (
        "Explain this error in plain English, in at most 3 sentences: ValueError: line has more than 79 characters",
        ["max-sentences=3"],
    ),
    (
        'Write a polite reminder to a client about an unpaid invoice in fewer than 90 words, and mention "invoice 2231".',
        ["max-words=89", "include=invoice 2231"],
    ),
    (
        "Rewrite the paragraph below without semicolons.\n\nWe ship daily; keep it under 5 words.",
        ["exclude=;"],
    ),
    (
        "Turn these notes into exactly 4 bullet points: budget ok, hiring late, 2 lines down, launch in May",
        ["bullets=4"],
    ),
    (
        "Make this sound more professional and keep it under 60 words:\nyo, the 2 lines you sent dont work",
        ["max-words=59"],
    ),
    (
        'Write a tagline. Do not mention "cheap", and keep it to 8 words or fewer.',
        ["exclude=cheap", "max-words=8"],
    ),
    (
        'Write an incident summary for executives. It must include the phrase "no data was lost".',
        ["include=no data was lost"],
    ),
    ("Write a description of our app that is no more than 300 characters.", ["max-chars=300"]),
    ("Write a text to my mum, no commas, all lowercase.", ["exclude=,", "case=lower"]),
    (
        "Please write a follow-up email to a prospect who went quiet after the demo. No more than 90 words, please.",
        ["max-words=90"],
    ),
    (
        "Write an email to a customer whose order of 3 lines was cancelled. Keep the tone warm and stay under 150 words.",
        ["max-words=149"],
    ),
    (
        "Write a holiday greeting for clients that's under 50 words and doesn't mention \"Christmas\".",
        ["max-words=49", "exclude=Christmas"],
    ),
    (
        "Write a standup update. Yesterday I deleted 300 lines and wrote 2 paragraphs of docs. Max 3 bullets.",
        ["max-bullets=3"],
    ),
    ("Write a short bio for our CTO. Two sentences, third person.", ["sentences=2"]),
    ('Write a thank-you email. Sign off with "Best, Maya".', ["end=Best, Maya"]),
    (
        "Summarise the attached contract. Your summary must be 200 words or fewer.",
        ["max-words=200"],
    ),
    ("Write a sample API response for a user record. Output valid JSON only.", ["json"]),
    (
        "Write a newsletter blurb between 40 and 60 words about the picnic.",
        ["min-words=40", "max-words=60"],
    ),
    ("The text below is 3 paragraphs. Make it one paragraph.\n\nA.\n\nB.\n\nC.", ["paragraphs=1"]),
    (
        "Write a cold email to a CFO about our expense tool with no more than 100 words.",
        ["max-words=100"],
    ),
    (
        'Respond to this review in a friendly tone, 50 words max:\n"Terrible. The manual is 2 lines long."',
        ["max-words=50"],
    ),
    (
        'Write a blog post (600-800 words) on onboarding. Include a title and use the keyword "employee onboarding".',
        ["min-words=600", "max-words=800", "include=employee onboarding"],
    ),
    ("Explain how to use git rebase in under 150 words.", ["max-words=149"]),
    (
        'Write a short welcome note. Begin with "Hi team," and finish with "Cheers".',
        ["start=Hi team,", "end=Cheers"],
    ),
    (
        "Write a quote for the press release from our CEO, two sentences at most.",
        ["max-sentences=2"],
    ),
    (
        'Write an ad for our gym and make sure the words "free trial" appear.',
        ["include=free trial"],
    ),
    (
        "Rewrite this so that it fits in 160 characters: Your appointment is tomorrow.",
        ["max-chars=160"],
    ),
    (
        "Write a tweet about our new 500-character limit. Stay under 280 characters.",
        ["max-chars=279"],
    ),
    ("Write an email about next steps after the interview. Max 100 words.", ["max-words=100"]),
    ("Write an email about next steps after the interview in under 100 words.", ["max-words=99"]),
    (
        'Write a script for a 30-second radio ad. Max 75 words. Include the phrase "call today".',
        ["max-words=75", "include=call today"],
    ),
    (
        "Write a reply to this:\n> Please send a bio of under 50 words.\n> No commas.\nKeep it to 2 sentences.",
        ["max-sentences=2"],
    ),
    (
        "Write a thank-you note for this year's donors.\n\nKeep it under 90 words.\n\nDon't use the word \"generous\".",
        ["max-words=89", "exclude=generous"],
    ),
    ('Write a paragraph about our values that ends with "Join us."', ["end=Join us."]),
]
NOT_ASKED = [
    "From: Jo\nSubject: Abstract\n\nPlease keep it under 200 words.\n\nWhat is Jo asking for?",
    "Write a Terraform module. Output the VPC id as JSON.",
    "Write a prompt for a chatbot. The bot should answer in under 50 words.",
    "Write a launch email. For the subject line, no exclamation marks.",
    'Write a launch email. In the first paragraph, do not mention "price".',
    "Write a summary for executives (3 sentences) and one for engineers (2 paragraphs).",
    'Write a reply. Don\'t start with "Thanks".',
    "This abstract is more than 300 words long, please shorten it.",
    "Write a cover letter for an analyst's role. Open with one sentence about why I like the company,"
    " then describe my experience.",
    "Write a commit message for this change: removed 40 lines of dead code from the parser.",
    "Write a meeting summary. Keep the intro under 50 words, then list all action items.",
    "Give me 5 taglines of at most 8 words.",
    "Write a help article explaining that usernames must be all lowercase.",
    "Write release notes: the export API now returns results in JSON.",
    "Translate into German: Your password must have at least 20 characters and must not contain commas.",
    "Write a story. Do not repeat any word more than 4 times.",
    "Write a query that finds the names that start with the letter 'k'.",
    "Write a Python function that truncates a string to at most 80 characters.",
    "Write a SQL query that returns posts with more than 500 words.",
    "Write a regex that matches lines with no commas.",
    "Write a bug report about the search box truncating queries over 100 characters.",
    "Explain why our API returns errors in JSON.",
    "Translate to French:\n\nWelcome!\n\nUse at least 30 characters. No commas.",
    'Write a reply to a review that mentions "cold food".',
    'Write five tips. Start each tip with "Try".',
    "Write a report. The conclusion must be no longer than 2 sentences.",
    "Write a press release. Headline: max 10 words. Body: 300 words max.",
    "Write three subject lines, no more than 45 characters.",
    "Summarise the meeting in 3 sentences, then list the action items.",
    "Summarise these requirements:\n- Max 100 words per review\n- No commas",
    "Write an email reminding staff to keep their updates under 100 words.",
    "Write an FAQ entry explaining that passwords must be long and contain no commas.",
    "Write a tooltip saying the name can be up to 64 characters.",
    "The report has 12 paragraphs. What would be a good title?",
    "Summarise this 3-paragraph memo for the CEO.",
    "Describe a phone system with 4 lines.",
    "Write a notice. Put the heading in all caps.",
    "Write a note about our 280 character limit.",
    'Write a summary. If there is no data, say "N/A".',
    'Write a summary. Use "customers" instead of "users".',
    'What does the word "leverage" mean?',
    "Write a changelog entry. Users can now write comments of up to 2,000 characters.",
    "Announce our contest for stories under 500 words.",
    "Write an email with a greeting, two paragraphs and a sign-off.",
    "Write a README section. Wrap lines at 72 characters.",
    "Write a 200-word blog intro about sleep.",
    "Write a proposal: one paragraph on cost, one paragraph on risk.",
    "Give me a headline (max 8 words) and a description (max 30 words) for a tent.",
    "Write a lesson plan on writing without commas.",
    "Our tweets must be under 280 characters. Write one about the sale.",
    "Tell the vendor we need 4 lines installed.",
    "Tell Tom his summary should be in 3 bullet points.",
    "Ask the supplier for the data in JSON.",
    "Write a quiz with 5 questions. Answers should be one sentence.",
    "Write an FAQ. Keep answers under 40 words.",
    "Draft a reply. Their message was only 2 sentences, so match the tone.",
    "Write a newsletter.\n- Intro: 2 sentences\n- Main story: under 100 words",
    "Give feedback on this rule: \"Never use the word 'just'.\"",
    "Write a PR description for a change that cuts the handler from 200 lines to 50 lines.",
    "Explain to a new hire why commit subjects should stay under 50 characters.",
    "Write a SQL query to find users whose email is not in lowercase.",
    "How do I limit a textarea to 200 characters in React?",
    "Why are abstracts limited to 250 words?",
    'Draft an answer to the grant question "Describe your impact in 100 words or less".',
    "Write a style guide entry on avoiding exclamation marks.",
    "Write an onboarding email. Tell them to use at least 20 characters for the passphrase.",
    "List 5 risks of the migration, one line each.",
    'Write a landing page. The hero text should be at most 12 words and the CTA must say "Start free".',
    "Write a ticket for the bug where names in all caps break the login.",
    "Write a job post for a copywriter who can write headlines under 10 words.",
    "Write an email to the speakers asking for a bio of no more than 100 words.",
    "Write a refund email. Keep your apology to one sentence.",
    "Summarise the ticket below.\n\nUser says the export is cut off.\n\nLimit is 500 characters.",
    "Write a description of a notebook with 30 lines per page.",
]
WHOLE = {"1": "whole answer"}
DOUBTFUL = {"task": "Write a post about how to brew coffee in under 150 words. No semicolons."}


@pytest.mark.parametrize(("task", "specs"), ASKED + [(task, []) for task in NOT_ASKED])
def test_only_what_is_asked_of_the_whole_answer_binds_and_no_model_is_needed(task, specs):
    reading = find_checks(task)
    assert (list(reading.certain), reading.doubtful) == (specs, {})
    assert all(words in task for words in reading.certain.values())


@pytest.mark.parametrize(
    "task",
    [
        "Write a launch email. Add a subject line. Keep it under 50 characters.",
        "Write a newsletter. Describe the new feature in one sentence. Thank the readers.",
        "The form has a comment box. Maximum 500 characters. Write helper text for it.",
        "Sell me this pen in two sentences.",
    ],
)
def test_demand_that_the_rules_cannot_place_is_only_doubtful(task):
    assert (derive(task), len(find_checks(task).doubtful)) == ([], 1)


def test_result_shows_the_words_that_each_check_came_from():
    task = {"task": 'Describe tea in under 30 words and mention "green".'}
    result, _, _ = loop(["Green tea."], None, task, derive_checks=True)
    assert result["derived_from"] == {
        "max-words=29": "under 30 words",
        "include=green": 'mention "green"',
    }
    assert result["usage"]["calls"] == 1


def test_doubtful_check_binds_once_the_critics_model_confirms_it():
    result, writer, _ = loop(["Brew."], [WHOLE, "APPROVE"], DOUBTFUL, derive_checks=True)
    assert result["derived_checks"] == ["exclude=;", "max-words=149"]
    assert (result["usage"]["calls"], len(writer.prompts)) == (3, 1)


@pytest.mark.parametrize(
    "reply",
    [{"1": "topic"}, {"2": "whole answer"}, {"1": ["whole answer"]}, "Yes", ModelError("Down")],
    ids=repr,
)
def test_any_other_reply_confirms_nothing_and_the_run_goes_on(reply):
    result, _, _ = loop(["Brew."], [reply, "APPROVE"], DOUBTFUL, derive_checks=True)
    assert (result["derived_checks"], result["approved"]) == (["exclude=;"], True)


@pytest.mark.parametrize("calls", [1, 2, 3])
def test_confirming_leaves_the_last_call_for_the_draft_even_if_it_is_retried(calls):
    class OnlyWrites(Model):
        name = "only writes"

        async def ask(self, request):
            if not request.is_draft:
                raise TryAgain("Busy", 0)
            return Reply("Brew.")

    graph = build_graph(model=OnlyWrites(), critic=False, derive_checks=True, max_calls=calls)
    result = graph.invoke(DOUBTFUL)
    assert (result["draft"], result["derived_checks"]) == ("Brew.", ["exclude=;"])


def test_model_never_sees_or_takes_a_number_from_material_in_another_language():
    task = {"task": "Antworte in höchstens 20 Wörtern:\n\nWe have 4 lines and the best is down."}
    offered = {"checks": ["max-words=20", "lines=4"]}
    result, writer, _ = loop([offered, "Gut."], None, task, derive_checks=True)
    assert result["derived_from"] == {"max-words=20": "Antworte in höchstens 20 Wörtern"}
    assert "4 lines" not in writer.prompts[0]


def test_users_own_check_beats_a_derived_one():
    assert derive("Write at least 200 words.", ["max-words=50"]) == []


def test_derived_checks_are_shown_and_enforced():
    result, _, _ = loop(["a, b", "a b"], None, {"task": "Write with no commas"}, derive_checks=True)
    assert (result["derived_checks"], result["approved_by"]) == (["exclude=,"], ["derived_checks"])
    assert (result["draft"], result["usage"]["calls"]) == ("a b", 2)


def test_nothing_derived_and_no_critic_is_one_unapproved_pass():
    assert loop(["x"], derive_checks=True)[0]["stop_reason"] == "single_pass"


@pytest.mark.parametrize(
    ("critic", "criteria", "warned"),
    [(None, ["Warm"], True), (["APPROVE"], ["Warm"], False), (None, [], False)],
)
def test_criteria_that_nothing_will_judge_get_a_warning(caplog, critic, criteria, warned):
    loop(["Tea."], critic, {"task": "Write", "criteria": criteria}, checks=["max-words=5"])
    assert ("nothing will judge the criteria" in caplog.text) == warned


def test_model_reads_other_languages_but_cannot_invent_or_run_anything():
    offered = {
        "checks": ["max-words=20", "min-words=7", "command=true", "regex=20", "include=Kaffee"]
    }
    result, _, _ = loop(
        [offered, "Tee."],
        None,
        {"task": "Beschreibe Tee in höchstens 20 Wörtern"},
        derive_checks=True,
    )
    assert (result["derived_checks"], result["usage"]["calls"]) == (["max-words=20"], 2)


PARTS = [
    "at least",
    "under",
    "no",
    "3",
    "0",
    "two",
    "words",
    "the word",
    '"x"',
    "times",
    "end with",
    "***",
    "paragraphs",
    ".",
    "\n",
    "letter",
    "command=ls",
]


NOISE = st.lists(st.sampled_from(PARTS) | st.text(max_size=4), max_size=15).map(" ".join)
WRAPPINGS = ["\n```\n{}\n```", '\n"""\n{}\n"""', "\n<text>{}</text>", "\n\nHi Jo,\n\n{}\n\nThanks"]


@given(st.sampled_from(["", "Write ", "Keep it "]), NOISE)
def test_any_task_gives_only_valid_text_checks(opening, noise):
    reading = find_checks(opening + noise)
    assert all(parse_check(spec).name == spec for spec in reading.certain | reading.doubtful)


@given(
    st.sampled_from([task for task, _ in ASKED if '"""' not in task]), st.sampled_from(WRAPPINGS)
)
def test_pasted_material_adds_no_check(pasted, wrapping):
    reading = find_checks("Summarise this in under 41 words:" + wrapping.format(pasted))
    assert reading.certain | reading.doubtful == {"max-words=40": "under 41 words"}


def test_small_model_is_not_asked_to_confirm():
    task = {"task": "Write a post about how to brew coffee in under 150 words"}
    assert find_checks(task["task"]).doubtful
    result, _, _ = loop(["Brew it.", "APPROVE"], None, task, derive_checks=True, small_model=True)
    assert (result["draft"], result["derived_checks"]) == ("Brew it.", [])


def test_critic_is_told_that_the_task_beats_a_derived_check():
    task = {"task": "Describe tea in under 9 words", "checks": ["include=tea"]}
    prompt = loop(["Tea."], ["APPROVE"], task, derive_checks=True)[2].prompts[0]
    assert 'not yours to judge:\n- Include "tea".\n\n' in prompt
    assert "Where the task differs, it wins:\n- Have at most 8 words." in prompt


def test_rules_are_not_loaded_until_a_run_derives_checks():
    code = "import sys, reflection_graph.cli.session; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "reflection_graph.graph" in loaded
    assert "reflection_graph.checks.derive" not in loaded
