"""Whole-file reads and writes under a local path or an object-store URI."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from graphs.errors import UserError

Location = str | os.PathLike[str]


class Storage:
    """Files appear whole or not at all, and no message shows the credentials in a URI."""

    def __init__(self, location: Location) -> None:
        location = os.fspath(location)
        self.shown, self._secrets = location, []
        if "://" in location:
            scheme, _, rest = location.partition("://")
            credentials, _, rest = rest.rpartition("@")
            place, _, query = rest.partition("?")  # which may hold a token
            self.shown, self._secrets = f"{scheme}://{place}", [query, *credentials.split(":")]
            with self.explained("open", ""):
                self.filesystem, root = fs.FileSystem.from_uri(location)
        else:
            self.filesystem, root = fs.LocalFileSystem(), Path(location).expanduser().resolve().as_posix()
        self.root = root.rstrip("/")
        self.is_local = isinstance(self.filesystem, fs.LocalFileSystem)

    def path(self, name: str) -> str:
        """Where `self.filesystem` finds `name`."""
        return f"{self.root}/{name}"

    def exists(self, name: str) -> bool:
        with self.explained("read", name):
            info = self.filesystem.get_file_info(self.path(name))
        return info.type != fs.FileType.NotFound and info.size != 0

    def names(self, folder: str) -> list[str]:
        """The finished files in `folder`, sorted."""
        with self.explained("list", folder):
            found = self.filesystem.get_file_info(fs.FileSelector(self.path(folder), allow_not_found=True))
        return sorted(info.base_name for info in found if info.is_file and info.size and info.base_name[0] not in "._")

    def read(self, name: str) -> bytes:
        with self.explained("read", name), self.filesystem.open_input_stream(self.path(name)) as file:
            return file.read()

    def read_table(self, name: str) -> pa.Table:
        with self.explained("read", name):
            return pq.ParquetFile(pa.BufferReader(self.read(name))).read()

    def write(self, name: str, content: bytes) -> None:
        with self.explained("write", name):
            if not self.is_local:  # an upload is whole, or empty if it was interrupted, which counts as absent
                with self.filesystem.open_output_stream(self.path(name)) as upload:
                    upload.write(content)
                return
            final = Path(self.path(name))
            final.parent.mkdir(parents=True, exist_ok=True)
            draft = final.with_name(f".{final.name}.{uuid.uuid4().hex}.draft")  # Parquet readers skip dot files
            try:
                with draft.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(final)
            finally:
                draft.unlink(missing_ok=True)

    def drafts(self) -> list[Path]:
        """The local files that are being written, or that a killed run has left."""
        return list(Path(self.root).glob("**/.*.draft"))

    def write_table(self, name: str, table: pa.Table) -> None:
        self.write(name, as_parquet(table))

    def move(self, name: str, new_name: str) -> None:
        with self.explained("move", name), suppress(FileNotFoundError):  # another run may have moved it
            if self.is_local:
                Path(self.path(new_name)).parent.mkdir(exist_ok=True)
            self.filesystem.move(self.path(name), self.path(new_name))

    def delete(self, name: str) -> None:
        with self.explained("delete", name), suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path(name))

    @contextmanager
    def explained(self, verb: str, name: str) -> Iterator[None]:
        """Turns a failure to `verb` this file into a message without credentials."""
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            cause = str(error)
            for secret in filter(None, self._secrets):
                cause = cause.replace(secret, "***").replace(unquote(secret), "***")
            raise UserError(f"cannot {verb} {self.shown}/{name}: {cause}") from None


def as_parquet(table: pa.Table) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, compression="zstd", store_schema=False)
    return buffer.getvalue().to_pybytes()
