import json
import pkgutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from ruamel.yaml import YAML

import benchmark
from attacks.catalogue import ATTACKS
from attacks.surrogates.contrastive import ContrastiveSurrogate
from benchmark.selection import study, trial
from graphs.edits import Edits
from graphs.errors import UserError
from graphs.graph import Graph
from search_spaces.builtin import SPACES
from tests.benchmark.small import GCN, GRACE, GRAPH, classification, command, retrieval, rows, run, saved
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval

CLEAVE = {"name": "cleave", "tuned": True, "width": 8, "narrow": {"epochs": [2, 4, 6]}, "epochs": 4}
DFDA = {"name": "dfda", "tuned": True, "iterations": 2}
QUICK = {"trials": 6, "targets": 5, "budget": 2}
PARTS = Retrieval().parts(GRAPH, 42)


@pytest.fixture(autouse=True)
def small_judges(monkeypatch):
    full = study.own_judges
    sizes = {"classification": {"epochs": 30}, "retrieval": {"epochs": 3, "hidden": 16, "width": 8}}
    monkeypatch.setattr(study, "own_judges", lambda task: [judge.but(**sizes[task]) for judge in full(task)])


@pytest.fixture
def refereed(monkeypatch):
    """The arguments of every attack that a trial makes."""
    calls, referee = [], trial.referee
    monkeypatch.setattr(trial, "referee", lambda *given: calls.append(given) or referee(*given))
    return calls


def trials(suite, out):
    summary = benchmark.select({"selection": QUICK} | suite, out, in_process=True)
    assert not summary.failed
    return pd.read_parquet(out / "selection")[["trial", "options", "score", "default", "stopped_early", "chosen"]]


def with_other_test_targets():
    """Other features and labels at the test targets, and an edge between two of them flipped."""
    tested, features, labels = PARTS.test_targets, GRAPH.features.toarray(), GRAPH.labels.copy()
    features[tested], labels[tested] = 1 - features[tested], (labels[tested] + 1) % 3
    hubs = tested[np.argsort(-GRAPH.degrees[tested])]
    graph = replace(GRAPH, features=sp.csr_array(features), labels=labels).edited(Edits.at(hubs[0], hubs[1]))
    assert np.array_equal(Retrieval().parts(graph, 42).test_targets, tested)
    return graph


def test_neither_the_victim_nor_the_test_targets_move_cleaves_choice(tmp_path):
    usual = trials(retrieval(attackers=[CLEAVE]), tmp_path / "usual")
    assert usual["score"].nunique() > 3 and usual["chosen"].sum() == usual["default"].sum() == 1
    other_victim = retrieval(attackers=[CLEAVE], victims=[GRACE | {"name": "gca", "epochs": 1}])
    assert usual.equals(trials(other_victim, tmp_path / "victim"))
    assert usual.equals(trials(retrieval(with_other_test_targets(), attackers=[CLEAVE]), tmp_path / "targets"))
    assert len(list((tmp_path / "usual/models").iterdir())) == 2  # the judges: no victim was even trained
    assert not usual.equals(
        trials(retrieval(replace(GRAPH, features=GRAPH.features[::-1]), attackers=[CLEAVE]), tmp_path / "control")
    )


def test_one_training_without_any_targets_serves_every_epoch_count(tmp_path, monkeypatch, refereed):
    lessons, epochs_of = [], ContrastiveSurrogate.epochs_of
    monkeypatch.setattr(ContrastiveSurrogate, "epochs_of", lambda s, at: lessons.append(at) or epochs_of(s, at))
    shared = trials(retrieval(attackers=[CLEAVE]), tmp_path / "shared")
    assert len(lessons) == QUICK["trials"] < len(shared) and shared["stopped_early"].any()
    kept = np.setdiff1d(range(GRAPH.num_nodes), PARTS.test_targets)
    learnt = replace(GRAPH.subgraph(np.setdiff1d(kept, PARTS.validation_targets)), labels=None)
    assert {lesson.graph.digest for lesson in lessons} == {learnt.digest}
    for _, problem, _, _, targets, *_ in refereed:
        assert problem.graph.digest == replace(GRAPH.subgraph(kept), labels=None).digest
        assert set(kept[targets]) <= set(PARTS.validation_targets)

    alone = retrieval(attackers=[CLEAVE | {"space": {}}], selection=QUICK | {"early_stopping": False})
    assert sorted(trials(alone, tmp_path / "alone")["score"]) == sorted(shared.query("trial == 0")["score"])


