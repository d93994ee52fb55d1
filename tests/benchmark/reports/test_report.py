import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import benchmark
from benchmark.analysis.experiments import scored_rows
from benchmark.analysis.leaderboard import summarise
from benchmark.reports import scores, targets
from benchmark.reports.setting import Setting
from benchmark.reports.style import Looks
from benchmark.results.folder import Folder
from benchmark.results.schema import ROWS
from tests.benchmark.analysis.folders import HOSTILE, axes, write_cell, write_study, write_unfinished

DATASET = "../<script>$\\x$"
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, dataset=DATASET, extra_labels=HOSTILE)
    return Path(benchmark.report(folder))


def figure_names(page, suffix="png"):
    return {path.stem for path in page.parent.glob(f"figures/*.{suffix}")}


def drawn(draw, folder):
    rows = scored_rows([Folder.open(folder)], {}, False, ROWS.names)
    board = summarise(rows)
    return list(draw(Setting(board, rows), Looks(board)))


def test_every_figure_is_written_in_both_formats(page):
    kinds = ["budget", "time", "targets", "degree", "queries", "loss", "probabilities", "neighbourhood"]
    expected = {
        f"script-x-gcn-classification-evasion-structure-{kind}" for kind in [*kinds, "ablation-dfda-iterations"]
    }
    expected |= {"heatmap-classification", "selection-dfda-tuned-script-x"}
    assert figure_names(page) == figure_names(page, "pdf") == expected
    assert all(path.read_bytes().startswith(b"%PDF") for path in page.parent.glob("figures/*.pdf"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_stands_alone_in_a_browser(page, tmp_path):
    from playwright.sync_api import sync_playwright

    alone = Path(shutil.copy(page, tmp_path))
    requests, problems = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tab = browser.new_page()
        tab.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda problem: problems.append(problem))
        tab.goto(alone.as_uri())
        widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
        cells, text = tab.locator("td").all_inner_texts(), tab.inner_text("body")
        injected = tab.locator("script, b").count()
        browser.close()
    assert (requests, problems, injected) == ([alone.as_uri()], [], 0)
    assert len(widths) == 11
    assert all(widths)
    assert set(HOSTILE) <= set(cells)
    assert all(fact in text for fact in (DATASET, "skipped: needs <b>labels</b>", "torch 2.11.0", "cpus 2"))


def test_only_what_the_data_supports_is_drawn(tmp_path):
    write_unfinished(tmp_path, [(axes("nettack"), "skipped", "no labels")])
    page = Path(benchmark.report(tmp_path))
    assert "No results to show." in page.read_text()
    assert "nettack: seed 0 skipped: no labels" in page.read_text()
    assert not figure_names(page)

    for dataset in ("a b", "a-b"):  # alike once they are file names
        write_cell(tmp_path, "cleave", [3, 9], task="retrieval", dataset=dataset, target=[30, 31])
    benchmark.report(tmp_path)
    kinds = {re.sub(".*2hop-", "", name) for name in figure_names(page)}
    assert kinds == {"targets", "targets-2", "neighbourhood", "neighbourhood-2"}
    benchmark.report(tmp_path, dataset="a b", target=30)
    assert len(figure_names(page)) == 2


def test_another_folder_keeps_its_own_files(tmp_path):
    write_cell(tmp_path / "run", "random", [0], task="retrieval")
    mine = tmp_path / "paper" / "figures" / "mine.png"
    mine.parent.mkdir(parents=True)
    mine.touch()
    assert benchmark.report(tmp_path / "run", out=tmp_path / "paper") == str(tmp_path / "paper" / "index.html")
    assert mine.exists()


def test_an_attacker_keeps_its_colour_and_its_scores(tmp_path):
    for label, wins in {"dfda": 2, "dfda(tuned)": 3, "random": 1}.items():
        for budget in (1, 10, 2):
            write_cell(tmp_path, label, np.arange(50) < wins * budget, budget=budget)
    (chart,) = drawn(scores.against_budget, tmp_path)
    tuned, plain, random = chart.figure.axes[0].lines
    assert plain.get_ydata() == pytest.approx([4, 8, 40])
    assert tuned.get_color() == plain.get_color() != random.get_color()
    assert tuned.get_marker() != plain.get_marker()


def test_ablations_vary_one_option(tmp_path):
    for label, (width, depth) in {
        "c": (64, 2),
        "c(w=128)": (128, 2),
        "c(w=8)": (8, 2),
        "c(both)": (1, 3),
    }.items():
        write_cell(tmp_path, label, [width] * 2, task="retrieval", params=f'{{"width": {width}, "depth": {depth}}}')
    (chart,) = drawn(scores.ablations, tmp_path)
    assert chart.name == "ablation-c-width"
    assert chart.figure.axes[0].lines[0].get_ydata().tolist() == [8, 64, 128]


def test_query_and_loss_curves(tmp_path):
    write_cell(tmp_path, "dfda", [1, 0, 1, 1], queries=[5, 90, 20, 20], loss_trace=[[4], [8, 9, 4], [4, 0], []])
    (queries,), (loss,) = drawn(targets.against_queries, tmp_path), drawn(targets.loss_curves, tmp_path)
    assert queries.figure.axes[0].lines[0].get_xydata().tolist() == [[5, 0], [5, 25], [20, 75], [90, 75]]
    assert list(loss.figure.axes[0].lines[0].get_ydata()) == pytest.approx([16 / 3, 4, 8 / 3])
