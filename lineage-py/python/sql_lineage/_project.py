"""A set of files as one graph."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from . import _native
from ._analyzer import Analyzer
from ._answers import Caveat, Check, Diff, Incremental, Node, Reach
from ._catalog import Catalog
from ._records import Name

Path = str | os.PathLike[str]
Sources = Path | Iterable[Path] | Mapping[str, str]
"""A file or folder, several of them, or a dict from names to SQL."""


class Project:
    """The lineage graph of `sources`. `schema` has already run, and the options are those of `Analyzer`.

    A dbt project is given by its folder or its manifest, and needs no `dialect`.

    With `at`, files are read as they are at that revision of git. With `since`, the migrations that this revision lacks
    are held back for `check()`.

    A name that is unknown or ambiguous raises LookupError, and a file that cannot be read raises OSError.
    """

    def __init__(
        self,
        sources: Sources,
        dialect: str | None = None,
        catalog: Catalog | None = None,
        *,
        schema: Sources = (),
        at: str | None = None,
        since: str | None = None,
        encoding: str = "utf-8",
        temporary: bool = False,
        **options: Any,
    ) -> None:
        stages = (_split(schema), _split(sources))
        dialect = dialect or _native.dbt_dialect(stages[1][0] + stages[0][0])
        if dialect is None:
            raise ValueError("no dialect is given, and only a dbt project tells its own")
        analyzer = Analyzer(dialect, catalog=catalog, **{**options, "refresh": True})
        self._database: str | None = options.get("database")
        self._since = since
        if (at is not None or since is not None) and any(texts for _, texts in stages):
            raise ValueError("git has no version of SQL that is given as text")
        self._native = _native.Project(analyzer._native, stages, (at, since), encoding, temporary, analyzer._lookup)

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """Every statement that failed or is partial."""
        return tuple(map(Caveat.from_dict, json.loads(self._native.caveats())))

    def impact(self, name: str | Name | Node, *, depth: int | None = None) -> Reach:
        """All that is downstream of a column, table or routine. A unique suffix is enough, as SQL or as a tuple."""
        return Reach.from_dict(json.loads(self._native.impact(_written(name), depth)))

    def origin(self, name: str | Name | Node, *, depth: int | None = None) -> Reach:
        """All that is upstream of a column, table or routine."""
        return Reach.from_dict(json.loads(self._native.origin(_written(name), depth)))

    def check(self, migration: Sources = (), *, sql: str | None = None) -> Check:
        """What a migration would break. It is given as files, as `sql`, or by the project's `since`."""
        paths, texts = _split(migration)
        if sql is not None:
            texts.append(("<migration>", sql))
        if not paths and not texts and self._since is None:
            raise ValueError("there is no migration to check")
        return Check.from_dict(json.loads(self._native.check((paths, texts))))

    def diff(self, new: "Project") -> Diff:
        """How `new` differs from this project."""
        return Diff.from_dict(json.loads(self._native.diff(new._native)))

    def incremental(self) -> Incremental:
        """Each model's refresh classes, for its inputs and for the base tables under it."""
        return Incremental.from_dict(json.loads(self._native.incremental()))

    def to_openlineage(self, namespace: str | None = None) -> list[dict[str, Any]]:
        """OpenLineage events. `namespace` names the server, as in `postgres://db.example.com:5432`."""
        events: list[dict[str, Any]] = json.loads(self._native.openlineage(namespace, self._database))
        return events

    def to_html(self) -> str:
        """A page to explore the graph in, which works offline."""
        return self._native.html()

    def to_dot(self, by: Literal["column", "table"] = "column") -> str:
        """A drawing for Graphviz."""
        return self._native.drawing(True, _is_by_table(by))

    def to_mermaid(self, by: Literal["column", "table"] = "column") -> str:
        """A drawing for Mermaid."""
        return self._native.drawing(False, _is_by_table(by))


def _written(name: str | Name | Node) -> str:
    if isinstance(name, Node):
        if name.scope in ("query", "external"):
            return str(name)
        if name.scope == "routine":
            return _written(name.relation) + "()"
        name = name.relation if name.column is None else (*name.relation, name.column)
    return name if isinstance(name, str) else ".".join('"' + part.replace('"', '""') + '"' for part in name)


def _is_by_table(by: str) -> bool:
    if by not in ("column", "table"):
        raise ValueError(f"by must be 'column' or 'table', not {by!r}")
    return by == "table"


def _split(sources: Sources) -> tuple[list[str], list[tuple[str, str]]]:
    """The paths among `sources`, and the named texts."""
    if isinstance(sources, Mapping):
        return [], list(sources.items())
    return [os.fspath(path) for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)], []
