import pkgutil

import pytest

from attacks.catalogue import ATTACKS
from attacks.cleave import Cleave
from graphs.errors import UserError
from search_spaces.builtin import SPACES
from search_spaces.criterion import judged_on
from search_spaces.space import Space


def parse(**dimensions):
    return Space.parse(dimensions, Cleave(), "space")


@pytest.mark.parametrize(("task", "name"), [(task, name) for task in SPACES for name in SPACES[task]])
def test_builtin_spaces_fit_their_attacks_and_hold_the_defaults(task, name):
    cls = pkgutil.resolve_name(ATTACKS[name][0]).for_task(task)
    for dataset in ("", *cls.presets):
        attack = cls.parse({}, name, dataset)
        assert Space.parse(SPACES[task][name], attack, name).holds(dict(attack)), dataset


def test_a_range_takes_the_type_of_its_option():
    found = parse(degree_exponent={"low": 0, "high": 1}, width={"low": 8.0, "high": 64.0}).distributions()
    assert [type(each).__name__ for each in found.values()] == ["FloatDistribution", "IntDistribution"]


def test_rounding_stays_in_the_range_and_spares_choices():
    space = parse(edge_drop_1={"low": 0.12345, "high": 0.5}, edge_drop_2=[0.1, 0.12345])
    assert space.from_params({"edge_drop_1": 0.12346, "edge_drop_2": 1}) == dict.fromkeys(space.dimensions, 0.12345)
    assert space.from_params({"edge_drop_1": 0.23456, "edge_drop_2": 0}) == {"edge_drop_1": 0.235, "edge_drop_2": 0.1}


def test_small_spaces_are_grids_and_epochs_cost_no_trials():
    others, epochs = parse(width=[8, 16, 8], epochs=[9, 3], fill=[True, False]).split_resource()
    assert epochs == [3, 9] and len(others.grid(4)) == 4 and others.grid(3) is None
    assert parse(width={"low": 1, "high": 2}).grid(100) is None


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "give a list of choices"),
        ([0.1, 1.5], "less than 1"),
        ({"low": 0.5, "high": 0.1}, "low below high"),
        ({"low": 0, "high": 0.5, "log": True}, "low above 0"),
        ({"low": 0, "hihg": 0.5}, "did you mean 'high'"),
        ({"low": 0}, "high: is required"),
        ({"low": 0, "high": 2}, "less than 1"),
    ],
)
def test_malformed_dimensions(values, message):
    with pytest.raises(UserError, match=f"edge_drop_1: .*{message}"):
        parse(edge_drop_1=values)


def test_an_attack_is_judged_on_no_more_than_it_may_see():
    kinds = ("graph", "labels", "all_labels", "proxy", "queries", "weights")
    assert [judged_on({kind}) for kind in kinds] == ["own", "own", "own", "proxy", "victim", "victim"]
