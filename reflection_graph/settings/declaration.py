"""Every setting, declared once.

Validation, the keys of a configuration file, the flags of the command line and the identity of a
batch's rows all follow from `DeclaredSettings`. To add a setting, add a field here, and an argument
of the same name to `build_graph`; a test holds the two together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, get_args

from reflection_graph.documents.kinds import Kind
from reflection_graph.settings import forms
from reflection_graph.settings.forms import AMOUNT, COUNT, SWITCH, TEXT_OR_OBJECT, TEXTS, Form
from reflection_graph.state import FAULT_THRESHOLD, MAX_ITERS, MOST_ITERS, MOST_SAMPLES, THRESHOLD

if TYPE_CHECKING:  # `--help` reads this module, and must not wait for LangChain
    from langchain_core.rate_limiters import BaseRateLimiter

    from reflection_graph.checks.base import Check
    from reflection_graph.models.clients import ModelSpec
    from reflection_graph.prompts import Prompts
    from reflection_graph.sandbox.scratch import Sandbox
    from reflection_graph.settings.sources import Sources

Review = Literal[True, False, "always", "unapproved"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
# Commands that only judge take the first group. Those that write drafts take all three.
FlagGroup = Literal["judge", "loop", "budget"]


@dataclass(frozen=True)
class Flag:
    """How a setting appears on the command line."""

    group: FlagGroup
    metavar: str | None = None
    names: tuple[str, ...] = ()  # by default, the setting's name with hyphens
    form: Form | None = None  # if the flag takes fewer values than a program may give


@dataclass(frozen=True)
class Declaration:
    """What is known of one setting."""

    default: Any
    form: Form
    help: str
    flag: Flag | None = None
    # Whether a change makes a batch run its finished rows again.
    affects_results: bool = True
    # Whether a command without this flag ignores the key in a configuration file.
    only_with_flag: bool = False


def setting(default: Any, form: Form, help: str, flag: Flag | None = None, **traits: bool) -> Any:
    declaration = Declaration(default, form, help, flag, **traits)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True, kw_only=True, eq=False)
class DeclaredSettings:
    """Each field has the type that the loop sees, once `Settings.of` has built the value."""

    model: "ModelSpec | None" = setting(
        None,
        TEXT_OR_OBJECT,
        "local, local:FILE.gguf, NAME or PROVIDER:NAME.",
        Flag("judge", "MODEL", names=("-m", "--model")),
    )
    critic: "ModelSpec | bool | None" = setting(
        None,
        forms.text_or_switch(),
        "Another model, or none for checks only.",
        Flag("judge", "MODEL|none"),
    )
    escalate_to: "ModelSpec | None" = setting(
        None,
        TEXT_OR_OBJECT,
        "A stronger writer, for when the first fails.",
        Flag("loop", "MODEL"),
        only_with_flag=True,
    )
    small_model: bool | None = setting(
        None,
        SWITCH,
        "Take the steps for a small model (default: on `local` alone).",
        Flag("judge", names=("--small-model/--no-small-model",)),
    )
    checks: "Sequence[Check]" = setting(
        (),
        TEXTS,
        "Such as max-words=120 or pytest=FILE.",
        Flag("judge", "SPEC", names=("--check",)),
    )
    criteria: Sequence[str] = setting(
        (),
        TEXTS,
        "What the critic judges by.",
        Flag("judge", "TEXT", names=("--criterion",)),
    )
    documents: Sequence[str] = setting(
        (),
        TEXTS,
        "A reference to follow.",
        Flag("judge", "FILE", names=("--document",)),
    )
    kind: Kind | None = setting(
        None, forms.one_of(*get_args(Kind)), "Sets the default criteria.", Flag("judge")
    )
    derive_checks: bool = setting(
        False, SWITCH, "Enforce the task's countable demands.", Flag("loop"), only_with_flag=True
    )
    self_tests: bool = setting(
        False,
        SWITCH,
        "For code without tests: let the model write some.",
        Flag("loop"),
        only_with_flag=True,
    )
    revise: bool = setting(
        False,
        SWITCH,
        "Rewrite your draft even if it passes as it is.",
        Flag("loop"),
        only_with_flag=True,
    )
    samples: int = setting(
        1,
        forms.whole_number(ge=1, le=MOST_SAMPLES),
        "For SQL, Python or JSON: compare up to so many independent drafts.",
        Flag("loop", "N"),
        only_with_flag=True,
    )
    threshold: float = setting(
        THRESHOLD,
        forms.number(gt=0, lt=1),
        f"The probability from which the judge passes a claim ({THRESHOLD}).",
        Flag("judge", "P"),
    )
    fault_threshold: float | None = setting(
        None,
        forms.number(ge=0, lt=1),
        f"Below this a claim is a fault; between the two it is in doubt ({FAULT_THRESHOLD}).",
        Flag("judge", "P"),
    )
    sources: "Sources | None" = setting(
        None,
        TEXT_OR_OBJECT,
        "Answer from this folder, with citations.",
        Flag("loop", "DIR"),
        only_with_flag=True,
    )
    max_iters: int = setting(
        MAX_ITERS,
        forms.whole_number(ge=1, le=MOST_ITERS),
        f"Drafts at most ({MAX_ITERS}).",
        Flag("budget", "N"),
    )
    max_calls: int | None = setting(None, COUNT, "Model calls at most.", Flag("budget", "N"))
    max_total_tokens: int | None = setting(
        None, COUNT, "Input and output tokens at most.", Flag("budget", "N")
    )
    max_cost: float | None = setting(None, AMOUNT, "US dollars at most.", Flag("budget", "USD"))
    timeout: float | None = setting(None, AMOUNT, "Seconds at most.", Flag("budget", "S"))
    price: tuple[float, float] | None = setting(
        None,
        forms.PRICE,
        "Dollars per million tokens.",
        Flag("judge", "IN OUT"),
        affects_results=False,
    )
    max_output_tokens: int | None = setting(
        None, COUNT, "Tokens in one reply at most.", Flag("loop", "N")
    )
    reasoning_effort: Effort | None = setting(
        None,
        Form("a text", (str,), Effort, choices=get_args(Effort)),
        "How hard a model thinks before it answers.",
        Flag("judge"),
    )
    # In these two an int stays an int, since a batch knows its rows by the values' JSON spelling.
    temperature: int | float | None = setting(
        None, forms.number(int | float), "For drafts.", Flag("loop", form=forms.number(ge=0, le=2))
    )
    max_change_ratio: int | float = setting(
        0.7,
        forms.number(int | float, gt=0, le=1),
        "The share of words that a repair may change without doing better.",
    )
    prompts: "Prompts" = setting(None, forms.TEXT_TABLE, "Prompts that replace our own.")
    allowed_models: Sequence[str] = setting(
        None, TEXTS, "The models that a run's context may choose.", affects_results=False
    )
    rate_limiter: "BaseRateLimiter | None" = setting(
        None, forms.OBJECT, "Paces every model call.", affects_results=False
    )
    sandbox: "Sandbox" = setting(
        "bubblewrap",
        forms.one_of("bubblewrap", "none"),
        "`none` runs model-written code unprotected.",
        Flag("judge"),
        affects_results=False,
    )
    review: Review = setting(
        False,
        forms.text_or_switch(Review),
        "Pause for a person's review before the run ends.",
        affects_results=False,
        only_with_flag=True,
    )
    namespace: str = setting(
        "default",
        forms.TEXT,
        "Whose lessons: each name is kept apart.",
        Flag("loop"),
        affects_results=False,
    )


DECLARATIONS: dict[str, Declaration] = {
    declared.name: declared.metadata["declaration"] for declared in fields(DeclaredSettings)
}


def flag_group(group: FlagGroup) -> list[str]:
    """The names of the settings whose flags are in this group."""
    return [
        name
        for name, declaration in DECLARATIONS.items()
        if declaration.flag and declaration.flag.group == group
    ]


LIMITS = flag_group("budget")
