"""The details of a need that a draft must give, beside its gist."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.small.details import find_conditions, lacking_literals, lacking_values

NEEDS = [
    ("**Report it to desk@example.org**.", "Report it to us.", ["desk@example.org"]),
    ("Report it to desk@example.org.", "Report it to Desk@example.org!", []),
    ("Report it at https://example.org/help/.", "Report it online.", ["example.org/help"]),
    ("Report it at <https://www.example.org/help>.", "Report it at example.org/help.", []),
    ("Report it to a@example.org or b@example.org.", "Report it to b@example.org.", []),
    ("Report it to [the desk](https://example.org).", "Report it to the desk.", []),
    ("Log in and run `leaf index --full`.", "Log in and rebuild it.", ["leaf index --full"]),
    ("Put it in /etc/keys/ and run 'load-keys'.", "Put it in /etc/keys.", ["load-keys"]),
    ('Save it as ".pem" in ~/keys.', "Save the key.", [".pem", "~/keys"]),
    (r"Copy setup.cfg to C:\Tools with --force.", "Copy setup.cfg.", [r"C:\Tools", "--force"]),
    ("Enter the code SOIL-7QX.", "Enter the code.", ["SOIL-7QX"]),
    ("Ring 01632 960418.", "Ring the engineer.", ["01632 960418"]),
    ("Ring 01632 960418.", "Ring (01632) 960-418.", []),
    ("Renew it by 30 September.", "Renew it soon.", ["30 September"]),
    ("Renew it by 30 September 2027.", "Renew it by the 30th.", []),
    ("Renew it by 2027-09-30.", "Renew it in 2027.", ["2027-09-30"]),
    ("If it is slow or stuck, edit /etc/leaf and run `sync`.", "Edit /etc/leaf.", ["sync"]),
    ("Run `up` or `start`, then edit /etc/leaf.", "Run start.", ["/etc/leaf"]),
    ("Pay £120.00 by 9 May.", "Pay a deposit by May 9.", ["120.00"]),
    ("Pay £120.00 by 9 May.", "Pay £120 by May 9.", []),
    ("The rate rises to 7.5%.", "The rate rises.", ["7.5"]),
    ("It leaves at 16:00.", "It leaves at 4 pm.", []),
    ("The 53-seater leaves at 7:45 a.m.", "It leaves early.", ["7:45"]),
    ("The bill is 312 pounds, against a usual 95.", "You owe 312 pounds.", []),
    ("2. Put out the signs that we have had since 2018 [4].", "Put out the signs.", []),
    ('It is a well-known "fault", e.g. at 30 km/h and/or in Q3 in the U.S.', "At 30.", []),
]


def lacking_details(need, draft):
    return lacking_literals(need, draft) + lacking_values(need, draft)


@pytest.mark.parametrize(("need", "draft", "lacking"), NEEDS)
def test_what_a_draft_lacks(need, draft, lacking):
    assert lacking_details(need, draft) == lacking


@given(st.lists(st.sampled_from([need for need, _, _ in NEEDS]) | st.text(), max_size=3))
def test_a_draft_that_quotes_the_need_lacks_nothing(parts):
    need = " ".join(parts)
    assert lacking_details(need, f"It says: {need}") == []


def test_a_condition_ends_with_its_clause():
    need = "Unless it costs over 1,000.50, we pay, except on Sundays. Lunch is provided daily."
    assert find_conditions(need) == ["Unless it costs over 1,000.50", "except on Sundays"]
