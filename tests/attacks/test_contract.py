import gc
import pkgutil
import re
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest

from attacks import Attack, check_attack
from attacks.catalogue import ATTACKS
from attacks.contract.testing import CPU, _bench
from attacks.contract.view import BrokenContract
from attacks.surrogates.classifiers import LinearGCN
from attacks.surrogates.student import Student
from graphs.edits import Edits
from graphs.graph import Graph
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval

DOCS = Path(__file__).parents[2] / "docs"
QUICK = {"epochs": 3, "iterations": 3, "steps": 3, "queries": 8, "width": 16, "hidden": 16, "exhaustive": 200}
EDGES, RETRIEVAL = Classification(), Retrieval()


def attack_that(play, access=(), needs=None):
    members = {"run": lambda self, view: play(view), "needs": lambda self, problem: needs or {}, "access": access}
    return type("Probe", (Attack,), members | {"__module__": __name__})()


@pytest.mark.parametrize("name", ATTACKS)
def test_every_builtin_attack_keeps_the_contract(name):
    for cls in {pkgutil.resolve_name(ATTACKS[name][0]).for_task(task) for task in ("classification", "retrieval")}:
        check_attack(cls(**{option: value for option, value in QUICK.items() if option in cls.model_fields}))


def asking(edits):
    def play(view):
        yield edits(view)
        return view.edits()

    return play


def stranger(view):
    return np.setdiff1d(range(view.graph.num_nodes), [view.target, *view.partners])[0]


@pytest.mark.parametrize(
    ("task", "access", "play", "message"),
    [
        (EDGES, (), lambda view: view.edits(view.partners[:3]), "3 flips at target .* over the budget of 2"),
        (Classification("both"), (), lambda view: view.edits(view.partners[:2], [0]), "over the budget"),
        (EDGES, "queries", asking(lambda view: view.edits(view.partners[:3])), "over the budget"),
        (RETRIEVAL, (), lambda view: view.edits([stranger(view)]), "retrieval permits only deletions"),
        (RETRIEVAL, "queries", asking(lambda view: view.edits([stranger(view)])), "only deletions"),
        (EDGES, (), lambda view: view.edits([view.target]), "a self-loop"),
        (EDGES, (), lambda view: view.edits(view.partners[[0, 0]]), "the same edge twice"),
        (EDGES, (), lambda view: view.edits([view.graph.num_nodes]), "a node that the graph does not have"),
        (EDGES, (), lambda view: view.edits([], [0]), "a feature, with perturb: structure"),
        (EDGES, "queries", asking(lambda view: Edits.at(view.partners[0])), "another node than its target"),
        (EDGES, (), lambda view: [1], r"must give view.edits\(...\), not list"),
        (EDGES, (), lambda view: view.edits(view.partners[:2, None]), "exactly one edit set"),
        (EDGES, "weights", asking(lambda view: view.edits()), "reaches for 'queries'"),
        (EDGES, "queries", lambda view: view.label, "reaches for 'labels'"),
        (EDGES, "weights", lambda view: view.labels, "reaches for 'labels'"),
        (EDGES, "labels", lambda view: view.all_labels, "reaches for 'all_labels'"),
        (EDGES, "weights", lambda view: view.proxy, "reaches for 'proxy'"),
        (EDGES, ("proxy", "queries"), lambda view: view.victim, "reaches for 'weights'"),
        (EDGES, "label", lambda view: view.edits(), "did you mean 'labels'"),
    ],
)
def test_a_breach_is_named(task, access, play, message):
    bench = _bench(task, CPU)
    with pytest.raises(BrokenContract, match=message):
        bench.run(attack_that(play, access), bench.parts.test_targets[:2], 2)


@pytest.mark.parametrize(
    ("recipe", "message"), [(LinearGCN(), "trains on labels"), (Student(), "learns from the proxy"), (1, "not int")]
)
def test_a_surrogate_learns_nothing_beyond_the_access(recipe, message):
    with pytest.raises(BrokenContract, match=message):
        check_attack(attack_that(lambda view: view.edits(), needs={"mine": recipe}))


def test_edits_that_do_not_repeat_are_caught():
    shared = np.random.default_rng(0)
    with pytest.raises(BrokenContract, match="same seed gave other edits"):
        check_attack(attack_that(lambda view: view.edits(shared.permutation(view.partners)[:1])))


def reachable(root):
    found, queue = {}, [root]
    while queue:
        if id(item := queue.pop()) not in found and not isinstance(item, type | ModuleType | FunctionType):
            found[id(item)] = item
            queue += [item.base] if isinstance(item, np.ndarray) else gc.get_referents(item)
    return found


@pytest.mark.parametrize("task", [EDGES, RETRIEVAL])
@pytest.mark.parametrize("access", ["graph", "labels", "all_labels", "proxy", "queries", "weights"])
def test_nothing_reachable_from_the_view_goes_beyond_the_access(task, access):
    bench, views = _bench(task, CPU), []
    needs = {"labels": {"mine": LinearGCN(epochs=2)}, "proxy": {"mine": Student(epochs=2)}}.get(access)
    attack = attack_that(lambda view: views.append(view) or view.edits(), access, needs)
    bench.run(attack, bench.parts.test_targets[:1], 1)
    found = reachable(views[0])
    assert (id(bench.victim.network) in found) == (access == "weights")
    assert (id(bench.proxy.network) in found) == (access == "proxy")
    assert (id(bench.graph.labels) in found) == (access == "all_labels")
    assert all(item.labels is None for item in found.values() if isinstance(item, Graph))
    assert (views[0].own_label is not None) == ("labels" in access)
    if access == "labels":
        assert np.array_equal(np.flatnonzero(views[0].labels >= 0), bench.parts.labelled)


def test_an_attack_cannot_change_the_graph_or_the_split():
    def vandalise(view):
        view.split.test[:] = view.test_targets[:] = 0
        view.graph.adjacency.data[:] = 0

    bench = _bench(EDGES, CPU)
    with pytest.raises(ValueError, match="read-only"):
        bench.run(attack_that(vandalise), [0], 1)
    assert bench.parts.test_targets.any() and bench.parts.split.test.any()


def test_the_attacks_in_the_manual_work():
    names = {"__name__": __name__}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / "own-attack.md").read_text("utf-8"), re.DOTALL):
        exec(block, names)
    for name in ("Unlike", "BestOfTwenty", "OneGoodEdge"):
        check_attack(names[name]())
