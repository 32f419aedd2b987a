"""The forms that a catalog can be given in."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ._database import Database
from ._records import Name

Columns = list[tuple[str, str | None]]
"""Each column's name, and its type if that is known."""

Lookup = Callable[[Name], Iterable[str] | None]
Catalog = Mapping[Any, Any] | Lookup | Database
"""A dict, a callable or a live server.

A dict maps tables to their columns: `{"t": [...]}`, `{"s.t": [...]}`, `{("s", "t"): [...]}` or
`{"s": {"t": [...]}}`. It can also be the JSON that `lineage catalog` saves. A callable gets a full name, such as
`("public", "t")`, and returns its columns or None. Columns are a list of names, or a dict of names and types.
"""


def as_json(catalog: Mapping[Any, Any], full_name: Callable[[Name], list[str]]) -> Mapping[str, Any]:
    """The JSON form of `catalog`, whose names `full_name` completes."""
    entries = [catalog.get(key) for key in ("relations", "functions")]
    if any(isinstance(listed, list | tuple) and any(isinstance(one, Mapping) for one in listed) for listed in entries):
        return dict(catalog)
    if set(catalog) <= {"relations", "functions"} and not any(entries):
        return {}
    return {"relations": [_entry(full_name(name), columns) for name, columns in _tables(catalog, ())]}


def _entry(name: list[str], columns: Columns) -> dict[str, Any]:
    types = {column: data_type for column, data_type in columns if data_type}
    return {"name": name, "columns": [column for column, _ in columns], "types": types}


def _tables(catalog: Mapping[Any, Any], prefix: Name) -> Iterator[tuple[Name, Columns]]:
    for key, value in catalog.items():
        name = prefix + tuple(key.split(".") if isinstance(key, str) else key)
        # A mapping of columns to their types is a table, and any other is a schema.
        if isinstance(value, Mapping) and not all(isinstance(inner, str) for inner in value.values()):
            yield from _tables(value, name)
        else:
            yield name, _columns(name, value)


def as_lookup(lookup: Lookup) -> Callable[[Name], Columns | None]:
    """`lookup`, spared the schemas that PostgreSQL searches first and where users' tables never are."""

    def columns(name: Name) -> Columns | None:
        if name[0] == "pg_temp" or (name[0] == "pg_catalog" and not name[-1].startswith("pg_")):
            return None
        found = lookup(name)
        return None if found is None else _columns(name, found)

    return columns


def _columns(table: Name, value: object) -> Columns:
    """A set will not do, since the order of columns decides what an INSERT fills."""
    if isinstance(value, Iterable) and not isinstance(value, str | set | frozenset):
        names = list(value)
        if all(isinstance(name, str) for name in names):
            return [(name, _type_of(name, value)) for name in names]
    raise TypeError(f"the columns of {'.'.join(table)} must be a list of names, not {value!r}")


def _type_of(name: str, columns: object) -> str | None:
    """Only a string is a type. A callable's dict may hold anything, such as an ORM's objects."""
    data_type = columns[name] if isinstance(columns, Mapping) else None
    return data_type if isinstance(data_type, str) and data_type else None
