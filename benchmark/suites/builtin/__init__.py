"""The suites that ship with graphstress. The first line of each file sums it up."""

from pathlib import Path

BUILTIN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
