from pathlib import Path

import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

ROOT = Path(__file__).parents[3]


def test_ray_accepts_the_launcher_file():
    config = prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert "0.0.0.0" not in str(config)
    for role in ("head", "worker"):
        assert "--constraint ~/graphstress/constraints.txt" in str(config[f"{role}_setup_commands"])
    assert (ROOT / config["file_mounts"]["~/graphstress"] / "constraints.txt").is_file()
    kinds = config["available_node_types"]
    assert "GPU" not in kinds.pop(config["head_node_type"])["resources"]
    assert [kind["resources"].get("GPU", 0) for kind in kinds.values()] == [0, 1]
    assert all(kind["resources"]["CPU"] and kind["min_workers"] == 0 < kind["max_workers"] for kind in kinds.values())
