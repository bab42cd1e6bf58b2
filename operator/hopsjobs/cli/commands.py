"""Every command and option, as data, from which come the parser, the help and completion. It imports nothing slow."""

from argparse import ArgumentTypeError


class Argument:
    """What `add_argument` takes. `completes` names the kinds of object whose names fit, or is `files`."""

    def __init__(self, *flags: str, completes: str = "", **settings: object) -> None:
        self.flags = flags
        self.completes = completes
        self.settings = settings

    @property
    def is_option(self) -> bool:
        return self.flags[0].startswith("-")

    @property
    def takes_value(self) -> bool:
        return self.settings.get("action") != "store_true"


class Command:
    """`handler` is `module.function` in this package. It takes the options, and may give an exit code."""

    def __init__(self, name: str, handler: str, summary: str, *arguments: Argument, example: str = "") -> None:
        self.name = name
        self.handler = handler
        self.summary = summary
        self.arguments = arguments
        self.example = example


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:11]) < 2**31):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def seconds(text: str) -> int:
    unit = {"s": 1, "m": 60, "h": 3600}.get(text[-1:])
    try:
        return positive(text[:-1]) * unit if unit else positive(text)
    except ArgumentTypeError:
        raise ArgumentTypeError(f"{text!r} is not a duration: write it like 90s, 10m or 2h") from None


def _flag(*flags: str, help: str) -> Argument:
    return Argument(*flags, action="store_true", help=help)


CLUSTER = (
    Argument("-n", "--namespace", metavar="NS", completes="namespaces", help="the default is the context's"),
    Argument("--context", metavar="NAME", help="a context of the kubeconfig"),
    Argument("--kubeconfig", metavar="FILE", completes="files", help="the default is KUBECONFIG or ~/.kube/config"),
)
_OUTPUT = Argument("-o", "--output", choices=("json", "yaml", "name"), help="print data instead")
_DATA_OUTPUT = Argument("-o", "--output", choices=("json", "yaml"), help="print data instead")
_EVERYWHERE = _flag("-A", "--all-namespaces", help="in every namespace")
_JOB = Argument("name", metavar="JOB", completes="jobs")
_RUN = Argument("name", metavar="RUN", completes="ondemandruns jobs", help="a run, or a Job for its newest run")
_SCHEDULE = Argument("name", metavar="SCHEDULE", completes="schedules", help="a Schedule, or a Job that has one")
_FILES = Argument("files", metavar="FILE", nargs="+", completes="files", help="a file, a folder, or - for stdin")
_TIMEOUT = Argument("--timeout", type=seconds, metavar="DURATION", help="stop waiting, with exit code 124")
_NO_WAIT = _flag("--no-wait", help="return at once")
_DRY_RUN = _flag("--dry-run", help="show what would run, and run nothing")
_PARALLELISM = Argument("-j", "--parallelism", type=positive, default=1, metavar="N", help="child runs at a time")
_WAITING = (
    Argument("--name", dest="run_name", metavar="NAME", help="the run's name; a repeat then gives the same run"),
    _flag("--follow", help="print the logs as they come"),
    _NO_WAIT,
    _TIMEOUT,
    _OUTPUT,
    *CLUSTER,
)
_RUNNING = (
    _JOB,
    Argument("values", metavar="NAME=VALUE", nargs="*", help="a parameter; NAME:start=, :end=, :step= make a range"),
    Argument("--payload", metavar="FILE", completes="files", help="JSON or JSON Lines; - is stdin"),
    Argument("--start", metavar="TIME", help="the start of the data interval; UTC if it names no zone"),
    Argument("--end", metavar="TIME", help="its end, which is excluded"),
    Argument("--logical-date", metavar="TIME", help="the default is --start"),
    Argument("-e", "--env", action="append", metavar="NAME=VALUE", help="a variable for the pods"),
    _flag("-f", "--force", help="run the tasks that are up to date, too"),
    Argument("-t", "--target", "--targets", action="append", metavar="REGEX", help="run only these tasks"),
    Argument("-d", "--dirty", action="append", metavar="REGEX", help="run these tasks even if they are up to date"),
    _flag("-k", "--keep-going", help="after a failure, still start later phases and range values"),
    _flag("-nl", "--no-lifecycle", help="leave out the phases before this one"),
    _PARALLELISM,
    _DRY_RUN,
    Argument("--from-snapshot", metavar="NAME", help="start from a named snapshot"),
    Argument("--save-snapshot", metavar="NAME", help="keep the workspace under this name at the end"),
    *_WAITING,
)
_STEERING = (
    Argument("name", metavar="JOB|RUN", completes="jobs ondemandruns", help="a run, or a Job for its active run"),
    _flag("--all", help="all the Job's active runs"),
    _NO_WAIT,
    *CLUSTER,
)
_PHASES = {
    "validate": "Run the validate phase",
    "create": "Run validate and create",
    "build": "Run validate, create and build",
    "verify": "Run validate, create, build and verify",
    "truncate": "Run the truncate phase, dependants first",
    "destroy": "Run the destroy phase, dependants first",
}

