"""The runner as the pod builder packs it, in real processes."""

import itertools
import json
import signal
from textwrap import dedent

import pytest

from hopsjobs.api.limits import MAX_OUTPUT_BYTES
from hopsjobs.runner import report
from tests.support.local_pod import LocalPod
from tests.support.wheel_index import write_wheel

RECORDS = json.dumps([{"n": n} for n in range(3)])
TOOLS = """
import sys
def double(record, by=2): return record["n"] * by
def cli():
    print("cli got", sys.argv[1:])
    return 3
if __name__ == "__main__": print("module got", sys.argv[1:])
"""


@pytest.fixture
def pod(tmp_path):
    serial = itertools.count()

    def make(script=None, *, job=None, run=None, payload=None, first_record=0, env=None, **python):
        python |= {} if script is None else {"script": dedent(script)}
        job = ({"python": python} if python else {}) | (job or {})
        return LocalPod(tmp_path / str(next(serial)), job, run, payload, first_record, env)

    return make


@pytest.fixture
def offline_pip(tmp_path):
    write_wheel(tmp_path, "tools", TOOLS, "[console_scripts]\ncli = tools:cli\n[jobs]\ndouble = tools:double\n")
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}


def test_a_script_runs_as_main_with_the_jobs_and_then_the_runs_arguments(pod):
    script = "import sys\nif __name__ == '__main__': print(sys.argv[1:])"
    outcome = pod(script, job={"args": ["-v"]}, run={"args": ["a b", "$(HOME);"]}).run()
    assert (outcome.log, outcome.output) == ("['-v', 'a b', '$(HOME);']\n", None)


def test_a_script_saved_on_windows_runs(pod):
    assert pod("\ufeffdef f():\r\n\treturn 'é'\r\n", function="f").run().output == "é"
    assert pod("\ufeffif True:\r\n\tprint('é')\r\n").run().log == "é\n"


def test_the_function_gets_each_record_and_the_inputs_unchanged(pod):
    payload = '[{"id": 9007199254740993, "x": 1.0, "none": null, "text": "\\"🦆\\" $(HOME) \u2028"}]'
    outcome = pod(
        """
        def f(record, **inputs): return record | inputs
        if __name__ == "__main__": raise SystemExit("not for functions")
        """,
        function="f",
        inputs={"plain": "pa$$word $(HOME) `id`"},
        inputsFrom={"token": {"secretKeyRef": {"name": "s", "key": "k"}}},
        payload=payload,
        env={"HOPS_INPUT_0": "secret"},
    ).run()
    assert outcome.output == [json.loads(payload)[0] | {"plain": "pa$$word $(HOME) `id`", "token": "secret"}]
    assert '"x":1.0' in outcome.message


@pytest.mark.parametrize(
    ("function", "output"),
    [
        ("def f(record): pass", None),
        ("def f(record): return []", []),
        ("def f(record): return record['n'] or None", [1, 2]),
        ("def f(record): return [record['n']] * record['n']", [1, 2, 2]),
        ("def f(record): yield from range(record['n'])", [0, 0, 1]),
        ("async def f(record): return record['n']", [0, 1, 2]),
    ],
)
def test_what_the_calls_return_becomes_one_array(pod, function, output):
    assert pod(function, function="f", payload=RECORDS).run().output == output


def test_info_logs_show_and_the_script_can_still_configure_logging(pod):
    log = pod("import logging; logging.getLogger('a').info('one'); logging.info('two'); logging.debug('no')").run().log
    assert log == "INFO:a:one\nINFO:root:two\n"
    own = "import logging; logging.basicConfig(level='DEBUG', format='> %(message)s'); logging.debug('x')"
    assert pod(own).run().log == "> x\n"


def test_an_exception_tells_the_traceback_and_the_index_in_the_whole_payload(pod):
    outcome = pod(
        "def f(record):\n    return 1 / (record['n'] - 1)", function="f", payload=RECORDS, first_record=4
    ).run()
    assert outcome.code == 1
    assert outcome.message.startswith("record 5: ZeroDivisionError: division by zero\nTraceback")
    assert 'script.py", line 2, in f' in outcome.message
    assert "runner.zip" not in outcome.message


