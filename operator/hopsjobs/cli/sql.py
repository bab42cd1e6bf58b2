"""The `sql` command. A job here is an active run, known by its own name or its Job's."""

import sys
from functools import partial

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import RUNS
from hopsjobs.api.run_status import ENDED_STATES
from hopsjobs.cli.exit_codes import reporting_errors
from hopsjobs.cli.list_commands import table_rows
from hopsjobs.cli.lookup import active_runs, project_of
from hopsjobs.cli.options import SqlOptions
from hopsjobs.cli.output import note, print_data
from hopsjobs.cli.run_control import control_run
from hopsjobs.cli.statements import Statement, parse_statements
from hopsjobs.sdk.errors import NotFound
from hopsjobs.sdk.files import read_text
from hopsjobs.sdk.project import Project


def run_sql(options: SqlOptions) -> None:
    """Run the statements from the arguments or from stdin. In a terminal, prompt for them."""
    if not options.statements and sys.stdin.isatty():
        return _prompt(project_of(options), options.output)
    statements = parse_statements(" ".join(options.statements) if options.statements else read_text("-"))
    if not statements:
        raise InvalidInput("sql", "there is no statement; try SHOW JOBS")
    return _execute(project_of(options), statements, options.output)


def _prompt(project: Project, form: str | None) -> None:
    def answer(text: str) -> None:
        _execute(project, parse_statements(text), form)

    text = ""
    while True:
        try:
            text += input("...> " if text.strip() else "sql> ") + "\n"
        except EOFError:
            return print()
        if text.strip(" ;\n").lower() in ("exit", "quit"):
            return None
        if text.rstrip().endswith(";"):
            reporting_errors(partial(answer, text))
            text = ""


def _execute(project: Project, statements: list[Statement], form: str | None) -> None:
    for statement in statements:
        if statement.verb == "show":
            _show_jobs(project, form)
            continue
        try:
            if statement.verb == "drop-snapshot":
                project.delete_snapshot(statement.name)
            else:
                (run,) = active_runs(project.client, statement.name, suspended_first=statement.verb == "resume")
                control_run(statement.verb, run, statement.snapshot)
        except NotFound:
            if not statement.if_exists:
                raise
        print("OK", flush=True)
        note(f"The statement ran in namespace {project.client.namespace}.")


def _show_jobs(project: Project, form: str | None) -> None:
    jobs = sorted({cells["Job"] for _, cells in table_rows(project.client, RUNS) if cells["State"] not in ENDED_STATES})
    if form:
        return print_data([{"name": job} for job in jobs], form)
    width = max([20, *map(len, jobs)])
    rule = f"+{'-' * width}+"
    return print(rule, f"|{'name':{width}}|", rule, *(f"|{job:{width}}|" for job in jobs), rule, sep="\n")
