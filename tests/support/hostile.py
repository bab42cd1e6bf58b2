"""Objects that pass the schema and are as costly to the operator as their author could make them.

Each builder takes a seeded `random.Random`, a name and a scale, and returns manifests in the order in which to create
them. A scale below 1 shortens the long lists, for which a real API server needs many seconds.
"""

import json
from datetime import UTC, datetime, timedelta

from tests.support.objects import IMAGE, job, run, schedule

LIFECYCLE = ["validate", "create", "build", "verify"]
PHASES = [*LIFECYCLE, "truncate", "destroy"]
_NESTED = "nested levels: "


def nested(levels):
    """Stands for an object of so many levels, which `as_json` writes out. Python's JSON encoder could not."""
    return {_NESTED: levels}


def as_json(manifest):
    """The manifest as bytes, with each `nested` value written out."""
    first, *others = json.dumps(manifest, separators=(",", ":")).split(f'{{"{_NESTED}":')
    for other in others:
        levels, rest = other.split("}", 1)
        first += '{"a":' * int(levels) + "1" + "}" * int(levels) + rest
    return first.encode()


def create(api, manifest):
    """Creates the object without decoding the answer. The manifest is a dict, or JSON bytes and its kind."""
    kind, text = (manifest["kind"], as_json(manifest)) if isinstance(manifest, dict) else manifest
    api.send("POST", api.path(kind), text)


def key(number):
    return f"t{number}"


def dense_tasks(count, reach):
    """Each task depends on the `reach` tasks before it."""
    return [{"key": key(n), "dependsOn": [key(m) for m in range(max(0, n - reach), n)]} for n in range(count)]


def deep_objects(chance, name, scale):
    """Every schemaless field in turn, at depths where one library or another gives up."""

    def deep():
        return nested(chance.choice([101, 260, 1030]))

    return [
        job(name),
        job(f"{name}-payload", payload=[deep()]),
        job(f"{name}-template", podTemplate={"spec": {"affinity": deep()}}),
        job(f"{name}-default", parameters=[{"name": "p", "default": deep()}]),
        schedule(name, name, "* * * * * ?", run={"parameters": deep()}),
        run(name, name, payload=[deep()]),
        run(f"{name}-range", name, ranges=[{"name": "p", "start": deep(), "end": 1}]),
        run(f"{name}-fill", name, backfill={"scheduleName": name}, startTime="2026-06-01", parameters=deep()),
    ]


def costly_patterns(chance, name, scale):
    """Patterns that are slow to parse, to compile or to match, and as many as the schema takes."""
    keys = [f"{n}.{''.join(chance.choices('ab', k=90))}" for n in range(int(1000 * scale))]
    patterns = [
        [f"main|\\pL{{400}}{n}" for n in range(140)],
        [".*|" + r"(?i:[\pL\pN]){0}" * 50 + str(n) for n in range(100)],
        [f".*|.*a.{{{chance.randint(20, 60)}}}{n}" for n in range(1000)],
        keys,
    ]
    return [
        job(name, tasks=[{"key": each} for each in keys]),
        *(run(f"{name}-{n}", name, targets=each, dryRun=True) for n, each in enumerate(patterns)),
        schedule(name, name, "* * * * * ?", run={"dirty": patterns[0]}),
    ]


