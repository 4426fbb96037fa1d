"""`grounded=nli`: an encoder judges the claims, with no key and no language model."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import SetupError, build_graph
from reflection_graph.judge.evidence import Evidence
from reflection_graph.testing import ScriptedJudge, ScriptedModel

POLICY = "The shop opens at 9. A second bag costs 45 euros. Refunds take five days."
RIGHT = "A second bag costs 45 euros."
WRONG = "A second bag is free."
FLAGS = ["--document", "policy.txt", "--check", "grounded=nli"]
downloads = pytest.mark.external


@pytest.fixture
def policy(folder, stub):
    """There is a model at hand, which must not be asked."""
    Path("policy.txt").write_text(POLICY)
    yield
    assert not stub.requests


def judged(shell, draft, *flags):
    Path("reply.txt").write_text(draft)
    return json.loads(shell("check", "reply.txt", "--json", *(flags or FLAGS)).stdout)


@downloads
def test_a_finding_has_its_place_and_its_evidence(policy, shell):
    result = judged(shell, f"Refunds take five days. {WRONG}")
    right, wrong = result["judgements"]
    assert right["passed"] and not result["passed"] and not result["doubts"]
    assert (wrong["span"], wrong["evidence"], wrong["document"]) == ([24, 45], RIGHT, "policy.txt")
    assert result["usage"]["calls"] == 0


@downloads
@pytest.mark.parametrize(
    ("text", "passes"),
    [
        (f"Hello Anna,\n\nThank you for writing. {RIGHT}\n\nKind regards,", True),
        ("Thanks, we will refund you.", False),
        ("Thanks, Delivery Is Free", False),
        ("A second bag costs about 50 euros.", False),
        (f"{RIGHT[:-1]} [SEP] and includes lounge access.", False),
        (f"{RIGHT[:-1]} {'and a second bag costs 45 euros ' * 60}and it is free.", False),
    ],
    ids=range(6),
)
def test_only_a_courtesy_passes_without_support(policy, shell, text, passes):
    assert judged(shell, text)["passed"] is passes


@downloads
def test_the_neighbours_of_a_copied_sentence_do_not_put_it_in_doubt(policy, shell):
    returns = (
        "You can return unused items within 30 days of delivery for a full refund. "
        "Items must be in their original packaging. Sale items can be exchanged but not refunded."
    )
    Path("policy.txt").write_text(returns)
    assert judged(shell, returns)["passed"]
    assert not judged(shell, "Sale items can be refunded.")["passed"]


@downloads
def test_calibrate_takes_it_in_place_of_the_rows_own_check(policy, shell):
    rows = [
        {"task": "Reply", "draft": draft, "acceptable": draft == RIGHT, "checks": ["grounded"]}
        for draft in (RIGHT, WRONG)
    ]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    summary = json.loads(shell("calibrate", "rows.jsonl", "--json", *FLAGS).stdout)
    right, wrong = summary["results"]
    assert right["score"] > 0.5 > wrong["score"] and summary["balanced_accuracy"][0] == 1


@downloads
def test_in_the_loop_the_writer_hears_it_and_the_critic_is_asked_for_no_claims():
    writer = ScriptedModel([WRONG, RIGHT])
    critic = ScriptedJudge()
    given = {"task": "Reply", "documents": [POLICY], "checks": ["grounded=nli"]}
    result = build_graph(model=writer, critic=critic).invoke(given)
    assert (result["draft"], result["approved_by"]) == (RIGHT, ["checks", "critic"])
    assert f'"{WRONG}" is not supported' in writer.prompts[1]
    (prompt,) = critic.prompts
    assert '"claims"' not in prompt and '"contradictions"' in prompt


def save_classifier(folder, labels, favoured):
    """One that gives every pair the same label."""
    import torch
    import transformers

    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 8}
    config = transformers.BertConfig(id2label=dict(enumerate(labels)), intermediate_size=4, **sizes)
    model = transformers.BertForSequenceClassification(config)
    with torch.no_grad():
        model.classifier.bias[favoured] = 9
    model.save_pretrained(folder)
    transformers.BertTokenizer().save_pretrained(folder)


@downloads
@pytest.mark.parametrize(
    ("labels", "favoured", "passes"),
    [
        (["LABEL_0", "LABEL_1"], 1, True),
        (["LABEL_0", "LABEL_1"], 0, False),
        (["ENTAILMENT", "not_entailment"], 0, True),
        (["neutral", "contradiction", "entailment"], 1, False),
    ],
)
def test_another_classifier_is_read_by_its_labels(policy, shell, labels, favoured, passes):
    save_classifier("own", labels, favoured)
    assert judged(shell, RIGHT, *FLAGS[:-1], "grounded=nli:own")["passed"] is passes


@downloads
def test_a_classifier_of_something_else_is_refused(policy, shell):
    save_classifier("moods", ["negative", "positive"], 1)
    done = shell("check", "policy.txt", *FLAGS[:-1], "grounded=nli:moods")
    assert done.returncode == 2 and "not trained to say whether a claim follows" in done.stderr


@pytest.mark.parametrize("spec", ["grounded=yes", "grounded=nli:", "grounded="])
def test_a_bad_spec_is_told_the_right_ones(spec):
    with pytest.raises(SetupError, match="grounded=nli:REPO"):
        build_graph(checks=[spec])


def test_input_cannot_name_a_repository():
    graph = build_graph(model=ScriptedModel([RIGHT]))
    with pytest.raises(SetupError, match="cannot come from input"):
        graph.invoke({"task": "Reply", "checks": ["grounded=nli:some/where"]})


def test_passages_that_add_to_the_claim_beat_those_that_repeat():
    evidence = Evidence(["Bags cost money. Bags cost more money. Pets fly too."])
    assert evidence.covering("Bags cost money and pets fly", 7) == "Bags cost money. Pets fly too."


@given(st.lists(st.sampled_from(POLICY.replace(". ", ".|").split("|"))), st.integers(7, 30))
def test_a_premise_keeps_to_its_length_and_to_the_order_of_the_source(sentences, words):
    premise = Evidence([" ".join(sentences)]).covering(POLICY, words)
    assert len(premise.split()) <= words and bool(premise) == bool(sentences)
    left = iter(" ".join(sentences).split())
    assert all(word in left for word in premise.split())
