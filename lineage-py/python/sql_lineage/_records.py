"""The parts of results that are plain records, read from their JSON form."""

import copy
import dataclasses
import functools
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Name = tuple[str, ...]
RefreshClass = Literal["append", "merge", "grow", "recompute"]
R = TypeVar("R", bound="Record")


@dataclass(frozen=True, kw_only=True)
class Record:
    @classmethod
    def from_dict(cls: type[R], json: dict[str, Any]) -> R:
        """The record whose JSON form this is."""
        record: type = cls
        values = {name: _decode(hint, json[key]) for name, key, hint in _fields(record) if key in json}
        made = cls(**values)
        vars(made)["_json"] = json
        return made

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, as it stands within what the `lineage` command prints."""
        json: dict[str, Any] = vars(self).get("_json") or dataclasses.asdict(self)
        return copy.deepcopy(json)


@functools.cache
def _fields(cls: type[Record]) -> list[tuple[str, str, Any]]:
    """Each field's name, its key in JSON, and its type. `class_` is `class`."""
    hints = typing.get_type_hints(cls)
    return [(own.name, own.name.rstrip("_"), hints[own.name]) for own in dataclasses.fields(cls)]


def _decode(hint: Any, value: Any) -> Any:
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]
    if isinstance(value, list):
        return tuple(_decode(typing.get_args(hint)[0], item) for item in value)
    if isinstance(value, dict):
        # A scope is a word, or a word with the place of a temporary table.
        return next(iter(value)) if hint is str else hint.from_dict(value)
    return value


@dataclass(frozen=True, kw_only=True)
class Span(Record):
    """A place in SQL. Both count from 1."""

    line: int
    column: int


@dataclass(frozen=True, kw_only=True)
class Diagnostic(Record):
    """Something that a result lacks, or the reason that there is none."""

    category: str
    clause: str
    reference: str | None
    message: str
    span: Span


@dataclass(frozen=True, kw_only=True)
class Reference(Record):
    """A stored column that a statement names, or that a `*` expands to."""

    relation: Name
    column: str | None = None
    span: Span
    star: bool = False
    wildcard: bool = False
    external: bool = False
    temporary: bool = False


@dataclass(frozen=True, kw_only=True)
class Column(Record):
    """A column of a relation, with its type if that is known. `to_dict` has all else that its DDL says."""

    name: str
    type: str | None = None


@dataclass(frozen=True, kw_only=True)
class Signature(Record):
    """What tells apart the routines that share a name."""

    kind: str
    table: Name | None = None
    arguments: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Change(Record):
    """One change to a definition. `action` decides which other fields are set, and `to_dict` has the rarer ones."""

    relation: Name
    action: str
    temporary: bool = False
    object: str | None = None
    columns: tuple[Column, ...] | None = None
    column: Column | str | None = None
    to: Name | str | None = None
    with_: Name | None = None
    parent: Name | None = None
    signature: Signature | None = None


@dataclass(frozen=True, kw_only=True)
class Logged(Record):
    """What a query log says of a statement: its session, how many equal rows it stands for, and how often it ran."""

    session: str | None = None
    rows: int
    times: int


@dataclass(frozen=True, kw_only=True)
class Call(Record):
    """A routine that a statement runs, or a function that it calls which is not built in."""

    routine: Name
    body: Literal["read", "native", "unread", "unknown"]
    span: Span


@dataclass(frozen=True, kw_only=True)
class CallSite(Record):
    """The statement of a body through which a path leaves a routine."""

    routine: Name
    file: str | None = None
    span: Span


@dataclass(frozen=True, kw_only=True)
class Reason(Record):
    """One cause of a refresh class."""

    message: str
    span: Span


@dataclass(frozen=True, kw_only=True)
class MergedColumn(Record):
    """The aggregate that merges a column's values, or `key` if rows are matched by it."""

    column: str
    function: str
    idempotent: bool


@dataclass(frozen=True, kw_only=True)
class RefreshInput(Record):
    """What happens to a result when rows are added to one relation."""

    relation: Name
    class_: RefreshClass
    reasons: tuple[Reason, ...]
    merge: tuple[MergedColumn, ...] = ()
    offset: bool = False
    joined: bool = False


@dataclass(frozen=True, kw_only=True)
class Nondeterminism(Record):
    """Something that can give another result for the same data."""

    kind: Literal["order", "clock", "chance"]
    message: str
    span: Span


@dataclass(frozen=True, kw_only=True)
class Refresh(Record):
    """A statement's refresh classes."""

    inputs: tuple[RefreshInput, ...]
    nondeterminism: tuple[Nondeterminism, ...]
    volatile: bool = False