def test_a_huge_error_still_fits_the_termination_message(pod):
    outcome = pod("def f(record): raise ValueError('🦆' * 99999)", function="f", payload=RECORDS).run()
    assert outcome.message.startswith("record 0: ValueError: 🦆")
    assert len(outcome.message.encode()) <= report.MESSAGE_LIMIT


@pytest.mark.parametrize(("exit_with", "code"), [(0, 1), (7, 7), ("'why'", 1)])
def test_an_exit_in_the_middle_of_a_slice_is_a_failure(pod, exit_with, code):
    outcome = pod(f"def f(record): raise SystemExit({exit_with})", function="f", payload=RECORDS).run()
    assert outcome.code == code
    assert outcome.message.startswith("record 0: SystemExit")


@pytest.mark.parametrize("value", ["{1}", "float('nan')", "'\\ud800'"])
def test_a_result_that_is_not_json_names_its_record(pod, value):
    outcome = pod(f"def f(record): return {value} if record['n'] == 2 else 0", function="f", payload=RECORDS).run()
    assert outcome.code == 1
    assert outcome.message.startswith("record 2: OutputError: the function must return JSON")


@pytest.mark.parametrize(
    ("python", "cause"),
    [
        ({"script": "def load(): pass", "function": "lode"}, "no function 'lode'; there are: load"),
        ({"module": "no.such"}, "there is no module 'no.such'"),
        ({"package": "no-such", "entryPoint": "x"}, "'no-such' is not installed"),
        ({"package": "pip", "entryPoint": "x"}, "has no entry point 'x'; it has: pip"),
    ],
)
def test_work_that_cannot_be_found_is_a_setup_failure(pod, python, cause):
    outcome = pod(**python).run()
    assert outcome.code == 1
    assert outcome.message.startswith(report.SETUP_FAILED)
    assert cause in outcome.message


