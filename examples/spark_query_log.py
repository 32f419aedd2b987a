"""Analyses a query log of any size with Spark.

    spark-submit examples/spark_query_log.py --dialect postgres --catalog catalog.json LOG [OUTPUT] [--graph FILE]

LOG is JSON Lines, each with its SQL under `sql` or `query`: a file, a folder or anything else that Spark can read.
A line may have an `id`, a `time` such as 2026-01-31T09:00:00Z, and a list `search_path` of its own.

Each partition builds a graph, and they are merged into FILE on the driver, for `lineage impact --graph FILE` and the
other questions. OUTPUT/edges gets each edge once, with the number of statements that have it. OUTPUT/failures gets what
could not be analysed in full. Both are JSON Lines. The executors need the sql-lineage wheel.
"""

import argparse
import functools
import hashlib
import itertools
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pyspark import RDD, Broadcast, StorageLevel
from pyspark.sql import SparkSession

import sql_lineage

Json = dict[str, Any]

# A partition's edges are counted before they leave it, in a table of at most this many.
MAX_COUNTED = 100_000

# How many lines are added to a graph at a time.
BATCH_SIZE = 10_000

# What a line raises that is not as the log's should be.
BAD_LINE = (ValueError, TypeError, AttributeError, RecursionError)


def graph_of_partition(lines: Iterable[str], settings: Json) -> tuple[sql_lineage.StoredGraph, int]:
    """The graph of `lines`, which holds each different statement once, and how many of them could not be read."""
    graph, unread = sql_lineage.StoredGraph(**settings), 0
    remaining = filter(str.strip, lines)
    while batch := list(itertools.islice(remaining, BATCH_SIZE)):
        executions = []
        for line in batch:
            try:
                executions.append(execution(json.loads(line), settings["dialect"]))
            except BAD_LINE:
                unread += 1
        graph.add_all(executions)
    return graph, unread


def execution(entry: Json, dialect: str) -> sql_lineage.Execution:
    sql, path = entry.get("sql", entry.get("query")), entry.get("search_path") or []
    if not isinstance(sql, str) or not isinstance(path, list) or not all(isinstance(name, str) for name in path):
        raise TypeError("the SQL is no text, or the search path no list of names")
    time = datetime.fromisoformat(entry["time"].replace("Z", "+00:00")) if entry.get("time") else None
    if time and time.timestamp() < 0:
        raise ValueError("the time is before 1970")
    if path and dialect == "postgres":
        schemas = ", ".join('"' + name.replace('"', '""') + '"' for name in path)
        sql, path = f"SET search_path TO {schemas}; {sql}", []
    return sql_lineage.Execution(sql, time=time, id=entry.get("id"), database=path[0] if path else None)


def save_graph(lines: "RDD[str]", settings: "Broadcast[Json]", path: Path) -> None:
    """Merges in the order of the log, so that a statement sees the DDL before it, and holds one part at a time."""
    parts = lines.mapPartitions(lambda part: [graph_of_partition(part, settings.value)]).persist(StorageLevel.DISK_ONLY)
    # This builds the parts side by side. The iterator alone would build one after another.
    if unread := parts.values().sum():
        print(f"lines that are not in the graph, as they could not be read: {unread}", file=sys.stderr)
    graph = sql_lineage.StoredGraph(**settings.value)
    for part in parts.keys().toLocalIterator():
        graph.merge(part)
    graph.save(path)


def analyze_partition(lines: Iterable[str], settings: Json) -> Iterator[tuple[str, str, int]]:
    """Yields ("edges" or "failures", its JSON, a count). Spark runs a task for each core, so this uses one thread."""

    @functools.lru_cache(maxsize=16)
    def analyzer(search_path: tuple[str, ...]) -> sql_lineage.Analyzer:
        return sql_lineage.Analyzer(**{**settings, "search_path": search_path or settings["search_path"]})

    edges: Counter[sql_lineage.Edge] = Counter()
    for line in filter(str.strip, lines):
        identifier = None
        try:
            entry = json.loads(line, parse_constant=lambda _: None)
            identifier, sql = entry.get("id"), entry.get("sql", entry.get("query"))
            lineage = analyzer(tuple(entry.get("search_path") or ())).analyze(sql)
        except BAD_LINE:
            yield failure(line, identifier, "failed", "the line is not a JSON object with `sql` or `query` text")
            continue
        for statement in lineage:
            edges.update(statement.edges)
            if statement.diagnostics:
                yield failure(line, identifier, statement.status, statement.diagnostics[-1].message)
        if len(edges) > MAX_COUNTED:
            yield from drain(edges)
    yield from drain(edges)


def drain(edges: Counter[sql_lineage.Edge]) -> Iterator[tuple[str, str, int]]:
    while edges:
        edge, count = edges.popitem()
        shown = edge.to_dict()
        # The same edge stands at another place in each statement that has it.
        for step in shown["transformations"]:
            step.pop("span", None)
        yield "edges", json.dumps(shown, sort_keys=True), count


def failure(line: str, identifier: Any, status: str, message: str) -> tuple[str, str, int]:
    # The line may hold a credential, so only its hash is kept to find it by.
    digest = hashlib.sha256(line.encode()).hexdigest()
    return "failures", json.dumps({"id": identifier, "sha256": digest, "status": status, "message": message}), 1


def save_edges(lines: "RDD[str]", settings: "Broadcast[Json]", output: str) -> None:
    results = lines.mapPartitions(lambda part: analyze_partition(part, settings.value))
    merged = results.map(lambda row: (row[:2], row[2])).reduceByKey(int.__add__).persist(StorageLevel.DISK_ONLY)
    for name in ("edges", "failures"):
        rows = merged.filter(lambda row, name=name: row[0][0] == name)  # type: ignore[misc]
        rows.map(lambda row: json.dumps({**json.loads(row[0][1]), "count": row[1]})).saveAsTextFile(f"{output}/{name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log")
    parser.add_argument("output", nargs="?")
    parser.add_argument("--graph", type=Path, help="where to save the graph, in the place of any that is there")
    parser.add_argument("--dialect", required=True, choices=["postgres", "mysql", "starrocks"])
    parser.add_argument("--catalog", type=Path, help="the JSON that `lineage catalog` saves")
    parser.add_argument("--search-path", help="schemas with commas between them, or the current database")
    parser.add_argument("--partitions", type=int, help="the least number of partitions")
    args = parser.parse_args()
    if not args.output and not args.graph:
        parser.error("give OUTPUT, --graph or both")
    catalog = json.loads(args.catalog.read_bytes()) if args.catalog else None
    settings = {"dialect": args.dialect, "catalog": catalog, "search_path": args.search_path}
    with SparkSession.builder.appName("sql-lineage").getOrCreate() as spark:
        shared = spark.sparkContext.broadcast(settings)
        lines = spark.sparkContext.textFile(args.log, args.partitions)
        if args.graph:
            save_graph(lines, shared, args.graph)
        if args.output:
            save_edges(lines, shared, args.output)


if __name__ == "__main__":
    main()