@pytest.mark.parametrize(("task", "name"), [(task, name) for task in SPACES for name in SPACES[task]])
def test_every_builtin_space_runs_without_test_targets_or_their_labels(task, name, tmp_path, refereed):
    options = pkgutil.resolve_name(ATTACKS[name][0]).for_task(task).model_fields
    quick = {option: 3 for option in ("iterations", "steps", "epochs") if option in options}
    make, parts = (retrieval, PARTS) if task == "retrieval" else (classification, Classification().parts(GRAPH, 42))
    suite = make(attackers=[{"name": name, **quick}], selection=QUICK | {"trials": 2, "targets": 2})
    assert trials(suite, tmp_path)["trial"].nunique() == 2
    for _, problem, secrets, _, targets, *_ in refereed:
        assert not len(problem.test_targets) and problem.graph.labels is None
        if problem.graph.num_nodes < GRAPH.num_nodes:
            assert problem.graph.num_nodes == GRAPH.num_nodes - len(parts.test_targets)
        else:
            assert set(targets) <= set(parts.validation_targets)
            assert (secrets.labels[parts.test_targets] == -1).all()


def test_a_graph_without_features_or_labels(tmp_path):
    assert trials(retrieval(Graph(GRAPH.adjacency), attackers=[CLEAVE]), tmp_path)["chosen"].sum() == 1


def test_a_failed_trial_fails_only_the_cells_that_wait_for_it(tmp_path, monkeypatch):
    suite = classification(attackers=[DFDA, "random"], selection=QUICK | {"trials": 8}, seeds=[0, 1])
    with monkeypatch.context() as patch:
        patch.setattr(trial, "referee", lambda *given: 1 / 0)
        summary = run(suite, tmp_path)
    assert (summary.done, len(summary.failed)) == (2, 2) and "selection trial" in summary.failed[0]["reason"]
    assert run(suite, tmp_path).done == 2


def test_prbcd_on_the_victim_chooses_no_surrogate_options(tmp_path):
    found = trials(classification(attackers=[{"name": "prbcd", "model": "victim", "steps": 2}]), tmp_path)
    assert {option for options in found["options"] for option in json.loads(options)} == {"step_size"}