def dense_graph(chance, name, scale):
    """1,000 tasks in every phase, with probes and about 180,000 dependencies."""
    tasks = dense_tasks(int(1000 * scale), chance.randint(190, 210))
    return [
        job(name, tasks=tasks, phases=PHASES, upToDateIf=["true"]),
        run(name, name),
        run(
            f"{name}-some",
            name,
            targets=[key(n) for n in chance.sample(range(len(tasks)), len(tasks) // 2)],
            dryRun=True,
        ),
        run(f"{name}-destroy", name, phase="destroy", dryRun=True),
    ]


def inherited_values(chance, name, scale):
    """Job-level values that each of 1,000 tasks would get a copy of: just under the limit, and far over it."""
    own = {"env": [{"name": "OWN"}], "podTemplate": {"spec": {"tolerations": [{}]}}}
    tasks = [each | own for each in dense_tasks(int(1000 * scale), 1)]

    def spec(count):
        template = {"spec": {"tolerations": [{"key": key(n)} for n in range(count)]}}
        return {"tasks": tasks, "env": [{"name": key(n)} for n in range(count)], "podTemplate": template}

    return [
        job(name, **spec(int(240 * scale))),
        job(f"{name}-over", **spec(int(chance.randint(5000, 10_000) * scale))),
        run(name, name),
        run(f"{name}-dry", name, dryRun=True),
    ]


def tiny_records(chance, name, scale):
    """As many records as fit in a payload."""
    record = chance.choice(["{}", '{"":{}}', '{"":[]}'])
    text = f"[{','.join([record] * (int(2**20 * scale) // (len(record) + 1) - 1))}]"
    return [
        job(name, payloadJson=text),
        run(name, name),
        run(f"{name}-inline", name, payload=[{}] * int(340_000 * scale**2)),
        schedule(name, name, "@yearly", run={"payloadJson": text}),
    ]


def long_lists(chance, name, scale):
    """Lists of nearly the most values that a task may hold, of which each pod gets a copy."""
    count = int(chance.randint(4900, 4990) * scale)
    return [
        job(name, env=[{"name": key(n)} for n in range(count)], instances=40),
        job(f"{name}-libraries", python={"module": "m"}, libraries=[key(n) for n in range(2 * count)], instances=40),
        job(f"{name}-wide", instances=int(10_000 * scale**2)),
        *(run(each, each) for each in (name, f"{name}-libraries", f"{name}-wide")),
    ]


def many_children(chance, name, scale):
    """A backfill and ten ranges, each of 100,000 children or nearly."""
    zone = chance.choice(["Europe/Berlin", "Australia/Lord_Howe", "Africa/Casablanca"])
    start = datetime(2010, 1, 1, tzinfo=UTC)
    window = {"startTime": f"{start:%F}", "endTime": f"{start + timedelta(hours=99_900):%F}"}
    parameters = [{"name": f"p{n}", "type": "integer", "default": 0} for n in range(10)]
    return [
        job(name, parameters=parameters),
        schedule(name, name, "@hourly", timeZone=zone),
        run(name, name, backfill={"scheduleName": name}, **window),
        run(f"{name}-ranges", name, ranges=[{"name": each["name"], "start": 0, "end": 3} for each in parameters]),
    ]


def odd_schedules(chance, name, scale):
    """Expressions that fire every second, rarely or never, with decades to catch up on."""
    crons = [
        "* * * * * ?",
        "0 30 2 ? 3 1L",
        "0 0 0 29 2 ? 1972,2196",
        "0 0 0 LW * ?",
        "0 0 30 2 *",
        "1," * 490 + "1 * * * *",
    ]
    zones = ["Europe/Berlin", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "America/Sao_Paulo"]
    common = {"startTime": "1970-01-02", "catchup": True}
    return [
        job(name),
        *(schedule(f"{name}-{n}", name, cron, timeZone=chance.choice(zones), **common) for n, cron in enumerate(crons)),
    ]


def trigger_chain(chance, name, scale):
    """Jobs that each start all later ones, closed to a cycle."""
    names = [f"{name}-{n}" for n in range(int(chance.randint(90, 100) * scale))]
    return [
        job(each, triggers=[{"jobName": other} for other in names[:n] or names[-1:]]) for n, each in enumerate(names)
    ]


def forged_marks(chance, name, scale):
    """A run and a pod with the operator's own labels and annotations, full of huge numbers."""
    marks = ["instance", "attempt", "restarts"]
    huge = {f"hopsjobs.io/{mark}": "9" * chance.choice([10, 18, 60]) for mark in marks}
    texts = {f"hopsjobs.io/{mark}": name for mark in ("node", "revision", "run", "parent", "schedule", "run-uid")}
    forged = run(name, name)
    forged["metadata"]["annotations"] = huge | texts | {"hopsjobs.io/fire": "9999-12-31T23:59:59Z"}
    metadata = {"name": name, "labels": huge | texts | {"hopsjobs.io/tracked": "true"}, "annotations": texts}
    spec = {"containers": [{"name": "main", "image": IMAGE}], "schedulerName": "none"}
    return [job(name), forged, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}]


BUILDERS = [
    deep_objects,
    costly_patterns,
    dense_graph,
    inherited_values,
    tiny_records,
    long_lists,
    many_children,
    odd_schedules,
    trigger_chain,
    forged_marks,
]
