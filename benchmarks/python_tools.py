"""Times the Python tools on the cases that standard input holds, and prints the timings as JSON."""

import json
import logging
import sys
import time
from collections.abc import Callable
from typing import Any

import sqlglot
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

import sql_lineage

Json = dict[str, Any]
Job = Callable[[], bool]
ROUNDS = 3


def sqlglot_job(case: Json) -> Job:
    """The lineage of every output column of the statement's query, with every node of it visited."""
    tables = {table["name"][-1]: dict.fromkeys(table["columns"], "unknown") for table in case["catalog"]["relations"]}
    schema = MappingSchema({name: columns for name, columns in tables.items() if columns}, dialect=case["dialect"])

    def job() -> bool:
        try:
            statement = sqlglot.parse_one(case["sql"], dialect=case["dialect"])
            query = statement.find(sqlglot.exp.Query) or statement
            for column in lineage(None, query, schema, dialect=case["dialect"], copy=False).values():
                for node in column.walk():
                    _ = node.name
        except Exception:  # Not only its own errors come out of it.
            return False
        return True

    return job


def our_job(case: Json) -> Job:
    """The analysis, with every part of every edge read."""
    analyzer = sql_lineage.Analyzer(case["dialect"], catalog=case["catalog"], search_path=case["search_path"])

    def job() -> bool:
        statements = analyzer.analyze(case["sql"])
        for edge in statements.edges:
            source, target = edge.source, edge.target
            _ = source.relation, source.column, target.relation, target.column, edge.kind, [s.sql for s in edge.via]
        return all(statement.status != "failed" for statement in statements)

    return job


def main() -> None:
    logging.disable()
    cases = json.load(sys.stdin)
    tools = {"sql_lineage (Python)": list(map(our_job, cases)), "sqlglot[c]": list(map(sqlglot_job, cases))}
    timings: dict[str, Json] = {tool: {"tool": tool, "seconds": float("inf")} for tool in tools}
    for _ in range(ROUNDS):
        for tool, jobs in tools.items():
            start = time.process_time()
            timings[tool]["failed"] = sum(not job() for job in jobs)
            timings[tool]["seconds"] = min(timings[tool]["seconds"], time.process_time() - start)
    json.dump(list(timings.values()), sys.stdout)


if __name__ == "__main__":
    main()
