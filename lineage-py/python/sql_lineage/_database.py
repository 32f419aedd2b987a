"""The schema of a running server."""

import json
from typing import Any, NoReturn

from . import _native


class Database:
    """What a server held when it was read. Give it as a `catalog`.

    `address` is a `postgres://` or `mysql://` URL, or libpq's `host=... dbname=...`. Only read-only queries are run. A
    server that cannot be read raises ConnectionError, whose message holds no password.
    """

    def __init__(self, address: str) -> None:
        self._native = _native.Database(address)

    @property
    def dialect(self) -> str:
        """`postgres`, `mysql` or `starrocks`."""
        return self._native.dialect

    @property
    def name(self) -> str | None:
        """The database that was connected to."""
        return self._native.name

    @property
    def server(self) -> str:
        """The protocol, host and port, as in `postgres://localhost:5432`."""
        return self._native.server

    def catalog(self) -> dict[str, Any]:
        """Its relations and functions, as `lineage catalog` saves them for use offline."""
        catalog: dict[str, Any] = json.loads(self._native.catalog())
        return catalog

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Database cannot be pickled, since its address may hold a password; use its catalog()")

    def __repr__(self) -> str:
        return f"<Database {self.server}>"
