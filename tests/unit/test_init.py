"""The project that `init` writes. tests/e2e/test_python_code.py runs it on a cluster."""

import re
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.support.cli import hops, refusal
from tests.support.files import write_files
from tests.support.schemas import schema_errors


@pytest.fixture
def project(tmp_path):
    hops("init", tmp_path / "my project")
    return tmp_path / "my project"


def test_it_lints_clean_also_as_a_whole_folder(project):
    assert hops("lint --strict", project / "k8s").out == hops("lint --strict", project).out == ""


def test_its_manifests_point_to_schemas_on_disk_that_they_fit(project):
    text = (project / "k8s/rollup.yaml").read_text()
    schema = project / "k8s" / re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]
    job, schedule = yaml.safe_load_all(text)
    assert schema_errors(schema, job) == schema_errors(schema, schedule) == []
    assert schema_errors(schema, job | {"spek": {}})


@pytest.mark.slow
def test_it_passes_its_own_tests(project):
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project, capture_output=True, text=True)
    assert (tested.returncode, "2 passed" in tested.stdout) == (0, True), tested.stdout


@pytest.mark.slow
def test_it_runs_locally_by_the_commands_that_init_prints(tmp_path, monkeypatch):
    change_folder, command = hops("init", tmp_path / "my project").out.splitlines()[-2:]
    monkeypatch.chdir(shlex.split(change_folder)[1])
    result = hops(command.strip().removeprefix("hopsjobs"))
    assert "west: 180" in result.out + result.err


def test_a_readme_that_is_there_is_kept(tmp_path):
    write_files(tmp_path, {"README.md": "mine"})
    assert "kept your README.md" in hops("init", tmp_path).out
    assert ((tmp_path / "README.md").read_text(), (tmp_path / ".gitignore").exists()) == ("mine", True)


def test_nothing_is_written_where_code_would_be_overwritten(tmp_path):
    write_files(tmp_path, {"etl/orders.py": "mine"})
    assert "already has etl/orders.py" in refusal("init", tmp_path, code=2)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    write_files(tmp_path, {"file": ""})
    assert "cannot write" in refusal("init", tmp_path / "file", code=2)
