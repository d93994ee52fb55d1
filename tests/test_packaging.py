import os
import subprocess
import sys
from pathlib import Path


def test_the_wheel_works_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = ["pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run([sys.executable, "-m", *install, "--target", site, Path(__file__).parents[1]], check=True)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True).stdout

    assert run(sys.executable, "-c", "import benchmark; print(benchmark.__file__)").startswith(str(site))
    narrowed = ["--victim", "gcn", "--attacker", "random", "--budget", "1", "--seed", "0"]
    assert "1 run" in run(site / "bin/graphstress", "run", "demo", "--in-process", *narrowed)
    source = Path(__file__).parents[1] / "benchmark"
    for resource in (path for path in source.rglob("*.*") if "__pycache__" not in path.parts):
        assert (site / "benchmark" / resource.relative_to(source)).is_file()
