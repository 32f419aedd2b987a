"""The forms that files and logs can be given in."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

Path = str | os.PathLike[str]
LogFormat = Literal["jsonlog", "csvlog", "stderr", "general", "slow", "jsonl", "csv", "sql"]

Sources = Path | Iterable[Path] | Mapping[str, str]
"""A file or folder, several of them, or a dict from names to their text. A file is a script or a query log."""


@dataclass
class Files:
    """Sources with how they are read, as the native half takes them."""

    paths: list[str]
    texts: list[tuple[str, str]]
    encoding: str
    log_format: LogFormat | None
    query_column: str | None
    count_column: str | None


def as_files(
    sources: Sources,
    encoding: str,
    log_format: LogFormat | None = None,
    query_column: str | None = None,
    count_column: str | None = None,
) -> Files:
    if isinstance(sources, Mapping):
        return Files([], list(sources.items()), encoding, log_format, query_column, count_column)
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Files([os.fspath(path) for path in paths], [], encoding, log_format, query_column, count_column)
