"""Analysis of scripts."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._catalog import Catalog, as_json, as_lookup
from ._results import Lineage, Statement


class Analyzer:
    """Analyses SQL of one dialect: `postgres`, `mysql` or `starrocks`. Threads can share one, and it can be pickled.

    `search_path` is for PostgreSQL and `database` for the others. `refresh` asks for refresh classes. `limits` can
    change `statement_bytes`, `tokens`, `nesting`, `chain` and `result_size`.
    """

    def __init__(
        self,
        dialect: str,
        *,
        catalog: Catalog | None = None,
        search_path: Sequence[str] | str | None = None,
        database: str | None = None,
        refresh: bool = False,
        ansi_quotes: bool = False,
        lower_case_table_names: bool = False,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        is_postgres = dialect.lower().startswith("postgres")
        path = [schema.strip() for schema in search_path.split(",")] if isinstance(search_path, str) else search_path
        if path is None:
            path = ["public"] if is_postgres else [] if database is None else [database]
        if not (catalog is None or isinstance(catalog, Mapping) or callable(catalog)):
            raise TypeError("a catalog is a dict or a callable")
        self._catalog = catalog
        self._settings: dict[str, Any] = {
            "dialect": dialect,
            "search_path": list(path),
            "database": database,
            "refresh": refresh,
            "ansi_quotes": ansi_quotes,
            "lower_case_table_names": lower_case_table_names,
            "limits": dict(limits or {}),
        }
        home = tuple(schema for schema in path if schema != "$user")[:1]
        listed = json.dumps(as_json(catalog, home)) if isinstance(catalog, Mapping) else None
        self._native = _native.Analyzer(self._settings, listed, as_lookup(catalog) if callable(catalog) else None)

    def analyze(self, sql: str) -> Lineage:
        """Analyses a script, whose statements see each other's DDL. Bad SQL is a `failed` statement, not an error."""
        return Lineage(map(Statement, self._native.analyze(sql)))

    def analyze_many(self, scripts: Iterable[str], *, jobs: int = 0) -> list[Lineage]:
        """Analyses scripts that do not see each other, on `jobs` threads or with 0 on all cores."""
        if isinstance(scripts, str):
            raise TypeError("analyze_many takes several scripts; analyze takes one")
        return [Lineage(map(Statement, script)) for script in self._native.analyze_many(list(scripts), jobs)]

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Analyzer, catalog=self._catalog, **self._settings), ()

    def __repr__(self) -> str:
        return f"Analyzer({self._settings['dialect']!r}, search_path={self._settings['search_path']!r})"


def analyze(sql: str, dialect: str, catalog: Catalog | None = None, **options: Any) -> Lineage:
    """Analyses one script. The options are those of `Analyzer`, which is quicker for many calls with one catalog."""
    return Analyzer(dialect, catalog=catalog, **options).analyze(sql)


def analyze_many(
    scripts: Iterable[str], dialect: str, catalog: Catalog | None = None, *, jobs: int = 0, **options: Any
) -> list[Lineage]:
    """Analyses scripts that do not see each other, on all cores. The options are those of `Analyzer`."""
    return Analyzer(dialect, catalog=catalog, **options).analyze_many(scripts, jobs=jobs)
