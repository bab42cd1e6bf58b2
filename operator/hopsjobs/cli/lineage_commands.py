"""The `why` and `lineage` commands: what holds back an interval, and how Schedules and Jobs depend on one another."""

from datetime import UTC, datetime
from functools import cache

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.kinds import JOBS, RUNS, SCHEDULES
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.times import format_time
from hopsjobs.cli.lookup import find_schedule, project_of, split_kind
from hopsjobs.cli.options import LineageOptions, WhyOptions
from hopsjobs.cli.output import note, print_data, printable
from hopsjobs.core.explanation import Explainer, span_to_explain
from hopsjobs.core.lineage import Lineage
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.sdk.errors import NotFound
from hopsjobs.sdk.execution import Execution


def why(options: WhyOptions) -> None:
    """Print why an interval is not covered, down to the root causes, and the commands that fix them."""
    schedule = find_schedule(project_of(options).client, options.name)
    client, state, now = schedule.client, schedule.state, datetime.now(UTC)
    # A Schedule that was never valid has no timetable, and reading its spec raises the cause.
    timetable = state.timetable or Timetable.of(state.spec)
    with field_errors("TIME"):
        moment = None if options.time is None else schedule.read_time(options.time)
    span = span_to_explain(state, timetable, moment, now)
    if span.start >= span.end:
        raise InvalidInput("TIME", f"no interval of Schedule {schedule.name} holds this time")

    @cache
    def find_run(name: str) -> RunStatus | None:
        manifest = client.find(RUNS, name)
        return Execution(client, manifest).status if manifest else None

    explanation = Explainer(str(client.namespace), schedule.neighbours(), find_run, now).explain(state, span)
    if options.output:
        causes = [
            {"depth": depth, "schedule": name, "from": format_time(start), "to": format_time(end), "text": text}
            for depth, name, (start, end), text in explanation.causes
        ]
        data = {"causes": causes, "commands": explanation.commands, "isCutShort": explanation.is_cut_short}
        return print_data(data, options.output)
    for depth, name, window, text in explanation.causes:
        print(printable(f"{'  ' * depth}{name} {timetable.describe(window)} {' '.join(text.split())}"))
    if explanation.is_cut_short:
        print("There are more causes. Ask again when these are fixed.")
    if explanation.commands:
        print("\nTo fix it:", *explanation.commands, sep="\n  ")
    return None


def lineage(options: LineageOptions) -> None:
    """Print the graph of the namespace's Schedules and Jobs, or the part around one of them."""
    client = project_of(options).client
    graph = Lineage.of(client.items(SCHEDULES), client.items(JOBS))
    if options.name is not None:
        kind, name = split_kind(options.name)
        chosen = [node for node in graph.nodes if node.name == name and kind in (None, node.kind.lower())]
        if not chosen:
            raise NotFound(f"there is no Schedule or Job {name!r} in namespace {client.namespace}")
        graph = graph.around(chosen)
    if options.output in ("json", "yaml"):
        nodes = [node._asdict() | {"details": details} for node, details in graph.nodes.items()]
        edges = [{"from": source._asdict(), "to": to._asdict(), "label": label} for source, to, label in graph.edges]
        print_data({"nodes": nodes, "edges": edges}, options.output)
    elif graph.nodes:
        print(printable("\n".join(graph.mermaid() if options.output == "mermaid" else graph.tree())))
    else:
        note(f"There is no Schedule or Job in namespace {client.namespace}.")
