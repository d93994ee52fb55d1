import errno
import os
from pathlib import Path

import pytest

from graphs import UserError
from graphs.cache import cache_folder, write_whole


def test_the_environment_chooses_the_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPHSTRESS_CACHE", "here")
    assert cache_folder() == tmp_path / "here"
    monkeypatch.delenv("GRAPHSTRESS_CACHE")
    assert "graphstress" in cache_folder().parts


def test_a_full_disk_is_named_and_leaves_the_old_file(monkeypatch, tmp_path):
    path = tmp_path / "new" / "file"
    write_whole(path, b"old")

    def fill_up(file, content):
        file.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UserError, match=f"cannot write {path}: No space"):
        write_whole(path, b"new")
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"
