"""Trained weights, in the result folder and in the cache."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from benchmark.results.folder import Folder
from benchmark.work.job import Trained
from graphs.cache import cache_folder, write_whole
from graphs.errors import UserError
from graphs.hashing import digest_arrays
from victims.recipe import Weights


class WeightStore:
    """The folder's copy comes first, because training again elsewhere would not give the same bits."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.files: dict[str, str] = {}  # by key, and by digest
        for file in reversed(folder.names("models")):
            self._index(file)

    def find(self, key: str) -> Trained | None:
        cached = _decode(self._cached(key))
        if key in self.files:
            file = f"models/{self.files[key]}"
            if stored := _decode(self.folder.read(file)):
                return stored[1]
            if not (cached and cached[1].digest in file):
                raise self._damaged(file)
        return self.keep(key, cached[0], cached[1].seconds) if cached else None

    def keep(self, key: str, weights: Weights, seconds: float) -> Trained:
        weights = {name: np.asarray(array, order="C") for name, array in weights.items()}
        trained = Trained(digest_arrays(weights), seconds)
        content = safetensors.numpy.save(weights, {"digest": trained.digest, "seconds": repr(seconds)})
        self.folder.write(f"models/{key}-{trained.digest}.safetensors", content)
        self._index(f"{key}-{trained.digest}.safetensors")
        write_whole(_cache_path(key), content)
        return trained

    def read(self, digest: str) -> Weights:
        if digest not in self.files:
            raise UserError(f"{self.folder.shown}/models lacks the weights {digest}")
        file = f"models/{self.files[digest]}"
        if stored := _decode(self.folder.read(file)):
            return stored[0]
        raise self._damaged(file)

    def _index(self, file: str) -> None:
        self.files |= dict.fromkeys(file.removesuffix(".safetensors").split("-"), file)

    def _cached(self, key: str) -> bytes:
        with suppress(OSError):
            return _cache_path(key).read_bytes()
        return b""

    def _damaged(self, file: str) -> UserError:
        return UserError(f"{self.folder.shown}/{file} is damaged; restore it, or delete it to train that model again")


def _cache_path(key: str) -> Path:
    return cache_folder() / "models" / f"{key}.safetensors"


def _decode(content: bytes) -> tuple[Weights, Trained] | None:
    """None unless the weights are whole."""
    with suppress(SafetensorError, ValueError, KeyError):
        weights = safetensors.numpy.load(content)
        recorded = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        if digest_arrays(weights) == recorded["digest"]:
            return weights, Trained(recorded["digest"], float(recorded["seconds"]))
    return None
