"""What a hosted model is sent of a text that holds secrets, and what comes of its reply."""

import json
import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reflection_graph
from benchmarks.stub import prompt_of
from reflection_graph import build_graph
from reflection_graph.models.base import Reply, Request
from reflection_graph.models.local.embedded import EmbeddedModel
from reflection_graph.models.local.process import Server
from reflection_graph.models.masking import Masked
from reflection_graph.testing import ScriptedModel
from tests.models.providers import claude
from tests.scripts import TASK, edit

# They are made here, so that no scanner takes this file for a leak.
NOISE = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=64))
KEY = f"sk-proj-{NOISE[:40]}"
LINES = [
    ('API_KEY = "%s"', KEY),
    ('client = Client("%s")', KEY),
    ("E   assert '%s' == ''", NOISE[:32]),
    ('aws("%s")', "AKIA" + "IOSFODNN7EXAMPLE"),
    ('TOKEN: str = "%s"', "9f8e7d6c5b4a39281706f5e4d3c2b1a0"),
    ('DB_PASSWORD = "%s"', "swordfish"),
    ('{"clientSecret": "%s"}', "blue horse"),
    ("export DB_PASSWORD=%s", "swordfish"),
    ("  password: %s", "Tr0ub4dor&3"),
    ('os.getenv("SECRET_KEY", "%s")', "dev-only"),
    ("connect(user='ada', password='%s')", "hunter2"),
    ('DB_PASSWORD_PROD = "%s"', "swordfish"),
    ("SECRET_KEY_BASE=%s", "swordfish"),
    ('SECRET_KEY = (\n    "%s"\n)', "dev-only"),
    ('SMTP_PW = "%s"', "swordfish"),
    ("pass:   %s", "correcthorse"),
    ('AUTH = ("admin", "%s")', "swordfish"),
    ('smtp.login(sender, "%s")', "swordfish"),
    ("Authorization: Basic %s", "YWRhOmh1bnRlcjI="),
    ("postgres://ada:%s@db/shop", "p@ss-word"),
    ("Authorization: Bearer %s", "abc123def456"),
    (f"-----BEGIN PRIVATE KEY-----\n{NOISE}\n%s\n-----END PRIVATE KEY-----", "tail=="),
    (f'"-----BEGIN PRIVATE KEY-----\\n{NOISE}\\n%s\\n-----END PRIVATE KEY-----"', "tail=="),
]


def sent(text, known=()):
    return Masked(Request([("user", text)]), known, task="").request.text


@pytest.mark.parametrize(("line", "secret"), LINES)
def test_secret_is_masked_and_the_rest_of_its_line_stays(line, secret):
    masked = sent(line % secret)
    assert secret not in masked and line.rpartition("%s")[2] in masked


@pytest.mark.parametrize(
    "line",
    [
        r'{"password": "Zq9x\"Wv;Kj#7"}',
        r'PASSWORD = "Zq9x\\Wv\u00e9Kj"',
        """password = "Zq9x'Wv`Kj" """,
        "SET password = 'Zq9x''Wv Kj'",
        """login("ada", 'Zq9x"Wv"Kj')""",
        'DB_PASSWORD=Zq9x"Wv;(Kj)\r\nNEXT=1',
        "db:\n  password: Zq9x!,Wv{Kj}\n",
    ],
)
def test_password_is_masked_whole_whatever_signs_it_has(line):
    masked = Masked(Request([("user", line)], odds=True), (), task="")
    assert not any(piece in masked.request.text for piece in ("Zq", "Wv", "Kj"))
    assert json.loads(masked.restore(Reply(json.dumps(masked.request.text))).text) == line