def test_an_interrupted_selection_repeats_no_finished_trial(tmp_path, monkeypatch):
    suite = retrieval(attackers=[CLEAVE], selection=QUICK | {"trials": 11})  # far enough for TPE to steer
    whole, started, call = trials(suite, tmp_path / "whole"), [], trial.Trial.__call__

    def interrupted(self, kit):
        started.append(self)
        if len(started) in (4, 9):
            raise KeyboardInterrupt
        return call(self, kit)

    monkeypatch.setattr(trial.Trial, "__call__", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            trials(suite, tmp_path / "broken")
    assert whole.equals(trials(suite, tmp_path / "broken")) and len(started) == 11 + 2


def test_tuned_selects_once_and_stays_apart_from_untuned(tmp_path, refereed):
    suite = classification(attackers=[DFDA, DFDA | {"tuned": False}], selection=QUICK | {"trials": 8})
    (choice,) = benchmark.select(suite, tmp_path, in_process=True).choices
    assert (choice.trials, len(refereed), choice.victim) == (8, 8, "gcn(epochs=30)")
    stored = pd.read_parquet(tmp_path / "selection")
    assert choice.score == stored["score"].max() >= choice.default_score and choice.standard_error > 0
    assert run(suite, tmp_path).choices == [choice] and len(refereed) == 8
    params = {label: json.loads(text) for label, text in rows(tmp_path)[["label", "params"]].values}
    assert params["dfda(iterations=2, tuned)"] == params["dfda(iterations=2)"] | choice.options
    assert sorted(benchmark.leaderboard(tmp_path)["label"]) == sorted(params)


def test_a_choice_is_made_for_each_victim_only_where_the_attack_sees_it(tmp_path):
    attackers = [DFDA | {"space": {"candidates": [2]}}, {"name": "fga", "tuned": True, "space": {"epochs": [3, 5]}}]
    suite = classification(attackers=attackers, victims=[GCN | {"hidden": [4, 8]}], selection=QUICK)
    choices = run(suite, tmp_path).choices
    assert sorted((c.attacker, bool(c.victim)) for c in choices) == [("dfda", True), ("dfda", True), ("fga", False)]
    assert all(c.options in ({"candidates": 2}, {"epochs": 3}, {"epochs": 5}) for c in choices)  # never the defaults


def test_the_printed_choice_pastes_into_a_suite(tmp_path, capsys):
    suite = retrieval(attackers=[CLEAVE], selection=QUICK)
    status, said = command(capsys, "select", saved(tmp_path, suite), "--in-process", "--out", tmp_path / "tuned")
    pasted = YAML(typ="safe", pure=True).load("\n".join(line for line in said.splitlines() if line.startswith("- {")))
    assert status == 0 and "default" in said
    run(suite, tmp_path / "tuned"), run(suite | {"attackers": pasted}, tmp_path / "pasted")
    same = ["params", "target", "rank_after"]
    assert rows(tmp_path / "tuned")[same].equals(rows(tmp_path / "pasted")[same])


RING = Graph(sp.csr_array(np.roll(np.eye(8), 1, 0) + np.roll(np.eye(8), -1, 0)), labels=np.arange(8) % 2)


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        (classification(RING, attackers=[DFDA]), "too small to have validation targets"),
        (retrieval(attackers=[CLEAVE], targets=[PARTS.validation_targets[0]]), "is a validation target"),
        (retrieval(attackers=[CLEAVE | {"space": {"widht": [8]}}]), "did you mean 'width'"),
        (retrieval(attackers=[CLEAVE | {"space": {"width": 8}}]), "give a list of choices"),
        (retrieval(attackers=[CLEAVE | {"tuned": False}]), "needs tuned: true"),
        (retrieval(attackers=[{"name": "degree", "tuned": True}]), "nothing to choose"),
        (retrieval(attackers=["degree"]), "nothing to select"),
        (
            classification(attackers=[{"name": "prbcd", "tuned": True, "space": {"model": ["victim"]}}]),
            "model changes the attack's access",
        ),
    ],
)
def test_errors_come_before_anything_is_written(suite, message, tmp_path):
    with pytest.raises(UserError, match=message):
        benchmark.select(suite, tmp_path / "out", in_process=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("default", "scored"), [(1, 4), (5, 5)])
def test_a_training_past_its_peak_stops_once_the_default_is_scored(tmp_path, monkeypatch, default, scored):
    scores, rung = iter([1.0, 3.0, 2.0, 2.5, 2.0, 9.0]), trial.Rung
    monkeypatch.setattr(trial, "Rung", lambda _, *rest: rung(next(scores), *rest))
    attacker = CLEAVE | {"epochs": default, "narrow": {}, "space": {"epochs": [1, 2, 3, 4, 5, 6]}}
    found = trials(retrieval(attackers=[attacker]), tmp_path)
    assert len(found) == scored and found["default"].sum() == 1
    assert json.loads(found.query("chosen")["options"].item()) == {"epochs": 2}
