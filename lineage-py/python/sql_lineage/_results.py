"""What an analysis returns."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, overload

from . import _native
from ._records import Call, Change, Diagnostic, Logged, Name, Reference, Refresh, Span


class Statement:
    """What one statement reads, writes and names. Its `str` is the stable form for snapshot tests."""

    def __init__(self, native: _native.Statement) -> None:
        self._native = native

    @property
    def kind(self) -> str:
        """What sort of statement it is, such as `select` or `create_view`."""
        return self._native.kind

    @property
    def status(self) -> Literal["complete", "partial", "failed", "skipped"]:
        """How far the analysis went."""
        return self._native.status

    @property
    def text(self) -> str | None:
        """Its SQL less comments and what is masked, if the analyzer was asked for that and has read it."""
        return self._native.text

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the result columns of a SELECT or RETURNING."""
        return self._native.columns

    @property
    def reads(self) -> tuple[Name, ...]:
        """The relations whose rows reach an output."""
        return self._native.reads

    @property
    def writes(self) -> tuple[Name, ...]:
        """The relations whose rows or definition it changes."""
        return self._native.writes

    @property
    def changes(self) -> tuple[Change, ...]:
        """What it does to the definitions of relations and routines, in order."""
        return tuple(map(Change.from_dict, self._json.get("changes", ())))

    @property
    def file(self) -> str | None:
        """The file that holds it, if it came from one."""
        file: str | None = self._json.get("file")
        return file

    @property
    def log(self) -> Logged | None:
        """If it came from a query log, what that says of it."""
        return Logged.from_dict(self._json["log"]) if "log" in self._json else None

    @property
    def broker(self) -> str | None:
        """If it loads a topic, the first server that it names for that."""
        broker: str | None = self._json.get("broker")
        return broker

    @property
    def dbt_node(self) -> str | None:
        """The unique id of the dbt node that runs it."""
        node: str | None = self._json.get("dbt_node")
        return node

    @property
    def only(self) -> tuple[Name, ...]:
        """The relations that it reaches only with ONLY, which leaves out their partitions and children."""
        return tuple(map(tuple, self._json.get("only", ())))

    @property
    def calls(self) -> tuple[Call, ...]:
        """The routines that it runs, and the functions that it calls which are not built in."""
        return tuple(map(Call.from_dict, self._json.get("calls", ())))

    @cached_property
    def body(self) -> tuple["Statement", ...]:
        """If it defines a routine or is a DO block, the result of each statement of the body."""
        return tuple(map(Statement, self._native.body))

    @cached_property
    def edges(self) -> tuple[_native.Edge, ...]:
        """The lineage."""
        return self._native.edges

    @property
    def span(self) -> Span:
        """Where it starts."""
        return Span.from_dict(self._json["span"])

    @property
    def end(self) -> Span:
        """Just past its last token."""
        return Span.from_dict(self._json["end"])

    @property
    def relations(self) -> tuple[Reference, ...]:
        """Every stored relation that it names, other than one that it creates or drops."""
        return tuple(map(Reference.from_dict, self._json.get("relations", ())))

    @property
    def references(self) -> tuple[Reference, ...]:
        """Every stored column that it names or that a `*` expands to."""
        return tuple(map(Reference.from_dict, self._json["references"]))

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The first 100 gaps and errors."""
        return () if self.status == "complete" else tuple(map(Diagnostic.from_dict, self._json["diagnostics"]))

    @property
    def diagnostics_omitted(self) -> int:
        """How many more there are."""
        return int(self._json["diagnostics_omitted"])

    @property
    def refresh(self) -> Refresh | None:
        """Its refresh classes, if the analyzer was asked for them."""
        return Refresh.from_dict(self._json["refresh"]) if "refresh" in self._json else None

    @cached_property
    def _json(self) -> dict[str, Any]:
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, as `lineage analyze --format jsonl` prints it."""
        return self._native.to_dict()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statement) and self._native == other._native

    def __reduce__(self) -> tuple[Any, ...]:
        return Statement, (self._native,)

    def __str__(self) -> str:
        return str(self._native)

    def __repr__(self) -> str:
        parts = {"columns": self.columns, "reads": self.reads, "writes": self.writes}
        shown = "".join(f" {name}={value!r}" for name, value in parts.items() if value)
        return f"<Statement {self.kind} ({self.status}){shown}, {len(self.edges)} edges>"


class Lineage(Sequence[Statement]):
    """One result for each statement of a script."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self.statements = tuple(statements)

    @property
    def edges(self) -> tuple[_native.Edge, ...]:
        """The edges of all the statements."""
        return tuple(edge for statement in self.statements for edge in statement.edges)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, as `lineage analyze --format json` prints it."""
        return {
            "format_version": _native.FORMAT_VERSION,
            "statements": [statement.to_dict() for statement in self.statements],
        }

    @overload
    def __getitem__(self, index: int) -> Statement: ...
    @overload
    def __getitem__(self, index: slice) -> "Lineage": ...
    def __getitem__(self, index: int | slice) -> "Statement | Lineage":
        return Lineage(self.statements[index]) if isinstance(index, slice) else self.statements[index]

    def __len__(self) -> int:
        return len(self.statements)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lineage) and self.statements == other.statements

    def __str__(self) -> str:
        return "\n".join(map(str, self.statements))

    def __repr__(self) -> str:
        return f"Lineage({list(self.statements)!r})"
