"""The columns of a result folder's Parquet files. docs/results.md explains each."""

import pyarrow as pa

FORMAT_VERSION = 1

_TEXT, _COUNT, _REAL = pa.string(), pa.int64(), pa.float64()

# Cells that agree on these and on `budget_rule` are comparable; `label` and `seed` tell them apart.
SETTING = ("task", "scenario", "perturb", "query", "dataset", "victim")
AXES = (*SETTING, "attacker", "label", "budget_rule", "seed")

ROWS = pa.schema(
    {
        "task": _TEXT,
        "scenario": _TEXT,
        "perturb": _TEXT,  # structure, features or both
        "query": _TEXT,  # retrieval only
        "dataset": _TEXT,
        "victim": _TEXT,  # with the options that set it apart: gcn_svd(rank=50)
        "attacker": _TEXT,
        "access": _TEXT,  # sorted and joined: graph+labels
        "budget": _COUNT,  # the flips that this target was allowed
        "budget_rule": _TEXT,  # as the suite states it: 5, degree or 0.5*degree
        "seed": _COUNT,
        "cell": _TEXT,
        "params": _TEXT,
        "label": _TEXT,  # dfda, dfda(iterations=10) or dfda(tuned)
        "graph": _TEXT,  # digest of the graph's content
        "protocol": _TEXT,  # digest of the graph, split, target rule and victim's method
        "method": _TEXT,  # digest of the attacker's options, version and source
        "model": _TEXT,
        "clean_score": _REAL,
        "target": _COUNT,
        "degree": _COUNT,
        "edges_added": pa.list_(_COUNT),
        "edges_removed": pa.list_(_COUNT),
        "features_flipped": pa.list_(_COUNT),
        "queries": _COUNT,
        "seconds": _REAL,
        "setup_seconds": _REAL,  # shared by the cell's targets, and repeated in each row
        "success": pa.bool_(),
        "true_class": _COUNT,
        "margin_before": _REAL,
        "margin_after": _REAL,
        "misled": pa.bool_(),
        "probabilities_before": pa.list_(pa.float32()),
        "probabilities_after": pa.list_(pa.float32()),
        "rank_before": _COUNT,
        "rank_after": _COUNT,
        "position_change": _COUNT,
        "loss_trace": pa.list_(pa.float32()),  # the lowest loss in each round of queries
    }
)

PLAN = pa.schema([*(ROWS.field(axis) for axis in AXES), pa.field("file", _TEXT)])

# A row for each trial and epoch count at which it was scored.
TRIALS = pa.schema(
    {
        "study": _TEXT,
        "dataset": _TEXT,
        "victim": _TEXT,  # null where the choice serves every victim
        "attacker": _TEXT,
        "label": _TEXT,
        "trial": _COUNT,
        "options": _TEXT,
        "score": _REAL,  # higher is better
        "standard_error": _REAL,  # of the score, over the targets
        "seconds": _REAL,
        "default": pa.bool_(),
        "stopped_early": pa.bool_(),
        "chosen": pa.bool_(),
    }
)
