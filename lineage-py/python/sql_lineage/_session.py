"""Scripts and files that build on each other."""

from collections.abc import Callable

from . import _native
from ._results import Lineage, Statement
from ._sources import LogFormat, Sources, as_files


class Session:
    """Carries DDL from one call to the next. `Analyzer.session` makes one, and it serves one thread at a time.

    The search path, temporary tables and variables end with each script.
    """

    def __init__(self, native: _native.Session) -> None:
        self._native = native

    def analyze(self, sql: str) -> Lineage:
        """Analyses one script."""
        return Lineage(map(Statement, self._native.analyze(sql)))

    def analyze_apart(self, sql: str, *, database: str | None = None, catalog: str | None = None) -> Lineage:
        """Analyses one script without keeping its DDL. `database` is its search path, and `catalog` is StarRocks'."""
        return Lineage(map(Statement, self._native.analyze_apart(sql, catalog, database)))

    def analyze_files(
        self,
        sources: Sources,
        *,
        encoding: str = "utf-8",
        log_format: LogFormat | None = None,
        query_column: str | None = None,
        count_column: str | None = None,
    ) -> Lineage:
        """Analyses scripts and logs, in the order that `lineage analyze` takes them and with its options."""
        statements: list[Statement] = []
        files = as_files(sources, encoding, log_format, query_column, count_column)
        self._native.stream_files(files, lambda native: statements.append(Statement(native)))
        return Lineage(statements)

    def stream_files(
        self,
        sources: Sources,
        visit: Callable[[Statement], object],
        *,
        encoding: str = "utf-8",
        log_format: LogFormat | None = None,
        query_column: str | None = None,
        count_column: str | None = None,
    ) -> None:
        """As `analyze_files`, in bounded memory. `visit` gets each statement, and can raise to end the run."""
        files = as_files(sources, encoding, log_format, query_column, count_column)
        self._native.stream_files(files, lambda native: visit(Statement(native)))

    def copy(self) -> "Session":
        """A session that knows what this one does, and goes its own way from here."""
        return Session(self._native.copy())
