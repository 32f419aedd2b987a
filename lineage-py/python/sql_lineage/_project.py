"""A set of files as one graph."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from . import _native
from ._analyzer import Analyzer
from ._answers import Caveat, Check, Diff, Incremental, Link, Node, Reach, Relation, Tags
from ._catalog import Catalog
from ._database import Database
from ._records import Name
from ._sources import LogFormat, Sources, as_files


class Project:
    """The lineage graph of `sources`. `schema` has already run, and the options are those of `Analyzer`.

    A dbt project is given by its folder or its manifest. It needs no `dialect`, and nor does a `Database` as the
    catalog, whose views and routines are then in the graph too. `log_format`, `query_column` and `count_column` say how
    logs are read, where their names and contents do not.

    Edges pass through temporary tables unless `temporary`, and through what was dropped unless `history`.

    With `at`, files are read as they are at that revision of git. With `since`, the migrations that this revision lacks
    are held back for `check()`.

    A name that is unknown or ambiguous raises LookupError, and a file that cannot be read raises OSError.
    """

    _database: str | None = None
    _since: str | None = None
    _encoding = "utf-8"

    def __init__(
        self,
        sources: Sources = (),
        dialect: str | None = None,
        catalog: Catalog | None = None,
        *,
        schema: Sources = (),
        at: str | None = None,
        since: str | None = None,
        encoding: str = "utf-8",
        temporary: bool = False,
        history: bool = False,
        log_format: LogFormat | None = None,
        query_column: str | None = None,
        count_column: str | None = None,
        **options: Any,
    ) -> None:
        files = as_files(sources, encoding, log_format, query_column, count_column)
        earlier = as_files(schema, encoding)
        if isinstance(catalog, Database):
            dialect = dialect or catalog.dialect
        dialect = dialect or _native.dbt_dialect(files.paths + earlier.paths)
        if dialect is None:
            raise ValueError("no dialect is given, and only a dbt project or a Database tells its own")
        if (at is not None or since is not None) and (files.texts or earlier.texts):
            raise ValueError("git has no version of SQL that is given as text")
        analyzer = Analyzer(dialect, catalog=catalog, **{"text": True, **options, "refresh": True})
        self._database, self._since, self._encoding = options.get("database"), since, encoding
        given = {"schema": earlier, "files": files, "at": at, "since": since}
        shown = {"temporary": bool(temporary), "history": bool(history)}
        self._native = _native.Project(analyzer._native, given | shown, analyzer._server, analyzer._lookup)

    @classmethod
    def _of(cls, native: _native.Project) -> "Project":
        project = cls.__new__(cls)
        project._native = native
        return project

    def find(self, name: str | Name) -> Node:
        """The column, relation or routine that `name` means."""
        return Node.from_dict(json.loads(self._native.find(_written(name))))

    def find_all(self, pattern: str) -> list[Node]:
        """All that a pattern such as `*.email` matches."""
        return list(map(Node.from_dict, json.loads(self._native.find_all(pattern))))

    def relations(self) -> list[Relation]:
        """The tables, views, files and queries, sorted by name."""
        return list(map(Relation.from_dict, json.loads(self._native.relations())))

    def edges(self, into: str | Name | Node | None = None) -> Iterator[Link]:
        """Every edge, or those `into` one relation or column. They are made a relation at a time."""
        if into is None:
            self._listable()
            return (edge for relation in self.relations() for edge in self.edges(relation))
        target = into if isinstance(into, Node) else self.find(into)
        edges = map(Link.from_dict, json.loads(self._native.links_into(json.dumps(target.to_dict()))))
        return (edge for edge in edges if target.column in (None, edge.target.column))

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """Every statement that failed or is partial."""
        return tuple(map(Caveat.from_dict, json.loads(self._native.caveats())))

    def impact(
        self, name: str | Name | Node, *, depth: int | None = None, values: bool = False, ends: bool = False
    ) -> Reach:
        """All that is downstream of a column, table or routine. A unique suffix is enough, as SQL or as a tuple.

        `values` leaves out what it only influences, and `ends` all but the leaves.
        """
        return self._reach(name, upstream=False, depth=depth, values=bool(values), ends=bool(ends))

    def origin(
        self, name: str | Name | Node, *, depth: int | None = None, values: bool = False, ends: bool = False
    ) -> Reach:
        """As `impact`, for all that is upstream."""
        return self._reach(name, upstream=True, depth=depth, values=bool(values), ends=bool(ends))

    def _reach(self, name: str | Name | Node, **options: int | None) -> Reach:
        return Reach.from_dict(json.loads(self._native.reach(_written(name), options)))

    def tags(self, tags: Mapping[str, Sequence[str]] | None = None, rules: Iterable[Mapping[str, Any]] = ()) -> Tags:
        """Where each tag arrives, and whether the rules allow that. Both are written as in `lineage.toml`."""
        policy = {"tags": dict(tags or {}), "rules": list(map(dict, rules))}
        return Tags.from_dict(json.loads(self._native.tags(json.dumps(policy))))

    def check(self, migration: Sources = (), *, sql: str | None = None) -> Check:
        """What a migration would break. It is given as files, as `sql`, or by the project's `since`."""
        files = as_files(migration, self._encoding)
        if sql is not None:
            files.texts.append(("<migration>", sql))
        if not files.paths and not files.texts and self._since is None:
            raise ValueError("there is no migration to check")
        return Check.from_dict(json.loads(self._native.check(files)))

    def diff(self, new: "Project") -> Diff:
        """How `new` differs from this project."""
        return Diff.from_dict(json.loads(self._listable().diff(new._listable())))

    def incremental(self) -> Incremental:
        """Each model's refresh classes, for its inputs and for the base tables under it."""
        return Incremental.from_dict(json.loads(self._native.incremental()))

    def openlineage_events(self, namespace: str | None = None) -> Iterator[dict[str, Any]]:
        """OpenLineage events, one at a time. `namespace` names the server, as in `postgres://db.example.com:5432`."""
        return map(json.loads, iter(self._listable().openlineage(namespace, self._database).take, None))

    def to_openlineage(self, namespace: str | None = None) -> list[dict[str, Any]]:
        """All of `openlineage_events` at once."""
        return list(self.openlineage_events(namespace))

    def to_html(self) -> str:
        """A page to explore the graph in, which works offline."""
        return self._listable().html()

    def to_dot(self, by: Literal["column", "table"] = "column") -> str:
        """A drawing for Graphviz."""
        return self._listable().drawing(True, _is_by_table(by))

    def to_mermaid(self, by: Literal["column", "table"] = "column") -> str:
        """A drawing for Mermaid."""
        return self._listable().drawing(False, _is_by_table(by))

    def _listable(self) -> _native.Project:
        """The native project, for work on all its edges. It raises ValueError if they are too many."""
        self._native.check_size()
        return self._native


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