def test_the_largest_output_arrives_whole_after_all_other_printing(pod):
    script = f"""
        import atexit
        atexit.register(print, "bye", end="")
        def f(): return "é" * {MAX_OUTPUT_BYTES // 2 - 1}
    """
    outcome = pod(script, function="f").run()
    assert outcome.output == "é" * (MAX_OUTPUT_BYTES // 2 - 1)
    for damaged in (outcome.log[20:], outcome.log[:-20], outcome.log.replace("é", "è", 1), ""):
        with pytest.raises(ValueError, match="did not arrive whole"):
            report.marked_output(outcome.message, damaged)


def test_an_output_over_the_limit_fails_with_the_cause(pod):
    once = pod(f"def f(): return 'x' * {MAX_OUTPUT_BYTES - 1}", function="f").run()
    each = pod("def f(record): return 'x' * 600_000", function="f", payload=RECORDS).run()
    assert (once.code, each.code) == (1, 1)
    assert f"is {MAX_OUTPUT_BYTES + 1} bytes, over the limit of 1 MiB" in once.message
    assert each.message.startswith("record 1: OutputError: the output is over the limit of 1 MiB")


def test_a_script_may_write_a_large_indented_output_file(pod):
    script = "import json, os; json.dump(list(range(9999)), open(os.environ['HOPS_OUTPUT_FILE'], 'w'), indent=2)"
    assert pod(script).run().output == list(range(9999))


@pytest.mark.parametrize(
    ("handler", "code"), [("", 143), ("signal.signal(signal.SIGTERM, lambda *_: sys.exit(5))", 5)], ids=["none", "own"]
)
def test_sigterm_reaches_the_program(pod, handler, code):
    started = pod(f"import signal, sys, time\n{handler}\nprint('up')\ntime.sleep(99)").start()
    assert started.process.stdout.readline() == b"up\n"
    started.process.send_signal(signal.SIGTERM)
    assert started.finish().code == code


@pytest.mark.parametrize("ending", ["return 7", "sys.exit(0)", "os._exit(0)", "context.skip('stopped')"])
def test_a_program_that_ends_well_after_sigterm_does_not_exit_0(pod, ending):
    script = f"""
        import os, sys, time
        from hopsjobs.runner import context, snapshot
        def f():
            snapshot.stopping()
            print("up")
            while not snapshot.stopping():
                time.sleep(0.01)
            {ending}
    """
    started = pod(script, function="f").start()
    assert started.process.stdout.readline() == b"up\n"
    started.process.terminate()
    outcome = started.finish()
    assert outcome.code == 143
    assert "SIGTERM" in outcome.message


def test_another_signal_that_the_program_handles_leaves_a_success(pod):
    script = "import signal, time\nsignal.signal(signal.SIGHUP, lambda *_: exit(0))\nprint('up')\ntime.sleep(99)"
    started = pod(script).start()
    assert started.process.stdout.readline() == b"up\n"
    started.process.send_signal(signal.SIGHUP)
    assert started.finish().code == 0


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_script_can_use_a_process_pool(pod, method):
    script = f"""
        import multiprocessing
        def square(n): return n * n
        def f():
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                return pool.map(square, [2, 3])
        if __name__ == "__main__": print(f())
    """
    assert pod(script, function="f").run().output == [4, 9]
    assert pod(script).run().log == "[4, 9]\n"


def test_libraries_give_modules_entry_points_and_commands(pod, offline_pip):
    def run(job=None, **fields):
        return pod(job={"libraries": ["tools"], "args": ["x"]} | (job or {}), env=offline_pip, **fields).run()

    assert run(package="tools", entryPoint="double", inputs={"by": 3}, payload=RECORDS).output == [0, 3, 6]
    assert run(module="tools").log.endswith("module got ['x']\n")
    for outcome in (run(package="tools", entryPoint="cli"), run({"command": ["cli"]})):
        assert (outcome.code, outcome.log.splitlines()[-1]) == (3, "cli got ['x']")


def test_a_library_that_does_not_install_is_named_and_meets_no_shell(pod, offline_pip, tmp_path):
    outcome = pod("print('ran')", job={"libraries": [f"x; touch {tmp_path}/made"]}, env=offline_pip).run()
    assert outcome.message.startswith(f"{report.SETUP_FAILED}libraries: pip could not install x; touch")
    assert "ran\n" not in outcome.log
    assert not (tmp_path / "made").exists()


def test_a_kept_state_is_saved_on_sigterm_and_loaded_by_the_next_attempt(pod, tmp_path):
    script = """
        import time
        from hopsjobs.runner import snapshot
        with snapshot.kept({"starts": 0}) as state:
            state["starts"] += 1
            print(state["starts"])
            time.sleep(99)
    """
    for expected in (b"1\n", b"2\n"):
        started = pod(script, env={"HOPS_WORKSPACE": str(tmp_path)}).start()
        assert started.process.stdout.readline() == expected
        started.process.terminate()
        assert started.finish().code == 143


def test_inputs_json_arrives_exactly(pod):
    text = '{"id":12345678901234567890,"none":null,"x":1.0,"columns":{"b":1,"a":2}}'
    assert pod("def f(**inputs): return inputs", function="f", inputsJson=text).run().message == text


def test_an_async_generator_is_run(pod):
    script = "async def f(record={'n': 7}):\n    yield record['n']\n    yield -1"
    assert pod(script, function="f").run().output == [7, -1]
    assert pod(script, function="f", payload=RECORDS).run().output == [0, -1, 1, -1, 2, -1]


@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("1 / (2 - record['n'])", 1)])
def test_background_tasks_and_generators_live_through_the_slice_and_then_clean_up(pod, ending, code):
    script = f"""
        import asyncio
        kept = []
        async def writer():
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0)
                print("buffer flushed")
        async def cursor():
            try:
                yield
            finally:
                await asyncio.sleep(0)
                print("cursor closed")
        async def f(record):
            if not kept:
                kept.extend([asyncio.create_task(writer()), cursor()])
                await kept[1].__anext__()
            await asyncio.sleep(0)
            print(record["n"])
            {ending}
    """
    outcome = pod(script, function="f", payload=RECORDS).run()
    assert outcome.code == code
    assert outcome.log.startswith("0\n1\n2\nbuffer flushed\ncursor closed\n")


