"""A CSV, TSV or Parquet file as cells of text, so that ids such as 007 and NA stay as they were written."""

import gzip
import json
import re
import unicodedata
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from graphs.errors import UserError
from graphs.normalise import LIMITS, check_size

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".edges", ".edgelist")
OPENING = 50  # rows in which the separator and the header are looked for
BOOLEANS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Table:
    cells: np.ndarray  # [rows, columns] of str, a header included; no row or column is wholly empty
    lines: np.ndarray  # each row's number in the file
    is_parquet: bool = False  # if so, the first row is the header for certain

    def __getitem__(self, rows: slice | np.ndarray) -> "Table":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def place(self, row: int) -> str:
        return f"{'row' if self.is_parquet else 'line'} {self.lines[row]}"

    def names(self, row: int) -> list[str]:
        """A row read as a header, in which case, spaces and punctuation do not matter."""
        return [re.sub(r"[\W_]", "", cell.lower()) for cell in self.cells[row]]

    def header_with(self, *columns: Collection[str]) -> int | None:
        """The first row that has one of the names of each of `columns`."""
        rows = range(1 if self.is_parquet else min(OPENING, len(self.cells)))
        return next((row for row in rows if all(set(self.names(row)) & set(one) for one in columns)), None)

    def column(self, header: int, names: Collection[str]) -> int | None:
        """The column that has one of `names`."""
        found = [column for column, name in enumerate(self.names(header)) if name in names]
        if len(found) > 1:
            first, second = self.cells[header, found[:2]]
            raise UserError(f"the columns {first!r} and {second!r} mean the same; rename or remove one")
        return found[0] if found else None

    def refuse(self, cells: np.ndarray, bad: np.ndarray, problem: str) -> None:
        """Stop at the first of `cells` that is `bad`. They are one or more of this table's columns."""
        if bad.any():
            first = np.unravel_index(bad.argmax(), bad.shape)
            raise UserError(f"{self.place(int(first[0]))}: {problem.format(cells[first])}")

    def numbers(self, columns: list[int], titles: Any) -> np.ndarray:
        """The finite values of `columns`, written with decimal points or decimal commas."""
        cells = self.cells[:, columns]
        codes, texts = pd.factorize(cells.ravel())
        codes = codes.reshape(cells.shape)
        if commas := [text for text in texts if re.fullmatch(r"[-+\d.]*\d,\d[-+\d.,eE]*", text)]:
            could_be_thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+", text) for text in commas)
            if could_be_thousands or any("." in text for text in texts):
                problem = "the comma in {!r} may mark decimals or thousands; write 1234.5 throughout"
                self.refuse(cells, cells == commas[0], problem)
        values = np.array([number(text) for text in texts])[codes]
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise UserError(
                f"{self.place(row)}, column {titles[column]!r}: {cells[row, column]!r} is not a finite number"
            )
        return values


def number(text: str) -> float:
    """NaN for anything that is not a number."""
    try:
        return float(BOOLEANS.get(text.lower(), text.replace(",", ".")))
    except ValueError:
        return np.nan


def each(function: Callable[[Any], Any], cells: np.ndarray, dtype: type = bool) -> np.ndarray:
    """`function` of every cell. It runs once for each distinct text, as tables repeat themselves."""
    codes, texts = pd.factorize(cells.ravel())
    return np.array([function(text) for text in texts], dtype)[codes].reshape(cells.shape)


def read_table(path: Path) -> Table:
    name = path.name.lower()
    is_parquet = name.endswith((".parquet", ".pq"))
    if not is_parquet and not name.removesuffix(".gz").endswith(TEXT_SUFFIXES):
        raise UserError(f"a table must end in .parquet, or in {', '.join(TEXT_SUFFIXES)} with or without .gz")
    check_size(bytes=path.stat().st_size)
    try:
        cells = each(_tidy, _parquet_cells(path) if is_parquet else _text_cells(path), object)
    except UnicodeError as error:
        raise UserError(f"the text is not UTF-8 or UTF-16; save it as UTF-8 ({error})") from error
    except (pa.ArrowException, pd.errors.ParserError, EOFError, zlib.error) as error:
        raise UserError(f"not a readable table ({str(error).strip()})") from error
    filled = cells != ""
    rows = np.flatnonzero(filled.any(1))
    if not len(rows):
        raise UserError("the table is empty")
    return Table(cells[rows][:, filled.any(0)], rows + (not is_parquet), is_parquet)


def _tidy(text: str) -> str:
    """One spelling for texts that look alike."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def _parquet_cells(path: Path) -> np.ndarray:
    with pq.ParquetFile(path) as file:
        check_size(cells=file.metadata.num_rows * file.metadata.num_columns)
        fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
        if nested := [field.name for field in fields if pa.types.is_nested(field.type)]:
            raise UserError(f"column {nested[0]!r} holds lists or records; give each value its own column")
        table = file.read([field.name for field in fields])
    cells = np.empty((len(table) + 1, table.num_columns), object)
    cells[0] = table.column_names
    for position, column in enumerate(table.columns):
        cells[1:, position] = column.cast(pa.string()).fill_null("").to_pandas(deduplicate_objects=True)
    return cells


def _text_cells(path: Path) -> np.ndarray:
    """A row for every line, so that messages can name it. Comments become empty rows."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        content = file.read(LIMITS["bytes"] + 1)
    check_size(bytes=len(content))
    text = content.decode(json.detect_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise UserError("the file holds binary data, not text")
    declared = re.match(r'"?sep=(.)"?[ \t,;]*\n', text, re.IGNORECASE)  # Excel's hint
    rows = re.sub(r"(?m)^ *[#%].*", "", "\n" + text[declared.end() :] if declared else text)
    opening = [re.sub(r'"[^"]*"', "_", line[0]) for line in islice(re.finditer(r"\S.*|\t.*", rows), OPENING)]
    if not opening:
        raise UserError("the table is empty")
    separator = declared[1] if declared else _separator(opening)
    if hashtag := re.search(rf"(?m)^ *[#%]\w\S*{re.escape(separator or ' ')}", text):
        line = text.count("\n", 0, hashtag.start()) + 1
        raise UserError(f"line {line} may be a comment or a row; add a space after the mark, or quote the id")
    width = max(len(line.split(separator)) for line in opening)
    check_size(cells=width * rows.count("\n"))
    return pd.read_csv(
        BytesIO(rows.encode()),
        sep=separator or r"\s+",
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).to_numpy()


def _separator(lines: list[str]) -> str | None:
    """The mark that most lines have, or None for spaces. A comma may also be a weight's decimal mark."""
    unspaced = [line for line in lines if not re.fullmatch(r"([^\s,]+ +){2}\d+,\d+ *", line)]
    return next((mark for mark in "\t;," if 2 * sum(mark in line for line in unspaced) > len(lines)), None)
