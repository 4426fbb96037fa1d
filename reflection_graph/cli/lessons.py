"""`lessons`: list and delete what `--remember` has kept."""

from typing import Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.flags import flag_for
from reflection_graph.cli.terminal import answer, answer_json, say
from reflection_graph.errors import SetupError


@click.command()
@click.option("--delete", "to_delete", multiple=True, metavar="ID", help="Delete this lesson.")
@click.option("--clear", is_flag=True, help="Delete every lesson of the namespace.")
@flag_for("namespace")
@options.as_json
def lessons(to_delete: tuple[str, ...], clear: bool, namespace: str, as_json: bool) -> None:
    """List or delete the lessons that --remember has kept.

    \b
    Example:
      reflection-graph lessons --namespace acme --delete 3fa2c41b09de
    """
    from reflection_graph.writers.lessons.memory import store_namespace, stored

    with options.lesson_store(wanted=True) as store:
        assert store is not None
        entries = {item.key: item.value for item in stored(store, namespace)}
        if unknown := set(to_delete) - entries.keys():
            raise SetupError(f"There is no lesson {min(unknown)}. `lessons` lists the ids.")
        if not (to_delete or clear):
            _list(entries, as_json=as_json)
            return
        ids = set(entries if clear else to_delete)
        for lesson_id in ids:
            store.delete(store_namespace(namespace), lesson_id)
        say(f"Deleted {len(ids)}.")


def _list(entries: dict[str, dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        answer_json(
            [
                {"id": key, "task": entry["task"], **entry["lesson"]}
                for key, entry in entries.items()
            ]
        )
        return
    if not entries:
        say("No lessons yet. Runs with --remember keep those that were confirmed.")
    for lesson_id, entry in entries.items():
        lines = [f"{lesson_id}  {entry['task']}"]
        for name in ("what_failed", "evidence", "cause", "next_time"):
            lines.append(f"  {name.replace('_', ' ')}: {entry['lesson'][name]}")
        answer("\n".join(lines))