GROUPS = {
    "Run": (
        Command(
            "run",
            "run_commands.run",
            "Run a Job and wait for it; what follows -- is added to its args",
            *_RUNNING,
            example="run etl region=eu --payload rows.json --start 2026-06-01 --end 2026-06-02 --follow",
        ),
        Command(
            "backfill",
            "run_commands.backfill",
            "Run a Schedule's past intervals that have not succeeded",
            _SCHEDULE,
            Argument("--start", metavar="TIME", help="the default is the start of the first gap"),
            Argument("--end", metavar="TIME", help="the default is the end of the last gap, or now with --start"),
            Argument("--reprocess", type=str.lower, choices=("missing", "all"), default="missing", help="what to run"),
            _PARALLELISM,
            _DRY_RUN,
            *_WAITING,
            example="backfill etl-hourly --start 2026-06-01 --end 2026-06-08 -j 4",
        ),
        Command(
            "repair", "run_commands.repair", "Redo only what failed in a run, and what depends on it", _RUN, *_WAITING
        ),
    ),
    "Look": (
        Command(
            "list-jobs",
            "list_commands.list_runs",
            "List the active runs; with -a, the ended ones too",
            _flag("-a", "--all", help="the ended runs too"),
            _EVERYWHERE,
            _OUTPUT,
            *CLUSTER,
        ),
        Command("describe", "describe.describe", "Show a run as a tree of tasks", _RUN, _OUTPUT, *CLUSTER),
        Command(
            "logs",
            "log_commands.show_logs",
            "Print the logs of a run's pods",
            _RUN,
            _flag("-f", "--follow", help="go on until the run ends"),
            Argument("-t", "--task", metavar="KEY", help="only this task's"),
            Argument("-i", "--instance", type=int, metavar="N", help="only this instance's"),
            Argument("--tail", type=positive, metavar="N", help="only the last lines of each pod"),
            *CLUSTER,
        ),
        Command(
            "next",
            "schedule_commands.next_fires",
            "Show the coming fires and their intervals",
            Argument("name", metavar="SCHEDULE|CRON", completes="schedules", help="an expression needs no cluster"),
            Argument("-c", "--count", type=positive, default=5, metavar="N", help="the default is 5"),
            Argument("--after", metavar="TIME", help="the default is now"),
            Argument("-z", "--time-zone", metavar="ZONE", help="an IANA name; the default is the Schedule's, or UTC"),
            _DATA_OUTPUT,
            *CLUSTER,
            example="next '0 0 9 ? * MON-FRI' -z Europe/Berlin",
        ),
        Command(
            "gaps",
            "schedule_commands.gaps",
            "Show which of a Schedule's intervals have not succeeded",
            _SCHEDULE,
            _flag("--check", help="exit with 1 if there is a gap"),
            _DATA_OUTPUT,
            *CLUSTER,
        ),
        Command(
            "ui",
            "dashboard.serve",
            "Serve the dashboard",
            Argument("--port", type=int, default=8080, help="the default is 8080; 0 is any"),
            _flag("--no-open", help="do not open a browser"),
            _flag("--in-cluster", help="listen on all addresses, and act with each caller's bearer token"),
            Argument("--allow-host", action="append", metavar="NAME", help="a host name that callers may use"),
            *CLUSTER,
        ),
    ),
    "Manage": (
        Command(
            "cancel",
            "run_control.steer",
            "Stop a run for good",
            *_STEERING,
            Argument("--snapshot", metavar="NAME", help="keep its workspace under this name"),
        ),
        Command("suspend", "run_control.steer", "Stop a run's pods, and keep its progress", *_STEERING),
        Command("resume", "run_control.steer", "Go on with a suspended run", *_STEERING),
        Command("restart", "run_control.steer", "Stop and start a run's pods, with today's Job", *_STEERING),
        Command(
            "delete",
            "run_control.delete",
            "Delete runs, or Jobs with all their runs",
            Argument(
                "names",
                metavar="NAME",
                nargs="+",
                completes="ondemandruns",
                help="a run; or job/NAME, schedule/NAME, snapshot/NAME",
            ),
            _flag("--ignore-not-found", help="succeed if it is not there"),
            *CLUSTER,
        ),
        Command(
            "sql",
            "sql.run_sql",
            "SHOW JOBS, DROP JOB, ALTER JOB, DROP SNAPSHOT",
            Argument("statements", metavar="STATEMENT", nargs="*", help="without any, they are read from stdin"),
            _DATA_OUTPUT,
            *CLUSTER,
            example="sql 'DROP JOB IF EXISTS ticker WITH SNAPSHOT before-upgrade'",
        ),
        Command(
            "list-snapshots", "list_commands.snapshots", "List the named snapshots", _EVERYWHERE, _OUTPUT, *CLUSTER
        ),
        Command(
            "delete-snapshot",
            "run_control.delete_snapshot",
            "Delete a snapshot and its files",
            Argument("name", metavar="SNAPSHOT"),
            *CLUSTER,
        ),
    ),
    "Jobs and their lifecycle": (
        Command("job list", "list_commands.list_jobs", "List the Jobs", _EVERYWHERE, _OUTPUT, *CLUSTER),
        Command(
            "job inspect",
            "list_commands.inspect",
            "Show a Job's targets, parameters and variables",
            _JOB,
            _OUTPUT,
            *CLUSTER,
        ),
        *(
            Command(
                f"job {phase}",
                "run_commands.run",
                summary,
                *_RUNNING,
                example=f"job {phase} daily day:start=2026-06-01 day:end=2026-07-01 day:step=P1D -j 4",
            )
            for phase, summary in _PHASES.items()
        ),
    ),
    "Without a cluster": (
        Command(
            "lint",
            "lint.lint",
            "Check manifests as the API server and the operator would",
            _FILES,
            _flag("--strict", help="fail on warnings too"),
            _DATA_OUTPUT,
        ),
        Command("import", "import_command.import_cron_jobs", "Turn CronJob manifests into Jobs and Schedules", _FILES),
        Command(
            "completion",
            "completion.print_script",
            "Print a completion script",
            Argument("shell", choices=("bash", "zsh", "fish", "kubectl")),
            example="completion bash >> ~/.bashrc",
        ),
    ),
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
