"""Times graphstress beside its peers, at equal threads, on the same work, and checks that the answers agree.

python -m tests.speed [--device cuda] [--threads N] [PART ...]
"""

import argparse
import pkgutil

import torch
from threadpoolctl import threadpool_limits

# Each yields rows, given a device.
SIDE_BY_SIDE = {
    **{name: f"classification:{name}" for name in ("scoring", "dfda", "surrogate_attacks", "poisoning", "defences")},
    **{name: f"retrieval:{name}" for name in ("rank", "cleave", "training", "quality")},
    "modules": "modules:rows",
    "suite": "whole_suite:rows",
}
ON_GPU = ("rank", "training", "quality")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(SIDE_BY_SIDE))
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    print(f"{'':58}{'baseline':>9} {'ours':>9}")
    for part in options.parts or (ON_GPU if options.device.type == "cuda" else SIDE_BY_SIDE):
        rows = pkgutil.resolve_name(f"tests.speed.{SIDE_BY_SIDE[part]}")
        with threadpool_limits(options.threads):
            for row in rows(options.device):
                print(row, flush=True)


if __name__ == "__main__":
    main()
