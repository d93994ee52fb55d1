"""The spaces of the built-in attacks. An attack of one's own declares its space on its class."""

from typing import Any, get_args

from attacks.contract.attack import Attack
from attacks.dfda import Optimiser

_LEARNING_RATE = {"low": 1e-3, "high": 0.05, "log": True}
_EDGE_DROP = {"low": 0.0, "high": 0.6}

_LABELLED_SURROGATE = {
    "hidden": [16, 32, 64],
    "learning_rate": _LEARNING_RATE,
    "weight_decay": [0.0, 5e-5, 5e-4, 5e-3],
}
_STUDENT = {"hidden": [128, 256, 512], "learning_rate": _LEARNING_RATE, "epochs": [25, 50, 100, 200]}

# By task, then by attack.
SPACES: dict[str, dict[str, dict[str, Any]]] = {
    "classification": {
        "dfda": {"optimiser": list(get_args(Optimiser))},
        "nettack": _LABELLED_SURROGATE,
        "fga": _LABELLED_SURROGATE,
        "sga": _LABELLED_SURROGATE,
        "prbcd": _LABELLED_SURROGATE | {"step_size": [0.1, 0.3, 1.0, 3.0, 10.0]},
    },
    "retrieval": {
        "dfda": {"optimiser": list(get_args(Optimiser))},
        "cleave": {
            "edge_drop_1": _EDGE_DROP,
            "edge_drop_2": _EDGE_DROP,
            "epochs": [25, 50, 100, 200, 300, 600],
            "width": [128, 256, 512],
            "degree_exponent": {"low": 0.0, "high": 1.5},
            "query": [None, "1hop", "2hop", "blend"],
        },
        "sever": {"epochs": [100, 200, 400, 600, 1000], "width": [128, 256], "power": {"low": 0.2, "high": 1.0}},
        "agpoa": _STUDENT,
        "nettack": _STUDENT,
        "nag_r": _STUDENT,
        "rlp": {"width": [32, 64, 128], "learning_rate": _LEARNING_RATE, "epochs": [125, 250, 500, 1000, 2000]},
    },
}


def builtin_space(name: str, task: str, attack: Attack) -> dict[str, Any]:
    """Empty for an attack with nothing to choose."""
    space = SPACES[task].get(name, {})
    if getattr(attack, "model", None) == "victim":  # it trains no surrogate
        return {option: values for option, values in space.items() if option not in _LABELLED_SURROGATE}
    return space
