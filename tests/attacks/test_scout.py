from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp

from attacks.contract.testing import Bench, check_attack
from attacks.contract.view import View
from attacks.parts.belief import Belief
from attacks.parts.sketch import Flips, Sketch
from attacks.scout import Scout
from attacks.whitebox import Whitebox
from graphs.edits import PAD, Edits
from graphs.errors import UserError
from graphs.graph import Graph
from graphs.synthetic import generate
from victims.classifiers.gcn import GCN
from victims.classifiers.jaccard import GCNJaccard, pruned
from victims.encoders.retrievers import GRACE
from victims.tasks.classification import Classification
from victims.tasks.retrieval import Retrieval
from victims.tasks.targets import TargetRule

GRAPH = generate(300, 5, classes=3, features=200, seed=0)
SETTINGS = {
    "structure": (GRAPH, Classification(), GCN(epochs=40)),
    "features": (GRAPH, Classification("features"), GCN(epochs=40)),
    "both": (GRAPH, Classification("both"), GCN(epochs=40)),
    "featureless": (replace(GRAPH, features=None), Classification(), GCN(epochs=40)),
    "jaccard": (GRAPH, Classification(), GCNJaccard(epochs=40, threshold=0.04)),
    "retrieval": (GRAPH, Retrieval(), GRACE(epochs=10, hidden=32, width=16)),
}


@cache
def setting(name):
    bench = Bench(*SETTINGS[name])
    return bench, TargetRule(count=6).choose(bench.graph, bench.parts.validation_targets, bench.victim, seed=0)


def test_keeps_the_contract():
    check_attack(Scout(queries=6))


def test_needs_a_query():
    with pytest.raises(UserError, match="queries"):
        Scout.parse({"queries": 0}, "scout")


@pytest.mark.parametrize("name", SETTINGS)
def test_nearly_matches_the_whitebox(name):
    bench, targets = setting(name)
    clean = bench.victim.loss(Edits.at(targets))
    scout, whitebox = (bench.run(attack, targets, 2).edits for attack in (Scout(queries=60), Whitebox()))
    assert (clean - bench.victim.loss(scout)).sum() > 0.85 * (clean - bench.victim.loss(whitebox)).sum() > 0


@pytest.mark.parametrize("name", ["structure", "jaccard", "retrieval"])
@pytest.mark.parametrize("queries", [1, 2, 5, 23])
def test_edits_within_its_queries(name, queries):
    bench, targets = setting(name)
    attempts = bench.run(Scout(queries=queries), targets[:3], 3)
    assert attempts.queries.max() == queries
    assert attempts.edits.sizes.any()


def test_a_target_learns_nothing_from_others():
    bench, targets = setting("structure")
    together, alone = (bench.run(Scout(queries=10), some, 3).edits for some in (targets, targets[-1:]))
    assert np.array_equal(together.partners[-1], alone.partners[0])


def test_adds_only_edges_that_the_defence_keeps():
    bench, targets = setting("jaccard")
    for edit in bench.run(Scout(queries=30), targets, 3).edits:
        target, partners, _ = edit.single()
        added = np.setdiff1d(partners, GRAPH.neighbours(target))
        assert len(added) and np.isin(added, pruned(GRAPH.edited(edit), 0.04).neighbours(target)).all()


def test_asks_about_no_set_twice():
    bench, _ = setting("retrieval")
    assert bench.run(Scout(), np.flatnonzero(GRAPH.degrees == 3)[:2], 5).queries.tolist() == [2**3] * 2


@pytest.mark.parametrize("features", [None, np.zeros((8, 2)), np.linspace(-50, 50, 8)[:, None]])
def test_a_budget_beyond_a_tiny_graph(features):
    path = sp.eye_array(8, k=1)
    bench = Bench(Graph(path + path.T, features, np.arange(8) // 4), Classification(), GCN(epochs=2))
    edits = bench.run(Scout(queries=40), [0, 3], 20).edits
    assert (bench.victim.loss(edits) <= bench.victim.loss(Edits.at([0, 3])) + 1e-5).all()


@pytest.mark.parametrize("chosen", [[PAD], [0], [0, 1], [7, 20], [1, 12, 29, 33]])
def test_the_sketch_is_the_propagated_row(chosen):
    rng, ring = np.random.default_rng(0), sp.eye_array(30, k=1) + sp.eye_array(30, k=29)
    graph, target = Graph(ring + ring.T, rng.random((30, 9)) < 0.4), 1
    sketch = Sketch(graph, rng)
    view = View(Classification("both"), graph, None, None, 0, None, {}, {}, target, 4, rng, sketch, None)
    flips, sets = Flips(view, view.partners), np.array([chosen])
    edited = graph.edited(flips.edits(sets))
    plain = edited.normalised() @ edited.normalised() @ edited.inputs @ sketch.basis
    np.testing.assert_allclose(flips.rows(flips.totals(sets))[0], plain[target], atol=1e-5)


def test_the_belief_centres_on_ridge_regression():
    rng = np.random.default_rng(0)
    sets, spreads = np.array([[0, 1], [2, PAD], [1, 3], [0, 2]]), np.array([0.5, 1, 2, 0.3, 0])
    rows, scales, outputs = rng.normal(size=(4, 3)), rng.random((4, 1)), rng.normal(size=(4, 2))
    belief = Belief(spreads, noise=0.1)
    belief.observe(sets, rows, scales, outputs)
    design = np.hstack([rows, scales * np.eye(5)[sets].sum(1) * spreads])
    plain = np.linalg.solve(design.T @ design + 0.1**2 * np.eye(8), design.T @ outputs).T * np.r_[1, 1, 1, spreads]
    np.testing.assert_allclose(np.hstack(belief.sample(rng, np.arange(2), boldness=0)), plain, atol=1e-4)
