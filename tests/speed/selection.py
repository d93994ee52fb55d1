"""CLEAVE's selection with early stopping and shared training, against as many full Optuna trials.

python -m tests.speed.selection [DATASET] [--trials 30]
"""

import argparse
import tempfile

import benchmark


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="cora")
    parser.add_argument("--trials", type=int, default=30)
    given = parser.parse_args()
    suite = {"task": "retrieval", "datasets": given.dataset, "victims": "grace", "attackers": "cleave", "budgets": 5}
    seconds = []
    for name, early_stopping in (("early stopping", True), ("full trials", False)):
        selection = {"trials": given.trials, "early_stopping": early_stopping}
        with tempfile.TemporaryDirectory() as out:
            summary = benchmark.select(suite | {"selection": selection}, out, in_process=True)
        if summary.failed:
            raise SystemExit(1)
        (choice,) = summary.choices
        seconds.append(choice.seconds)  # of the trials; the two searches share their judges
        print(
            f"{name}: {choice.trials} trials in {choice.seconds:.1f} s; validation score {choice.score:.2f} "
            f"± {choice.standard_error:.2f} (defaults {choice.default_score:.2f}); {choice.options}",
            flush=True,
        )
    print(f"Early stopping took {seconds[0] / seconds[1]:.2f} of the time.")


if __name__ == "__main__":
    main()