@pytest.mark.parametrize(
    ("failure", "code", "cause"),
    [
        ("raise asyncio.CancelledError", 1, "CancelledError"),
        ("raise KeyboardInterrupt", 1, "KeyboardInterrupt"),
        ("raise type('Odd', (Exception,), {'__str__': None, '__len__': lambda _: 0})", 1, "Odd"),
        ("os._exit(0)", 1, "the program exited with code 0"),
        ("os.kill(os.getpid(), 9)", 137, "the program got signal 9 (Killed)"),
    ],
)
def test_every_way_in_which_a_record_fails_names_the_record(pod, failure, code, cause):
    imports = "import asyncio" if "asyncio" in failure else "import os"
    script = f"{imports}\ndef f(record):\n    if record['n'] == 1: {failure}"
    outcome = pod(script, function="f", payload=RECORDS, first_record=9).run()
    assert outcome.code == code
    assert outcome.message.startswith(f"record 10: {cause}")


def test_the_record_is_named_even_if_the_whole_container_is_killed(pod):
    script = """
        import os
        def f(record):
            if record["n"] == 1:
                os.kill(os.getppid(), 9)
                os.kill(os.getpid(), 9)
    """
    assert pod(script, function="f", payload=RECORDS).run().message.startswith("record 1: the program was stopped")


def test_the_context_has_the_interval_typed_parameters_inputs_and_workspace(pod, tmp_path):
    (tmp_path / "inputs").write_text('{"list":{"state":"FINISHED","output":[1]},"quiet":{"state":"FINISHED"}}')
    given = {"string": "007", "integer": 7, "number": 1.5, "boolean": False, "date": "2026-06-01"}
    given["datetime"] = "2026-06-01T02:00+02:00"
    script = """
        from datetime import date, datetime, timezone
        from hopsjobs.runner import context
        first = datetime(2026, 6, 1, tzinfo=timezone.utc)
        assert (context.start, context.end) == (first, first.replace(day=2))
        assert list(context.parameters.values()) == ["007", 7, 1.5, False, date(2026, 6, 1), first]
        print(type(context.parameters["a-integer"]).__name__, context.inputs, context.workspace / "x")
    """
    outcome = pod(
        script,
        job={"parameters": [{"name": f"a-{kind}", "type": kind, "default": value} for kind, value in given.items()]},
        run={"startTime": "2026-06-01", "endTime": "2026-06-02"},
        env={"HOPS_INPUTS_FILE": str(tmp_path / "inputs"), "HOPS_WORKSPACE": "/shared"},
    ).run()
    assert outcome.log == "int {'list': [1], 'quiet': None} /shared/x\n"


def test_the_context_of_a_bare_run_is_empty(pod):
    script = "from hopsjobs.runner import context as c\nprint(c.start, c.end, c.parameters, c.inputs, c.workspace)"
    assert pod(script).run().log == "None None {} {} None\n"


def test_a_skip_exits_0_with_its_reason_and_no_output(pod):
    script = """
        import os
        from hopsjobs.runner import context
        with open(os.environ["HOPS_OUTPUT_FILE"], "w") as file:
            file.write("1")
        try:
            context.skip("no rows")
        except Exception:
            print("swallowed")
    """
    outcome = pod(script).run()
    assert (outcome.code, outcome.message, outcome.log) == (0, "hopsjobs: skipped: no rows", "skipped: no rows\n")


def test_a_skip_in_a_record_skips_the_instance_only_if_all_records_skip(pod):
    script = """
        from hopsjobs.runner import context
        async def f(record, below):
            return context.skip("too small") if record["n"] < below else record["n"]
    """
    assert pod(script, function="f", inputs={"below": 1}, payload=RECORDS).run().output == [1, 2]
    none = pod(script, function="f", inputs={"below": 3}, payload=RECORDS).run()
    assert (none.code, none.message) == (0, f"{report.SKIPPED}too small")
