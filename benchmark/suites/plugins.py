"""The user's own code, named as `./file.py:Class` or `package.module:Class`. It travels to workers as source."""

import hashlib
import importlib
import importlib.util
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from graphs.cache import cache_folder, write_whole
from graphs.errors import UserError, unknown

MOST_BYTES = 50 * 2**20

_imported: dict[str, str] = {}  # each module's digest when this process first named it


@dataclass(frozen=True, eq=False)
class Plugin:
    """A top-level module or package."""

    module: str
    files: dict[str, bytes]  # by path, below a folder on `sys.path`

    @cached_property
    def digest(self) -> str:
        return _digest(self.files)

    def install(self) -> None:
        """Make this very source importable here."""
        if self.module in sys.modules or (_is_present(self.module) and _installed(self.module).digest == self.digest):
            return
        folder = cache_folder() / "plugins" / self.digest
        for name, content in self.files.items():
            write_whole(folder / name, content)
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()


def load_plugin(reference: str, folder: Path) -> tuple[Any, Plugin]:
    """The class that `reference` names, and the source that defines it."""
    module, _, attribute = reference.rpartition(":")
    try:
        if module.endswith(".py"):
            source = (folder / Path(module).expanduser()).read_bytes()
            # A private name: the file may be called attacks.py, and each edit of it is another module.
            module = f"_graphstress_{_digest({'': source})}"
            plugin = Plugin(module, {f"{module}.py": source})
            plugin.install()
        else:
            plugin = _installed(module.partition(".")[0])
        loaded = importlib.import_module(module)
    except Exception as error:
        raise UserError(f"cannot load {reference}: {type(error).__name__}: {error}") from error
    if _imported.setdefault(plugin.module, plugin.digest) != plugin.digest:
        raise UserError(f"{plugin.module} has changed since it was imported; restart Python to run its new source")
    if not isinstance(found := getattr(loaded, attribute, None), type):
        classes = [name for name, member in vars(loaded).items() if isinstance(member, type)]
        raise UserError(f"{reference}: {unknown('class', attribute, classes)}")
    return found, plugin


def _is_present(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _installed(module: str) -> Plugin:
    spec = importlib.util.find_spec(module)
    if spec is None:
        raise ModuleNotFoundError(f"no module named {module!r} is installed; name a file as ./file.py:Class")
    if spec.submodule_search_locations:
        root = Path(next(iter(spec.submodule_search_locations)))
        paths = [path for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    else:
        root = Path(str(spec.origin))
        paths = [root]
    if sum(path.stat().st_size for path in paths) > MOST_BYTES:
        raise UserError(f"the package is over {MOST_BYTES >> 20} MB; import the class from a short file instead")
    return Plugin(module, {path.relative_to(root.parent).as_posix(): path.read_bytes() for path in paths})


def _digest(files: dict[str, bytes]) -> str:
    hasher = hashlib.sha256()
    for name, content in sorted(files.items()):
        hasher.update(f"{name} {len(content)}".encode() + content)
    return hasher.hexdigest()[:16]
