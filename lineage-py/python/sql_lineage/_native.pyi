from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, final

from typing_extensions import Self

from ._records import CallSite

__all__ = ["FORMAT_VERSION", "Analyzer", "Edge", "Endpoint", "Project", "Statement", "Transformation", "__version__"]
__version__: str
FORMAT_VERSION: int

_Name: TypeAlias = tuple[str, ...]
_Lookup: TypeAlias = Callable[[_Name], list[tuple[str, str | None]] | None]
_Sources: TypeAlias = tuple[list[str], list[tuple[str, str]]]

@final
class Endpoint:
    """A column or the rows, of a stored relation or of a statement's result."""

    @property
    def relation(self) -> _Name | None:
        """The stored relation, or None for the statement's result."""
    @property
    def column(self) -> str | None:
        """The column, or None for the rows or a wildcard."""
    @property
    def path(self) -> tuple[str, ...]:
        """The keys that lead to a part of the column. With none, it is all of it."""
    @property
    def position(self) -> int | None:
        """A result column's index."""
    @property
    def wildcard(self) -> bool:
        """It stands for the relation's unknown columns."""
    @property
    def ordinal(self) -> int | None:
        """Narrows a wildcard to the column at this index."""
    @property
    def external(self) -> bool:
        """The relation is a file, bucket or topic."""
    @property
    def temporary(self) -> bool: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Transformation:
    """A step on the way from a source to a target."""

    @property
    def op(self) -> str: ...
    @property
    def sql(self) -> str: ...
    @property
    def line(self) -> int | None:
        """The line that its text starts on. A set operation and a call have none."""
    @property
    def file(self) -> str | None:
        """The file of that line, if it is in a routine's body."""
    @property
    def site(self) -> CallSite | None:
        """For a `call`, the statement of the body that the path goes through."""
    def to_dict(self) -> dict[str, Any]: ...
    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Edge:
    """One way in which a source reaches a target."""

    @property
    def source(self) -> Endpoint: ...
    @property
    def target(self) -> Endpoint: ...
    @property
    def kind(self) -> str: ...
    @property
    def via(self) -> tuple[Transformation, ...]:
        """The steps, from the target back to the source."""
    @property
    def set_operation(self) -> str | None: ...
    @property
    def ambiguous(self) -> bool: ...
    @property
    def assumed(self) -> bool: ...
    @property
    def more_paths(self) -> bool: ...
    @property
    def keeps_fields(self) -> bool:
        """Though it is no plain copy, the fields within the source keep their keys within the target."""
    @property
    def without(self) -> tuple[tuple[str, ...], ...]:
        """The fields within the source that do not arrive."""
    def to_dict(self) -> dict[str, Any]: ...
    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Statement:
    @property
    def kind(self) -> str: ...
    @property
    def status(self) -> Literal["complete", "partial", "failed", "skipped"]: ...
    @property
    def columns(self) -> tuple[str, ...]: ...
    @property
    def reads(self) -> tuple[_Name, ...]: ...
    @property
    def writes(self) -> tuple[_Name, ...]: ...
    @property
    def edges(self) -> tuple[Edge, ...]: ...
    @property
    def body(self) -> list[Statement]: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Analyzer:
    def __new__(cls, settings: dict[str, Any], catalog: str | None) -> Self: ...
    def full_name(self, parts: Sequence[str]) -> list[str]: ...
    def analyze(self, sql: str, lookup: _Lookup | None) -> list[Statement]: ...
    def analyze_many(self, scripts: Sequence[str], jobs: int, lookup: _Lookup | None) -> list[list[Statement]]: ...

def dbt_dialect(paths: list[str]) -> str | None: ...

@final
class Project:
    def __new__(
        cls,
        analyzer: Analyzer,
        stages: tuple[_Sources, _Sources],
        revisions: tuple[str | None, str | None],
        encoding: str,
        temporary: bool,
        lookup: _Lookup | None,
    ) -> Self: ...
    def impact(self, name: str, depth: int | None) -> str: ...
    def origin(self, name: str, depth: int | None) -> str: ...
    def check(self, migration: _Sources) -> str: ...
    def diff(self, new: Project) -> str: ...
    def incremental(self) -> str: ...
    def caveats(self) -> str: ...
    def openlineage(self, namespace: str | None, database: str | None) -> str: ...
    def html(self) -> str: ...
    def drawing(self, is_dot: bool, by_table: bool) -> str: ...
