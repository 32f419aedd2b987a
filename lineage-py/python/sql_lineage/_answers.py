"""What a project answers."""

from dataclasses import dataclass
from typing import Literal

from ._records import CallSite, Column, MergedColumn, Name, Nondeterminism, Record, RefreshClass, Span


@dataclass(frozen=True, kw_only=True)
class Node(Record):
    """A column, or else the rows of a relation. `scope` is stored, external, query, temporary or routine."""

    relation: Name
    column: str | None = None
    scope: str = "stored"

    def __str__(self) -> str:
        return ".".join(self.relation if self.column is None else (*self.relation, self.column))


@dataclass(frozen=True, kw_only=True)
class Relation(Node):
    """A table, view, file or query. It has a `kind`, `file` and `span` if DDL defines it."""

    kind: Literal["table", "view", "materialized_view"] | None = None
    file: str | None = None
    span: Span | None = None
    columns: tuple[Column, ...]
    has_unknown_columns: bool
    dropped: bool


@dataclass(frozen=True, kw_only=True)
class Caveat(Record):
    """A statement that failed, is partial or calls a function whose body is unknown, and that an answer may rest on."""

    file: str
    span: Span
    status: Literal["failed", "partial", "complete"]
    message: str
    mentions: str | None = None
    routine: Name | None = None


@dataclass(frozen=True, kw_only=True)
class Step(Record):
    """A transformation along a link."""

    op: str
    sql: str
    file: str | None = None
    span: Span | None = None
    site: CallSite | None = None


@dataclass(frozen=True, kw_only=True)
class Link(Record):
    """An edge of a project's graph."""

    source: Node
    target: Node
    kind: str
    file: str
    span: Span
    via: tuple[Step, ...]
    uncertain: bool
    sharing: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reached(Node):
    """A node downstream or upstream, with the last edge on the way to it."""

    depth: int
    through: Literal["value", "rows"]
    carries: Literal["copy", "derived", "aggregate", "influence"] | None = None
    edge: Link | None = None


@dataclass(frozen=True, kw_only=True)
class Caller(Record):
    """A statement that runs a routine: itself if `depth` is 1, and else through others."""

    file: str
    span: Span
    kind: str
    routine: Name | None = None
    depth: int


@dataclass(frozen=True, kw_only=True)
class Reach(Record):
    """All that lies downstream or upstream of `start`."""

    start: Node
    columns: tuple[Reached, ...]
    rows: tuple[Reached, ...]
    caveats: tuple[Caveat, ...]
    callers: tuple[Caller, ...] = ()
    readers: tuple[Caller, ...] = ()
    named_by: tuple[Caller, ...] = ()
    history: tuple[Node, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Tag(Record):
    """The `sources` that have a tag, the `columns` that their values reach, and the routines that read those."""

    tag: str
    sources: tuple[Node, ...]
    columns: tuple[Reached, ...]
    readers: tuple[Caller, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TagFinding(Record):
    """A path that a rule forbids, a gap that could hide one, or a name that matches nothing."""

    kind: Literal["reaches", "gap", "unmatched"]
    tag: str
    message: str
    file: str | None = None
    span: Span | None = None
    source: Node | None = None
    target: Node | None = None
    path: tuple[Link, ...] = ()
    accepted_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Tags(Record):
    """Where tags arrive. It `passes` if every finding is accepted."""

    passes: bool
    rules: int
    tags: tuple[Tag, ...]
    other_tags: tuple[str, ...]
    findings: tuple[TagFinding, ...]
    caveats: tuple[Caveat, ...]


@dataclass(frozen=True, kw_only=True)
class Site(Record):
    """A place in a file."""

    file: str
    span: Span


@dataclass(frozen=True, kw_only=True)
class Finding(Record):
    """What one statement of a migration does to one object or saved statement."""

    severity: Literal["breaks", "affects"]
    object: Name
    cause: Node
    file: str
    span: Span
    migration: Site
    message: str


@dataclass(frozen=True, kw_only=True)
class Accepted(Record):
    """A finding, or a statement that could not be read, which a comment in the migration accepts."""

    reason: str
    finding: Finding | None = None
    unread: Caveat | None = None


@dataclass(frozen=True, kw_only=True)
class Note(Record):
    """A file that is not judged, or a comment that accepts nothing."""

    file: str
    span: Span
    message: str


@dataclass(frozen=True, kw_only=True)
class Check(Record):
    """What a migration does. It is `safe` if nothing breaks and all that might could be read."""

    safe: bool
    findings: tuple[Finding, ...]
    unread: tuple[Caveat, ...]
    caveats: tuple[Caveat, ...]
    accepted: tuple[Accepted, ...] = ()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Difference(Node):
    """One difference, at a column or a relation."""

    change: Literal["added", "removed", "changed", "renamed"]
    what: Literal["relation", "column", "edge", "filter", "expression", "unread", "type", "kind", "routine"]
    source: Node | None = None
    kind: str | None = None
    old: tuple[str, ...]
    new: tuple[str, ...]
    file: str | None = None
    span: Span | None = None
    downstream: tuple[Node, ...]
    more_downstream: bool = False


@dataclass(frozen=True, kw_only=True)
class DbtNode(Record):
    """A model, seed, snapshot, test or other node that a change reaches."""

    id: str
    selector: str | None = None
    file: str
    span: Span
    rows: bool
    columns: tuple[str, ...]
    reason: str
    breaks: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class DbtChanges(Record):
    """What a change to a dbt project reaches. The selectors of its nodes are for `dbt build --select`."""

    reached: tuple[DbtNode, ...]


@dataclass(frozen=True, kw_only=True)
class Diff(Record):
    """How two versions of a project differ."""

    differences: tuple[Difference, ...]
    caveats: tuple[Caveat, ...]
    dbt: DbtChanges | None = None


@dataclass(frozen=True, kw_only=True)
class Dependency(Record):
    """What added rows of one relation do to a model."""

    relation: Name
    scope: str = "stored"
    class_: RefreshClass
    reasons: tuple[str, ...]
    merge: tuple[MergedColumn, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Model(Record):
    """A relation that is filled from others, with the classes of its inputs and of the base tables under it."""

    relation: Name
    scope: str = "stored"
    file: str
    span: Span
    inputs: tuple[Dependency, ...]
    bases: tuple[Dependency, ...]
    nondeterminism: tuple[Nondeterminism, ...]


@dataclass(frozen=True, kw_only=True)
class Incremental(Record):
    """The refresh classes of a project's models."""

    models: tuple[Model, ...]
    caveats: tuple[Caveat, ...]
