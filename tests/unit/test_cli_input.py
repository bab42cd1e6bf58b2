"""What the command line reads: words, payload files and SQL."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib import import_module
from importlib.metadata import version

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run_status import Children, RunStatus, State
from hopsjobs.api.schedule import Coverage
from hopsjobs.cli.commands import COMMANDS
from hopsjobs.cli.parsing import options_class, parse
from hopsjobs.cli.payloads import payload_of
from hopsjobs.cli.run_request import run_spec
from hopsjobs.cli.schedule_commands import timeline_cells
from hopsjobs.cli.statements import Statement, parse_statements
from hopsjobs.sdk.files import read_text
from hopsjobs.sdk.progress_line import ProgressDisplay
from tests.support.cli import hops, refusal

quickly = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def spec_of(line):
    return run_spec(parse(line.split()))


def test_help_loads_none_of_the_heavy_libraries():
    program = "import sys, hopsjobs.cli as c; c.main(['--help']); c.main(['run', '-h']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "hopsjobs.cli.commands" in loaded
    assert not {"pydantic", "kubernetes", "rich", "yaml", "urllib3", "hopsjobs.sdk"} & set(loaded)


def test_the_list_of_commands_does_not_load_typer():
    program = "import sys, hopsjobs.cli as c; c.main(['--help']); sys.exit('typer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_is_in_the_overview(name):
    assert f"Usage: hopsjobs {name} " in hops(f"{name} -h").out
    assert f"  {name} " in hops("--help").out


@pytest.mark.parametrize("name", COMMANDS)
def test_each_handler_takes_the_options_of_its_command(name):
    module, function = COMMANDS[name].handler.split(".")
    handler = getattr(import_module(f"hopsjobs.cli.{module}"), function)
    assert issubclass(options_class(name), handler.__annotations__["options"])


def test_help_starts_with_the_everyday_commands_and_marks_the_borrowed_spellings():
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", hops("--help").out, re.MULTILINE))
    assert next(iter(sections)) == "Everyday commands"
    assert "  runs " in sections["Everyday commands"]
    assert "  job build " in sections["Flowman spellings"]
    assert "  list-jobs " in sections["Hazelcast spellings, in which a job is a run"]


@pytest.mark.parametrize(("line", "same"), [("", "--help"), ("job", "job -h"), ("help logs", "logs --help")])
def test_help_has_other_spellings(line, same):
    assert hops(line).out == hops(same).out != ""


def test_options_without_a_command_are_a_usage_error():
    assert "Everyday commands" in hops("-n team", code=2).out


def test_the_version_is_the_packages():
    assert hops("--version").out == hops("version").out == f"hopsjobs {version('hopsjobs')}\n"


@pytest.mark.parametrize(
    "line", ["runs -n team", "runs -nteam", "runs -n=team", "-n=team runs", "--namespace=team runs", "-n team runs"]
)
def test_an_option_takes_its_value_as_in_kubectl(line):
    assert parse(line.split()).namespace == "team"


def test_a_namespace_may_be_named_like_a_command():
    options = parse(["-n", "run", "job", "-n", "job", "list"])
    assert (options.command, options.namespace) == ("job list", "job")


def test_two_dashes_end_the_options_of_a_command_that_passes_no_args():
    assert parse(["lint", "--strict", "--", "-o=odd.yaml"]).files == ["-o=odd.yaml"]


def test_a_script_that_starts_with_a_comment_is_not_an_option():
    (script,) = parse(["sql", "-- nightly check\nSHOW JOBS", "-n", "team"]).statements
    assert parse_statements(script) == [Statement("show")]


def test_a_file_name_need_not_be_utf8():
    assert parse(["lint", "caf\udce9.yaml"]).files == ["caf\udce9.yaml"]


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("90s", 90), ("10m", 600), ("2h", 7200)])
def test_a_timeout_is_read_in_seconds(text, seconds):
    assert parse(["run", "j", "--timeout", text]).timeout == seconds


def test_a_priority_may_be_negative_and_is_unset_by_default():
    assert (spec_of("run j --priority -5")["priority"], spec_of("run j")["priority"]) == (-5, None)


def test_options_mean_the_same_before_between_and_after_the_arguments():
    after = spec_of("job build main year=2018 -f -nl -k -j 4 -t a -d b --dry-run -n team")
    assert after == spec_of("-n team job build -f -nl -k -j 4 -t a -d b --dry-run main year=2018")
    assert after == spec_of("job -nteam build --force main --no-lifecycle --targets a year=2018 -kj4 -d b --dry-run")
    assert (after["phase"], after["noLifecycle"], after["parallelism"]) == ("build", True, 4)
    assert (after["targets"], after["dirty"], after["parameters"]) == (["a"], ["b"], {"year": "2018"})


def test_a_range_takes_values_that_hold_colons():
    spec = spec_of("job build daily at:start=2021-06-01T00:00 at:end=2021-08-10T00:00 at:step=P1D url=a=b:c")
    assert spec["ranges"] == [{"name": "at", "start": "2021-06-01T00:00", "end": "2021-08-10T00:00", "step": "P1D"}]
    assert spec["parameters"] == {"url": "a=b:c"}


def test_commas_part_targets_but_not_the_inside_of_a_pattern():
    assert spec_of("run j -t a,b.* -t c{1,2},[x,y]")["targets"] == ["a", "b.*", "c{1,2}", "[x,y]"]


def test_words_after_two_dashes_are_the_programs():
    assert spec_of("run j a=1 -- -n b=2 -- --help")["args"] == ["-n", "b=2", "--", "--help"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lst-jobs", "did you mean 'list-jobs'"),
        ("verify j", "did you mean 'job verify'"),
        ("run", "Missing argument 'JOB'; see `hopsjobs run --help`"),
        ("run j year", "'year' is not NAME=VALUE"),
        ("run j a=1 a=2", "a is given twice"),
        ("run j a:start=1", "needs a:end="),
        ("run j a:from=1", "a range takes a:start="),
        ("run j a=1 a:start=1 a:end=2", "both a value and a range"),
        ("run j -j 0", "'--parallelism': Input should be greater than or equal to 1"),
        ("run j --folow", "No such option: --folow"),
        ("runs a b", "unexpected extra argument"),
        ("runs -o xml", "'xml' is not one of"),
        ("job lst", "did you mean 'job list'"),
        ("completion", "Choose from: bash, zsh"),
        ("ui --port 65536", "65535"),
        ("next @daily -c 100001", "100000"),
        ("run j -t ''", "--target: is empty"),
        ("run j --start 01/02/2026", "--start: '01/02/2026' is not a time"),
        ("run j --timeout soon", "not a duration"),
        ("run j --payload missing.json", "missing.json: No such file"),
        ("next '0 0 9 * * 1'", "Sunday in Quartz but"),
        ("next @daily -z Berlin", "such as Europe/Berlin"),
        ("sql ';'", "there is no statement"),
    ],
)
def test_bad_input_is_refused_before_any_cluster_is_asked(line, cause):
    assert cause in refusal(line, code=2)


def test_without_a_kubeconfig_the_error_says_where_it_looked():
    assert "there is no kubeconfig at" in refusal("list-jobs", code=4)


def test_next_shows_the_long_day_when_clocks_go_back():
    fires = json.loads(hops("next '0 2 * * *' -z Europe/Berlin --after '2023-10-28 12:00' -c 2 -o json").out)
    assert [(fire["startTime"], fire["endTime"]) for fire in fires] == [
        ("2023-10-28T00:00:00Z", "2023-10-29T00:00:00Z"),
        ("2023-10-29T00:00:00Z", "2023-10-30T01:00:00Z"),
    ]
    assert "never fires" in hops("next '0 0 31 2 *'").out


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["li"], ["lineage", "lint", "list-jobs", "list-snapshots", ":4"]),
        (["-n", "team", "job", "v"], ["validate", "verify", ":4"]),
        (["job", "build", "j", "--no-"], ["--no-wait", "--no-lifecycle", ":4"]),
        (["list-jobs", "-o", ""], ["json", "yaml", "name", ":4"]),
        (["run", "j", "--payload", ""], [":0"]),
        (["run", ""], [":4"]),
        ([""], [*dict.fromkeys(name.split()[0] for name in COMMANDS), ":4"]),
        (["--con"], ["--context", ":4"]),
        (["--kubeconfig", ""], [":0"]),
        (["lint", "a.yaml", ""], [":0"]),
        (["runs", "--output=y"], ["yaml", ":4"]),
        (["runs", "--output", "=", "y"], ["yaml", ":4"]),
        (["run", "j", "--timeout", "soon", "--fol"], ["--follow", ":4"]),
        (["completion", "z"], ["zsh", ":4"]),
        (["nonsense", "x"], [":4"]),
    ],
)
def test_completion_offers_what_fits(words, expected):
    assert hops("__complete", *words).out.split() == expected


RECORDS = ['{"a":1.0,"b":null,"big":9007199254740993}', '{"text":"two  spaces, \\"é\\" 🙂 \u2028 \\\\","e":1E+400}']
CLEAN = f"[{','.join(RECORDS)}]"
PRETTY = CLEAN.replace("[", "[\n  ").replace('":', '": ').replace("},", "},\n  ") + "\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        PRETTY.encode(),
        PRETTY.replace("\n", "\r\n").encode("utf-8-sig"),
        PRETTY.encode("utf-16"),
        "\n".join(RECORDS).encode(),
        ("\r\n\r\n".join(RECORDS) + "\r\n").encode("utf-8-sig"),
        "\n".join(record.replace("{", "{\n\t") for record in RECORDS).encode(),
    ],
    ids=["compact", "pretty", "BOM and CRLF", "PowerShell", "JSON Lines", "JSON Lines on Windows", "jq"],
)
def test_a_payload_file_gives_the_same_text_however_it_was_saved(saved, tmp_path):
    (tmp_path / "file").write_bytes(saved)
    assert payload_of(read_text(str(tmp_path / "file"))) == CLEAN


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b" \n", "is empty"),
        (b'{"a":1}\n{"a":}\n', "line 2, column 6"),
        (b'[{"a":1},]', "line 1"),
        (b'[{"a":1}]\n[{"a":2}]', "one array of objects"),
        (b"[1]", "record 0 is 1"),
        (b'{"a":NaN}', "NaN is not JSON"),
        (b'{"a":1}\n{"a":"caf\xe9"}', "line 2 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":"' + b"x" * 2**20 + b'"}', "over the limit of 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_payload_is_refused_with_its_place(saved, cause):
    assert cause in refusal("run j --payload -", stdin=saved, code=2)


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("SHOW JOBS;", [Statement("show")]),
        ("drop job if exists Hello-World;", [Statement("cancel", "hello-world", True)]),
        ('DROP JOB "if" WITH SNAPSHOT v1.2', [Statement("cancel", "if", False, "v1.2")]),
        ("DROP JOB if", [Statement("cancel", "if")]),
        ("DROP SNAPSHOT IF EXISTS 'a;b'", [Statement("drop-snapshot", "a;b", True)]),
        (
            "-- first\r\nALTER JOB a--b SUSPEND; /* ; */ alter job `a` resume-- then\n;;ALTER JOB job RESTART",
            [Statement("suspend", "a--b"), Statement("resume", "a"), Statement("restart", "job")],
        ),
    ],
)
def test_statements_are_read(text, statements):
    assert parse_statements(text) == statements


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SELECT 1", "expected SHOW or DROP or ALTER, and found 'SELECT'"),
        ("DROP JOB IF EXISTS", "expected a name after 'DROP JOB IF EXISTS', and found nothing"),
        ("DROP JOB a WITH b", "expected the end of the statement"),
        ("DROP JOB a; ALTER JOB a PAUSE", "expected SUSPEND or RESUME or RESTART"),
        ('DROP JOB "a', "is never closed"),
    ],
)
def test_a_script_with_a_mistake_is_not_begun(text, cause):
    assert cause in refusal("sql", text, code=2)


KEYWORDS = ["SHOW", "JOBS", "DROP", "JOB", "IF", "EXISTS", "WITH", "SNAPSHOT", "ALTER", "SUSPEND", "RESUME", "RESTART"]
NAMES = st.from_regex(r"[a-z0-9]([-.a-z0-9]{0,8}[a-z0-9])?", fullmatch=True) | st.sampled_from(KEYWORDS).map(str.lower)
NOISE = st.sampled_from([*KEYWORDS, "DROP JOB", "ALTER JOB a", ";", '"', "'", "--", "/*", "*/", "\n"]) | st.text(
    max_size=4
)


@quickly
@given(st.lists(NOISE, max_size=10), st.sampled_from([" ", ""]))
def test_any_text_gives_statements_or_one_line(pieces, between):
    try:
        statements = parse_statements(between.join(pieces))
    except InvalidInput as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(statement.name or statement.verb == "show" for statement in statements)


@quickly
@given(NAMES, st.booleans(), st.none() | NAMES, st.sampled_from(["", '"', "`"]), st.data())
def test_a_statement_reads_back_in_any_case_and_spacing(name, if_exists, snapshot, quote, data):
    words = ["DROP", "JOB", *(["IF", "EXISTS"] if if_exists else []), quote + name + quote]
    words += ["WITH", "SNAPSHOT", quote + snapshot + quote] if snapshot else []
    cases, spaces = st.sampled_from([str.upper, str.lower]), st.sampled_from([" ", "\r\n", "\t", " /*;*/ ", " -- ;\n"])
    text = "".join((data.draw(cases)(word) if word in KEYWORDS else word) + data.draw(spaces) for word in words)
    assert parse_statements(text) == [Statement("cancel", name, if_exists, snapshot)]


def test_a_gap_of_one_minute_shows_in_a_timeline_of_a_year():
    start, minute = datetime(2026, 1, 1, tzinfo=UTC), timedelta(minutes=1)
    gaps = [
        {"from": start, "to": start + timedelta(days=73), "reason": "Skipped"},
        {"from": start + timedelta(days=200), "to": start + timedelta(days=200) + minute, "reason": "Failed"},
    ]
    coverage = Coverage.model_validate({"from": start, "through": start + timedelta(days=365), "gaps": gaps})
    assert timeline_cells(coverage, 5) == ["Skipped", "Succeeded", "Failed", "Succeeded", "Succeeded"]


def test_a_notebook_gets_one_line_that_is_redrawn_and_a_script_gets_none(monkeypatch, capsys):
    def show_a_range():
        display = ProgressDisplay()
        for done in (1, 2):
            display.show(
                "r", RunStatus(state=State.RUNNING, children=Children(total=4, active=1, finished=done, failed=0))
            )
        display.close()
        return "".join(capsys.readouterr())

    assert show_a_range() == ""
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert show_a_range() == f"\rr RUNNING {'█' * 6}{'░' * 18} 1/4\rr RUNNING {'█' * 12}{'░' * 12} 2/4\n"
