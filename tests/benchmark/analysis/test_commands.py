import csv
import io
import re
import shlex
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from benchmark.cli import analysis
from benchmark.results.folder import Folder
from tests.benchmark.analysis.folders import HOSTILE, axes, write_cell, write_study, write_unfinished

app = typer.Typer()
app.command()(analysis.leaderboard)
app.command()(analysis.report)


def output_of(*arguments, **environment):
    result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    for name in HOSTILE:
        write_cell(folder, name, [1, 0, 0], dataset=HOSTILE[1])
    write_unfinished(folder, [(axes("broken", dataset=HOSTILE[1]), "failed", "\x1b[2J 100% <b>")])
    return folder


def test_names_stay_text_in_the_terminal(hostile):
    text = output_of("leaderboard", hostile)
    assert all(re.search(rf"^{re.escape(name)} .* 33\.3 ", text, re.MULTILINE) for name in HOSTILE)
    assert "\x1b" not in text


def test_names_stay_text_in_csv(hostile):
    rows = list(csv.DictReader(io.StringIO(output_of("leaderboard", hostile, "--format", "csv"))))
    assert {row["label"] for row in rows} == {*HOSTILE, "broken", "'=1+1"} - {"=1+1"}
    assert float(rows[0]["score"]) == pytest.approx(1 / 3)


def test_names_stay_text_in_markdown(hostile):
    tokens = MarkdownIt().enable("table").parse(output_of("leaderboard", hostile, "--format", "markdown"))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text"}
    assert set(HOSTILE) <= {child.content for child in inline}


def test_names_stay_text_in_latex(hostile):
    text = output_of("leaderboard", hostile, "--format", "latex")
    assert r"\toprule" in text
    assert text.count(r"\_a\_b \& 50\%") == 2  # the caption and the row
    assert not re.search(r"(?<!\\)[%_$#]|\\nope|<script", text)


@pytest.mark.parametrize("task", ["classification", "retrieval"])
def test_the_table_fits_80_columns(tmp_path, task):
    label = "an_attack_with_a_long_name(width=128, depth=3)"
    for name in (label, "whitebox"):
        write_cell(tmp_path, name, [1000, 0, 1000, 1000], task=task, access="graph+labels+queries", queries=12345)
    text = output_of("leaderboard", tmp_path, COLUMNS="80", TTY_COMPATIBLE="1", TERM="xterm")
    lines = re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()
    assert max(map(len, lines)) <= 80
    assert "…" not in text
    assert text.count("12345") == 2


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_folders_without_rows(tmp_path, format):
    Folder.create(tmp_path)
    assert output_of("leaderboard", tmp_path, "--format", format).strip() == "No results to show."
    write_unfinished(tmp_path, [(axes("nettack"), "skipped", "no labels")])
    assert "nettack: seed 0 skipped: no labels" in output_of("leaderboard", tmp_path, "--format", format)


def test_filters_and_overall(tmp_path):
    write_study(tmp_path)
    options = [
        "--attacker",
        "dfda",
        "--attacker",
        "random",
        "--budget",
        "2",
        "--seed",
        "1",
        "--format",
        "csv",
    ]
    rows = list(csv.DictReader(io.StringIO(output_of("leaderboard", tmp_path, *options))))
    assert sorted((row["label"], row["rows"]) for row in rows) == [
        ("dfda", "30"),
        ("dfda(iterations=10)", "30"),
        ("random", "30"),
    ]
    assert re.search(r"whitebox +weights +1\.00 +2", output_of("leaderboard", tmp_path, "--overall"))


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "analysis.md").read_text()
    monkeypatch.chdir(tmp_path)
    write_study("runs/cora", dataset="cora")
    write_cell("runs/more", "dfda", [1, 0], dataset="citeseer")
    commands = re.findall(r"^graphstress (.*)", manual, re.MULTILINE)
    snippets = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert commands
    assert snippets
    for command in commands:
        output_of(*shlex.split(command.partition(">")[0], comments=True))
    exec("\n".join(snippets), {})
