"""A graph that lasts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from . import _native
from ._analyzer import Analyzer
from ._answers import Site
from ._catalog import Catalog
from ._project import Project
from ._records import Change, Record
from ._results import Statement
from ._sources import LogFormat, Path, Sources, as_files


@dataclass(frozen=True)
class Execution:
    """SQL that has run, as a log would have it.

    A `session` keeps its search path, temporary tables and variables from one execution to the next. `database` is the
    one that it was in. `time` is now if left out, and local if it has no zone. Answers cite the `id` of a statement's
    first run where they would cite a file.
    """

    sql: str
    session: str | int | None = None
    time: datetime | None = None
    id: str | int | None = None
    database: str | None = None


@dataclass(frozen=True, kw_only=True)
class Added(Record):
    """What a call has added: new or edited `files`, logged `statements` that are new, and all their `runs`.

    `namesakes` counts the new files whose names the graph also has from another folder. It keeps both.
    """

    files: int
    statements: int
    runs: int
    namesakes: int = 0


@dataclass(frozen=True, kw_only=True)
class AddedFiles(Added):
    """What `add_files` has added, with the new statements that could not be analysed."""

    failures: tuple[Statement, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StoredStatement(Record):
    """A statement of a script, or all the runs of a logged one. Edges cite it by one of its `sites`."""

    text: str
    sites: tuple[Site, ...]
    count: int
    last_seconds: int
    changes: tuple[Change, ...]

    @property
    def last_time(self) -> datetime:
        """When it last ran, or when its script was last added."""
        return datetime.fromtimestamp(self.last_seconds, timezone.utc)


class StoredGraph:
    """A graph that scripts, dbt projects and logs are added to over time. The options are those of `Analyzer`.

    It is in memory or, with `path`, in the file that `lineage index` writes, which is made if there is none. Each call
    is stored wholly or not at all, and threads and processes take turns. A pickle holds a copy of it.

    A file that is no graph, or whose settings differ from those given, raises ValueError and is left as it is.
    """

    def __init__(
        self, dialect: str, catalog: Catalog | None = None, *, path: Path | None = None, **options: Any
    ) -> None:
        if callable(catalog):
            raise TypeError("a stored graph holds its catalog, so that must be a dict")
        self._native = _native.StoredGraph.create(path, Analyzer(dialect, catalog=catalog, **options)._native)

    @classmethod
    def open(cls, path: Path) -> "StoredGraph":
        """The graph in a file, with its own settings. What is added goes to that file."""
        return cls._of(_native.StoredGraph.open(path))

    @classmethod
    def load(cls, path: Path) -> "StoredGraph":
        """A copy in memory of the graph in a file."""
        return cls.from_bytes(cls.open(path).to_bytes())

    @classmethod
    def from_bytes(cls, content: bytes) -> "StoredGraph":
        """A graph in memory, from `to_bytes` or from the content of a graph's file."""
        return cls._of(_native.StoredGraph.from_bytes(content))

    @classmethod
    def _of(cls, native: _native.StoredGraph) -> "StoredGraph":
        graph = cls.__new__(cls)
        graph._native = native
        return graph

    def to_bytes(self) -> bytes:
        """What its file would hold."""
        return self._native.to_bytes()

    def save(self, path: Path) -> None:
        """Writes a copy to `path`, in the place of any graph there. Another kind of file is refused."""
        self._native.save(path)

    def add(
        self,
        sql: str,
        *,
        session: str | int | None = None,
        time: datetime | None = None,
        id: str | int | None = None,
        database: str | None = None,
    ) -> Added:
        """Adds an `Execution`. A statement that was seen before, literals aside, only gets a count and a last time."""
        return self.add_all([Execution(sql, session, time, id, database)])

    def add_all(self, executions: Iterable[Execution | str]) -> Added:
        """As `add`, in one transaction, which is much quicker. It holds all of them in memory at once."""
        if isinstance(executions, str):
            raise TypeError("add_all takes a list of executions")
        rows = []
        for given in executions:
            one = Execution(given) if isinstance(given, str) else given
            seconds = None if one.time is None else one.time.timestamp()
            rows.append((one.sql, _as_text(one.session), one.database, seconds, _as_text(one.id)))
        return Added.from_dict(json.loads(self._native.add_all(rows)))

    def add_files(
        self,
        sources: Sources = (),
        *,
        schema: Sources = (),
        encoding: str = "utf-8",
        log_format: LogFormat | None = None,
        query_column: str | None = None,
        count_column: str | None = None,
    ) -> AddedFiles:
        """Adds scripts, dbt projects and logs, as `Project` reads them.

        A script takes the place of its earlier version. A log that was added before is read on from where it ended.
        """
        files = as_files(sources, encoding, log_format, query_column, count_column)
        added, failures = self._native.add_files(as_files(schema, encoding), files)
        result = AddedFiles.from_dict(json.loads(added))
        vars(result)["failures"] = tuple(map(Statement, failures))
        return result

    def remove(self, path: Path) -> int:
        """Removes the scripts and dbt projects at or under `path`, and returns how many those were."""
        return self._native.remove(path)

    def expire(self, before: datetime) -> int:
        """Removes the logged statements that last ran before a time, and returns how many. Scripts and DDL stay."""
        return self._native.expire(before.timestamp())

    def merge(self, other: "StoredGraph") -> Added:
        """Adds all that `other` holds, after its own. Counts add up. The two must have the same settings."""
        return Added.from_dict(json.loads(self._native.merge(other._native)))

    def project(self, *, temporary: bool = False, history: bool = False) -> Project:
        """All that it holds now, to ask questions of. The first call after a change analyses it."""
        return Project._of(self._native.project(temporary, history))

    def statements(self) -> list[StoredStatement]:
        """The statements of its scripts, and then each different statement of its logs."""
        return list(map(StoredStatement.from_dict, json.loads(self._native.statements())))

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredGraph.from_bytes, (self.to_bytes(),)


def _as_text(name: str | int | None) -> str | None:
    return None if name is None else str(name)
