"""Analysis of scripts."""

import csv
import functools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from . import _native
from ._catalog import Catalog, as_json, as_lookup
from ._database import Database
from ._results import Lineage, Statement
from ._session import Session

# Python notices Ctrl-C only between calls, so each call gets about this many characters.
CHUNK_SIZE = 4_000_000


class Analyzer:
    """Analyses SQL of one dialect: `postgres`, `mysql` or `starrocks`. Threads can share one, and it can be pickled.

    `search_path` is for PostgreSQL and `database` for the others. `refresh` and `text` ask for those parts of each
    statement, and `constants` for those in its `to_dict()` and for the `functions` of its edges. `limits` can change
    `statement_bytes`, `tokens`, `nesting`, `chain` and `result_size`. `literals` keeps or masks all literals, and
    `vars` gives values to templates such as `${name}`.
    """

    def __init__(
        self,
        dialect: str,
        *,
        catalog: Catalog | None = None,
        search_path: Sequence[str] | str | None = None,
        database: str | None = None,
        refresh: bool = False,
        constants: bool = False,
        text: bool = False,
        ansi_quotes: bool = False,
        lower_case_table_names: bool = False,
        literals: Literal["auto", "keep", "mask"] | None = None,
        vars: Mapping[str, str] | None = None,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        if not (catalog is None or isinstance(catalog, Mapping | Database) or callable(catalog)):
            raise TypeError("a catalog is a dict, a callable or a Database")
        if isinstance(search_path, str):
            search_path = [schema for schema in next(csv.reader([search_path], skipinitialspace=True)) if schema]
        self._catalog = catalog
        self._lookup = as_lookup(catalog) if callable(catalog) else None
        self._settings: dict[str, Any] = {
            "dialect": dialect,
            "search_path": None if search_path is None else [schema.strip() for schema in search_path],
            "database": database,
            "refresh": bool(refresh),
            "constants": bool(constants),
            "text": bool(text),
            "ansi_quotes": bool(ansi_quotes),
            "lower_case_table_names": bool(lower_case_table_names),
            "literals": literals,
            "vars": dict(vars or {}),
            "limits": dict(limits or {}),
        }
        self._server = catalog._native if isinstance(catalog, Database) else None
        self._native = _native.Analyzer(self._settings, None, self._server)
        if isinstance(catalog, Mapping):
            self._native = _native.Analyzer(self._settings, json.dumps(as_json(catalog, self._native.full_name)), None)

    def analyze(self, sql: str) -> Lineage:
        """Analyses a script, whose statements see each other's DDL. Bad SQL is a `failed` statement, not an error."""
        return Lineage(map(Statement, self._native.analyze(sql, self._lookup)))

    def analyze_many(self, scripts: Iterable[str], *, jobs: int = 0) -> list[Lineage]:
        """Analyses scripts that do not see each other, on `jobs` threads or with 0 on all cores."""
        if isinstance(scripts, str | Mapping):
            raise TypeError("analyze_many takes a list of scripts")
        chunks = (self._native.analyze_many(chunk, jobs, self._lookup) for chunk in _chunks(scripts))
        return [Lineage(map(Statement, script)) for chunk in chunks for script in chunk]

    def session(self) -> Session:
        """Starts a series of scripts, files or logs that see each other's DDL."""
        return Session(_native.Session(self._native, self._lookup))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Analyzer, catalog=self._catalog, **self._settings), ()

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._settings.items() if value and name != "dialect")
        return f"Analyzer({self._settings['dialect']!r}{given})"


def _chunks(scripts: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for script in scripts:
        chunk.append(script)
        size += len(script)
        if size >= CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    yield chunk


def analyze(sql: str, dialect: str, catalog: Catalog | None = None, **options: Any) -> Lineage:
    """Analyses one script. The options are those of `Analyzer`, which is quicker for many calls with one catalog."""
    return Analyzer(dialect, catalog=catalog, **options).analyze(sql)


def analyze_many(
    scripts: Iterable[str], dialect: str, catalog: Catalog | None = None, *, jobs: int = 0, **options: Any
) -> list[Lineage]:
    """Analyses scripts that do not see each other, on all cores. The options are those of `Analyzer`."""
    return Analyzer(dialect, catalog=catalog, **options).analyze_many(scripts, jobs=jobs)
