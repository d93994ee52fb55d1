"""Where prepared graphs and trained weights are kept, and how files get there whole."""

import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import platformdirs

from graphs.errors import UserError


def cache_folder() -> Path:
    """`GRAPHSTRESS_CACHE`, or else the platform's cache folder. It need not exist yet."""
    chosen = os.environ.get("GRAPHSTRESS_CACHE") or platformdirs.user_cache_dir("graphstress")
    return Path(chosen).expanduser().absolute()


def write_whole(path: Path, content: bytes) -> None:
    """Write aside, then rename, so that `path` is complete or absent. Missing folders are made."""
    aside = path.with_name(f".{uuid4().hex}.partial")  # readers of Parquet folders skip dot files
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        aside.write_bytes(content)
        aside.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            aside.unlink()
