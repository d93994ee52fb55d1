import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from attacks.catalogue import ATTACKS
from attacks.random import Random
from tests.benchmark.small import classification, command, retrieval, rows, run, saved
from victims.catalogue import VICTIMS


def test_failed_and_skipped_cells_stop_no_other_and_failures_run_again(tmp_path, capsys, monkeypatch):
    suite, out = saved(tmp_path, classification(attackers=["random", "cleave", "degree"])), tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(Random, "run", lambda self, view: view.edits(view.partners[:3]))
        status, said = command(capsys, "run", suite, "--in-process", "--out", out)
    assert status == 1 and "1 run, 0 reused, 1 skipped, 1 failed" in said and set(rows(out)["label"]) == {"degree"}
    status, said = command(capsys, "status", out)
    assert status == 0 and "3 cells: 1 done, 0 left, 1 skipped, 1 failed" in said
    assert "over the budget of 2" in said and "for retrieval only" in said
    status, said = command(capsys, "run", suite, "--in-process", "--out", out)
    assert status == 0 and "1 run, 1 reused, 1 skipped, 0 failed" in said
    assert "2 done, 0 left, 1 skipped, 0 failed" in command(capsys, "status", out)[1]


def test_ctrl_c_keeps_the_finished_cells(tmp_path, capsys, monkeypatch):
    def interrupt(self, view):
        raise KeyboardInterrupt

    monkeypatch.setattr(Random, "run", interrupt)
    suite = saved(tmp_path, classification(attackers=["degree", "random"]))
    assert command(capsys, "run", suite, "--in-process", "--out", tmp_path / "out")[0] == 130
    assert "1 done, 1 left" in command(capsys, "status", tmp_path / "out")[1]


def test_a_dry_run_counts_and_writes_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = saved(tmp_path, classification(attackers=["fga", "cleave"], seeds=[0, 1]), retrieval())
    assert "3 to run, 0 done, 2 skipped. Models, unless cached: 5" in command(capsys, "run", suite, "--dry-run")[1]
    assert not Path("runs").exists()
    assert command(capsys, "run", suite, "--in-process", "--attacker", "fga", "--seed", "1", "--budget", "2")[0] == 0
    assert "2 to run, 1 done, 2 skipped. Models, unless cached: 3" in command(capsys, "run", suite, "--dry-run")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "demmo"], "did you mean 'demo'"),
        (["run", "absent.yaml"], "no suite file absent.yaml"),
        (["run", "demo", "--dry-run", "--seed", "x"], "seeds: "),
        (["status", "absent"], "not a result folder"),
        (["verify", "absent"], "not a result folder"),
        (["list", "cleeve"], "did you mean 'cleave'"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(arguments, message, capsys):
    status, said = command(capsys, *arguments)
    assert status == 2 and message in said and said.count("\n") == 1


def test_list(capsys):
    said = command(capsys, "list")[1]
    assert all(f" {name} " in said for name in (*ATTACKS, *VICTIMS, "cora_lcc", "demo"))
    assert all(text in command(capsys, "list", "cleave")[1] for text in ("pubmed 600", "[128, 256, 512]"))
    assert all(command(capsys, "list", name)[0] == 0 for name in (*ATTACKS, *VICTIMS))


def test_looking_imports_neither_ray_nor_torch(tmp_path):
    run(classification(), tmp_path)
    script = """
import sys
from benchmark.cli import app
for arguments in (["--help"], ["run", "--help"], ["list"], ["status", sys.argv[1]], ["leaderboard", sys.argv[1]]):
    assert not app(arguments, standalone_mode=False)
assert not {"ray", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, capture_output=True)


def test_the_command_works_beside_the_users_own_attacks_and_benchmark(tmp_path):
    (tmp_path / "benchmark").mkdir()
    for file in ("attacks.py", "benchmark/__init__.py"):
        (tmp_path / file).write_text("raise SystemExit(9)")
    subprocess.run([Path(sysconfig.get_path("scripts"), "graphstress"), "list"], cwd=tmp_path, check=True)
