"""`lessons`: list and delete what `--remember` has kept."""

import click

from reflection_graph.cli import options
from reflection_graph.cli.terminal import answer, answer_json, say
from reflection_graph.errors import SetupError


@click.command()
@click.option("--delete", "doomed", multiple=True, metavar="ID", help="Delete this lesson.")
@click.option("--clear", is_flag=True, help="Delete every lesson of the namespace.")
@options.namespace
@options.as_json
def lessons(doomed: tuple[str, ...], clear: bool, namespace: str, as_json: bool) -> None:
    """List or delete the lessons that --remember has kept.

    \b
    Example:
      reflection-graph lessons --namespace acme --delete 3fa2c41b09de
    """
    from reflection_graph.lessons.memory import shelf, stored

    with options.lesson_store(True) as store:
        assert store is not None
        kept = {item.key: item.value for item in stored(store, namespace)}
        if unknown := set(doomed) - kept.keys():
            raise SetupError(f"There is no lesson {min(unknown)}. `lessons` lists the ids.")
        if doomed or clear:
            for key in (gone := set(kept if clear else doomed)):
                store.delete(shelf(namespace), key)
            say(f"Deleted {len(gone)}.")
        elif as_json:
            answer_json([{"id": key, "task": v["task"], **v["lesson"]} for key, v in kept.items()])
        elif not kept:
            say("No lessons yet. Runs with --remember keep those that were confirmed.")
        else:
            for key, value in kept.items():
                fields = ("what_failed", "evidence", "cause", "next_time")
                lines = [f"  {name.replace('_', ' ')}: {value['lesson'][name]}" for name in fields]
                answer("\n".join([f"{key}  {value['task']}", *lines]))