@pytest.mark.parametrize(
    "text",
    [
        'token = "SELECT"; key = "first_name"; password = hash(text)',
        'password = os.environ["DB_PASSWORD"]; api_key = settings.api_key',
        'API_KEY = "${API_KEY}"; secret = "<your secret>"; {"password": "Enter your password"}',
        "def login(user: str, password: str) -> Token: ...",
        'PASSWORD_FILE = "login.txt"; bypass = "always"\n  password: string\n',
        "Our plan Basic 1000Mbps is at /key-features-of-the-2024-plans.",
        "    password: Optional[str]\n    password: str,\n    password=hash(text)\n",
        "The secret: patience. Basic authentication is off.",
        "commit 5848904c0ffee0ddba11ad0be5eed5ca1ab1e123, id 123e4567-e89b-12d3-a456-426614174000",
        "tests/test_regressions.py::test_issue562_tzcasts, JSONBContainsAnyTopKeys",
    ],
)
def test_what_only_speaks_of_secrets_stays(text):
    assert sent(text) == text


def test_known_secret_is_masked_without_its_name_and_with_its_middle_left_out():
    masked = sent(
        "assert 'hunter2' == 'correct-hors...-staple'", ["hunter2", "correct-horse-battery-staple"]
    )
    assert masked.startswith("assert '[secret-1]' == '[secret-2]...[secret-3]'")


def test_password_that_is_a_word_does_not_mask_that_word():
    masked = sent('import postgres\nPASSWORD = "postgres"\nrefused admin/postgres')
    assert "import postgres" in masked and masked.count("postgres") == 1


@pytest.mark.parametrize("mask", ["[secret-N]", "[SECRET]", "[secret 1]", "[secret-7]", "secret_1"])
def test_reply_with_a_broken_mask_is_flawed_even_once_it_was_shown(mask):
    masked = Masked(Request([("user", f'KEY = "{KEY}"\nNot [secret-N].')]), (), task="")
    assert masked.restore(Reply(f'KEY = "{mask}"')).flaw
    assert not masked.restore(Reply('KEY = keys[secret] or "[secret-1]"')).flaw


@given(
    st.lists(st.sampled_from([a % b for a, b in LINES] + ["[secret-1]", "…", "é", ""])),
    st.sampled_from("\n "),
)
def test_a_copy_of_what_was_sent_is_the_text_again(lines, between):
    text = between.join(lines)
    masked = Masked(Request([("user", text)], odds=True), (), task="")
    assert masked.restore(Reply(masked.request.text))[:2] == (text, None)
    as_json = masked.restore(Reply(json.dumps(masked.request.text)))
    assert json.loads(as_json.text) == text


SETTINGS = f'API_KEY = "{KEY}"\nRETRIES = 0\n'


def fixed(reply):
    Path("settings.py").write_text(SETTINGS)
    model = ScriptedModel([reply, "APPROVE"])
    reflection_graph.fix("settings.py", checks=["include=RETRIES = 3"], model=model)
    assert NOISE[:10] not in "".join(model.prompts)
    return Path("settings.py").read_text()


@pytest.mark.parametrize(
    "reply",
    [
        edit('API_KEY = "[secret-1]"\nRETRIES = 0', 'API_KEY = "[secret-1]"\nRETRIES = 3'),
        'API_KEY = "[secret-1]"\nRETRIES = 3',
    ],
)
def test_edit_beside_a_secret_applies(folder, reply):
    assert fixed(reply) == SETTINGS.replace("S = 0", "S = 3")


@pytest.mark.parametrize("mask", ["[secret-2]", "<SECRET_1>", "secret-1"])
def test_no_mask_is_ever_written(folder, mask):
    assert fixed(edit("RETRIES = 0", f'RETRIES = 3\nOTHER = "{mask}"')) == SETTINGS


def test_what_the_user_typed_and_what_the_embedded_model_reads_is_not_masked(stub):
    options = {"critic": False, "checks": ["max-words=9"]}
    build_graph(**options).invoke({"task": f"Write a call with {KEY}"})
    embedded = EmbeddedModel("local", Server(stub.url, "key", None))
    build_graph(model=embedded, documents=[SETTINGS], **options).invoke(TASK)
    assert [KEY in prompt_of(body) for body in stub.requests] == [True, True]


def test_cache_point_stays_at_the_end_of_a_masked_document(stub):
    build_graph(model=claude(stub), documents=[SETTINGS]).invoke(TASK)
    cached, _ = stub.requests[0]["messages"][0]["content"]
    assert "[secret-1]" in cached["text"] and cached["text"].rstrip().endswith(">")
