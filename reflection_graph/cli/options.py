"""The options that describe a loop, or its judge alone, for all the commands."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click
from click.core import ParameterSource

from reflection_graph.cli.terminal import show_log
from reflection_graph.io.files import SAVE_OR_NAME, home, known_encoding
from reflection_graph.state import MAX_ITERS, MOST_ITERS, THRESHOLD, Kind

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

    from reflection_graph.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
Options = dict[str, Any]
FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)
# Of a configuration file's keys, those that a command without such an option must pass over.
_OF_SOME = {"escalate_to", "derive_checks", "self_tests", "revise", "sources", "review"}
AMOUNT = click.FloatRange(min=0, min_open=True)
option = click.option
repeatable = partial(option, multiple=True)
count = partial(option, type=COUNT, metavar="N")
seconds = partial(option, type=AMOUNT, metavar="S")


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _with_file(command: Callable[..., Any]) -> Callable[..., Any]:
    """Lay the command line over the configuration file."""

    @wraps(command)
    def configured(config: str | None, profile: str | None, **given: Any) -> Any:
        from reflection_graph.configuration import merged, named_or_found

        context = click.get_current_context()
        source = context.get_parameter_source
        if context.command.name == "worker":  # the client sends the demands of the file it found
            config = config or "none"
        typed = {
            key: value for key, value in given.items() if source(key) != ParameterSource.DEFAULT
        }
        values = named_or_found(config, profile)
        values = {key: x for key, x in values.items() if key in given or key not in _OF_SOME}
        return command(**given | merged(values, typed))

    return configured


as_json = option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
report = option(
    "--report", type=FILE, metavar="FILE.html", help="Write a page that shows each round."
)
verbose = option(
    "-v", "--verbose", is_flag=True, help="Show the rounds even when not on a terminal."
)
namespace = option("--namespace", default="default", help="Whose lessons: each name is kept apart.")
concurrency = count("--concurrency", help="Tasks at once (8; 1 on the embedded model).")
encoding = option(
    "--encoding",
    metavar="NAME",
    callback=lambda context, parameter, name: known_encoding(name),
    help="Of rows, drafts and documents, such as cp1250 (default: detected).",
)
checks = together(
    repeatable("--check", "checks", metavar="SPEC", help="Such as max-words=120 or pytest=FILE."),
    option(
        "--sandbox",
        type=click.Choice(["bubblewrap", "none"]),
        default="bubblewrap",
        help="`none` runs model-written code unprotected.",
    ),
    seconds("--check-timeout", default=30.0, help="Seconds for one run of code (30)."),
)
budgets = together(
    count("--max-iters", type=click.IntRange(1, MOST_ITERS), help=f"Drafts at most ({MAX_ITERS})."),
    count("--max-calls", help="Model calls at most."),
    count("--max-total-tokens", help="Input and output tokens at most."),
    option("--max-cost", type=AMOUNT, metavar="USD", help="Dollars at most."),
    seconds("--timeout", help="Seconds at most."),
)
judge = together(
    option("-m", "--model", metavar="MODEL", help="local, local:FILE.gguf, NAME or PROVIDER:NAME."),
    option("--critic", metavar="MODEL|none", help="Another model, or none for checks only."),
    option(
        "--small-model/--no-small-model",
        default=None,
        help="Take the steps for a small model (default: on `local` alone).",
    ),
    repeatable("--criterion", "criteria", metavar="TEXT", help="What the critic judges by."),
    checks,
    option("--kind", type=click.Choice(get_args(Kind)), help="Sets the default criteria."),
    repeatable("--document", "documents", metavar="FILE", help="A reference to follow."),
    encoding,
    option(
        "--threshold",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="P",
        help=f"The probability from which a small judge passes a claim ({THRESHOLD}).",
    ),
    option("--price", type=(float, float), metavar="IN OUT", help="Dollars per million tokens."),
    option(
        "--config",
        metavar="FILE|none",
        envvar="REFLECTION_GRAPH_CONFIG",
        help="Default: the nearest reflection-graph.toml, upward from here.",
    ),
    option("--profile", metavar="NAME", envvar="REFLECTION_GRAPH_PROFILE", help="Of that file."),
    _with_file,
)
loop = together(
    judge,
    option("--escalate-to", metavar="MODEL", help="A stronger writer, for when the first fails."),
    option("--derive-checks", is_flag=True, help="Enforce the task's countable demands."),
    option("--self-tests", is_flag=True, help="For code without tests: let the model write some."),
    option("--revise", is_flag=True, help="Rewrite your draft even if it passes as it is."),
    option("--sources", metavar="DIR", help="Answer from this folder, with citations."),
    budgets,
    count("--max-output-tokens", help="Tokens in one reply at most."),
    option("--temperature", type=click.FloatRange(0, 2), help="For drafts."),
    option("--remember", is_flag=True, help="Keep confirmed lessons for later, similar tasks."),
    namespace,
    option("--log", is_flag=True, help="One JSON line for each round, on stderr."),
)


def build_settings(
    options: Options, file: Path | None = None, in_place: bool = False, **more: Any
) -> "Settings":
    """`file` is where the draft is to be written."""
    from reflection_graph.models.clients import default_spec
    from reflection_graph.sandbox.scratch import Sandbox
    from reflection_graph.settings import Settings

    show_log(options.get("log", False))
    apart = ("documents", "remember", "log", "check_timeout", "encoding")
    settings = {key: value for key, value in options.items() if key not in apart}
    settings["model"] = options["model"] or default_spec()
    settings["critic"] = False if options["critic"] == "none" else options["critic"]
    settings["sandbox"] = Sandbox(
        options["sandbox"], options["check_timeout"], file and file.absolute(), in_place
    )
    return Settings.of(**settings | more)


def read_documents(options: Options) -> list[str]:
    from reflection_graph.io.documents import read_document

    paths = map(Path, options["documents"])
    return [read_document(path, options["encoding"], SAVE_OR_NAME) for path in paths]


@contextmanager
def lesson_store(wanted: bool) -> Iterator["BaseStore | None"]:
    if not wanted:
        yield None
        return
    from langgraph.store.sqlite import SqliteStore

    from reflection_graph.io.stores import connect

    with closing(connect(home("data") / "lessons.sqlite", "The lesson store")) as db:
        store = SqliteStore(db)
        store.setup()
        yield store
