"""The forms that a catalog can be given in."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ._records import Name

Lookup = Callable[[Name], Iterable[str] | None]
Catalog = Mapping[Any, Any] | Lookup
"""A dict or a callable.

A dict maps tables to their columns: `{"t": [...]}`, `{"s.t": [...]}`, `{("s", "t"): [...]}` or
`{"s": {"t": [...]}}`. It can also be the JSON that `lineage catalog` saves. A callable gets a full name, such as
`("public", "t")`, and returns its columns or None.
"""


def as_json(catalog: Mapping[Any, Any], home: Name) -> Mapping[str, Any]:
    """The JSON form of `catalog`, whose unqualified tables are in the schema `home`."""
    entries = [catalog.get(key, ()) for key in ("relations", "functions")]
    is_listed = all(isinstance(entry, Mapping) for listed in entries for entry in listed)
    if is_listed and set(catalog) <= {"relations", "functions"}:
        return dict(catalog)
    tables = _tables(catalog, ())
    return {"relations": [{"name": name if name[1:] else home + name, "columns": columns} for name, columns in tables]}


def _tables(catalog: Mapping[Any, Any], prefix: Name) -> Iterator[tuple[Name, list[str]]]:
    for key, value in catalog.items():
        name = prefix + tuple(key.split(".") if isinstance(key, str) else key)
        # A mapping of columns to their types is a table, and any other is a schema.
        if isinstance(value, Mapping) and not all(isinstance(inner, str) for inner in value.values()):
            yield from _tables(value, name)
        else:
            yield name, _columns(value)


def as_lookup(lookup: Lookup) -> Callable[[Name], list[str] | None]:
    """`lookup`, spared the schemas that PostgreSQL searches first and where users' tables never are."""

    def columns(name: Name) -> list[str] | None:
        if name[0] == "pg_temp" or (name[0] == "pg_catalog" and not name[-1].startswith("pg_")):
            return None
        found = lookup(name)
        return None if found is None else _columns(found)

    return columns


def _columns(value: Iterable[str]) -> list[str]:
    if isinstance(value, str):
        raise TypeError(f"a table's columns must be a list of names, not the string {value!r}")
    return list(value)
