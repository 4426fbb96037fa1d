"""A source gives the same passages however it was wrapped, and lines that were meant stay apart."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.judge.evidence import Evidence

SENTENCES = [
    "Put each key into /etc/keys/ as a file that ends with \".pem\" and run 'reload-keys --all'.",
    "On 4 March, Dr. Okafor told the Harbour Board that 212 of 3,400 customers had paid twice.",
    "Refunds (see Annex B) reach Visa and Mastercard holders by Friday.",
    "Is the NORTH gate, which I locked at 18:30, open again?",
    "Die Lieferung der Ersatzteile an die Werkstatt in Köln verzögert sich um 3 Wochen.",
    "It costs €40.",
]
paragraphs = st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5).map(" ".join)


def passages(source):
    return Evidence([source]).passages


@given(
    st.lists(paragraphs, min_size=1, max_size=3),
    st.integers(55, 119),
    st.sampled_from([("", ""), ("  ", "  "), ("- ", "  "), ("> ", "> "), (">> ", ">> ")]),
    st.sampled_from(["\n", "\r\n", " \n"]),
)
def test_wrapping_changes_no_passage(source, width, margins, line_end):
    first, others = margins
    wrapper = textwrap.TextWrapper(width, first, others, break_on_hyphens=False)
    wrapped = "\n\n".join(map(wrapper.fill, source)).replace("\n", line_end)
    assert passages(wrapped) == passages("\n\n".join(source))


@pytest.mark.parametrize(
    "lines",
    [
        ("Opening hours", "The library is open from nine to five on every day but Sunday."),
        (
            "Anna to send the revised budget to finance by Friday",
            "Ben to book the venue for the spring meeting in Leeds",
        ),
        (
            "Doctor: So you have had this cough for about three weeks now",
            "Patient: Yes, and it is much worse at night than by day.",
        ),
        (
            "2027-01-04 10:02:11 WARN the disk of db2 is nearly full",
            "2027-01-04 10:02:15 INFO the nightly backup has begun.",
        ),
        (
            "Anna Roth,Berlin,Wants a refund for the broken kettle",
            "Ben Ode,Leeds,Asks when the new kettle will be sent.",
        ),
        (
            "| Kettle | It boils a litre of water in three minutes |",
            "Prices are per item, and they include the tax.",
        ),
    ],
)
def test_lines_that_were_meant_stay_apart(lines):
    assert passages("\n".join(lines)) == list(lines)


def test_a_long_heading_stays_apart():
    title = "How to install the certificates of your own local authority"
    step = "Copy them into the folder."
    assert passages(f"# {title}\n{step}") == [title, step]
    assert passages(f"{title}\n{'-' * len(title)}\n{step}") == [title, step]
