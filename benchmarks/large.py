#!/usr/bin/env python3
"""Times the `lineage` command on large inputs, which it writes to a temporary folder (about 4.5 GB)."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

ROUNDS = 3
GIB = 1 << 30
TABLE = "CREATE TABLE t (id int, name text, seen date, price int, note text);\n"


def row(number: int) -> str:
    return f"({number},'name number {number}','2020-01-01',NULL,'It''s some longer text, with; punctuation')"


def query(number: int) -> str:
    """A join of two among 200 tables, which names ten or eleven columns."""
    rng = random.Random(number)
    left = rng.randrange(200)
    columns = ", ".join(f"{alias}.c{column}" for alias in "ab" for column in rng.sample(range(30), 4))
    tables = f"t{left} a JOIN t{(left + rng.randint(1, 5)) % 200} b ON a.id = b.ref"
    return f"SELECT {columns} FROM {tables} WHERE a.c{number % 30} = {number}"


def filled(piece: str) -> Iterator[str]:
    return repeat(piece, GIB // len(piece))


def write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(pieces)


MODEL_COLUMNS = [f"c{index}" for index in range(20)]


def base_tables() -> Iterator[str]:
    definitions = ", ".join(f"{column} int" for column in ["id", *MODEL_COLUMNS])
    return (f"CREATE TABLE m{number} ({definitions});\n" for number in range(100))


def models(count: int) -> Iterator[tuple[int, tuple[int, int], str]]:
    """Queries of 21 columns over the 100 base tables, each with its number and the two earlier relations it joins."""
    rng = random.Random(1)
    items = [f"a.{name} + b.{name} AS {name}" if i % 3 == 0 else f"a.{name}" for i, name in enumerate(MODEL_COLUMNS)]
    for number in range(100, 100 + count):
        left, right = rng.randrange(max(0, number - 500), number), rng.randrange(number)
        tables = f"m{left} a JOIN m{right} b ON a.id = b.id"
        yield number, (left, right), f"SELECT a.id, {', '.join(items)} FROM {tables} WHERE b.c1 > 0"


def write_models(folder: Path) -> None:
    """10,000 views, each in a file of its own."""
    folder.mkdir()
    write(folder / "base.sql", base_tables())
    for number, _, sql in models(10_000):
        write(folder / f"m{number}.sql", [f"CREATE VIEW m{number} AS {sql};\n"])


def write_dbt_project(folder: Path) -> None:
    """The manifest of a compiled project with 2,000 models."""
    nodes = {}
    for number, parents, sql in models(2_000):
        nodes[f"model.shop.m{number}"] = {
            "resource_type": "model",
            "name": f"m{number}",
            "package_name": "shop",
            "original_file_path": f"models/m{number}.sql",
            "database": "shop",
            "schema": "public",
            "alias": f"m{number}",
            "relation_name": f'"shop"."public"."m{number}"',
            "raw_code": sql,
            "compiled_code": sql,
            "config": {"materialized": "table"},
            "depends_on": {"nodes": [f"model.shop.m{parent}" for parent in parents if parent >= 100]},
        }
    folder.mkdir()
    metadata = {"adapter_type": "postgres", "project_name": "shop"}
    write(folder / "manifest.json", [json.dumps({"metadata": metadata, "nodes": nodes})])


def routines() -> Iterator[str]:
    """1,000 tables, each with an audit trigger, a SQL function, a procedure that loops over it, and a call."""
    yield """CREATE TABLE audit (source text, body jsonb);
        CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN INSERT INTO audit VALUES (TG_TABLE_NAME, to_jsonb(NEW)); RETURN NEW; END $$;\n"""
    for number in range(1_000):
        yield f"""CREATE TABLE t{number} (id int, email text, score int);
            CREATE TRIGGER keep AFTER INSERT ON t{number} FOR EACH ROW EXECUTE FUNCTION keep();
            CREATE FUNCTION email{number}(key int) RETURNS text LANGUAGE sql
                AS 'SELECT lower(email) FROM t{number // 2} WHERE id = key';
            CREATE PROCEDURE fill{number}(lowest int) LANGUAGE plpgsql AS $$
            DECLARE source record; total int := 0;
            BEGIN
                FOR source IN SELECT * FROM t{number // 2} WHERE score > lowest LOOP
                    IF source.email IS NOT NULL THEN total := total + source.score; END IF;
                    INSERT INTO t{number} VALUES (source.id, email{number}(source.id), total);
                END LOOP;
            END $$;
            CALL fill{number}(5);\n"""


def repeated_log() -> Iterator[str]:
    """Ten million rows of 10,000 queries, each row with a literal of its own."""
    starts = [query(number).rsplit(" ", 1)[0] for number in range(10_000)]
    return (f'{{"query": "{starts[number % 10_000]} {number}"}}\n' for number in range(10_000_000))


def write_inputs(folder: Path, requests: Path) -> None:
    rows = ",".join(map(row, range(10_000)))
    lines = "".join(f"{number}\tname number {number}\t2020-01-01\t\\N\tit's; text\n" for number in range(10_000))
    write(folder / "one.sql", [query(0)])
    cases = [json.loads(line) for line in requests.read_text().splitlines()]
    asked = "".join(json.dumps({key: case[key] for key in case if key != "expect"}) + "\n" for case in cases)
    write(folder / "one.jsonl", [json.dumps({"query": "SELECT * FROM m10099"})])
    write(folder / "requests.jsonl", repeat(asked, 200))
    write(folder / "log.sql", (f"{query(number)};\n" for number in range(1_000_000)))
    write(folder / "log.jsonl", (json.dumps({"query": query(number)}) + "\n" for number in range(100_000)))
    write(folder / "repeats.jsonl", repeated_log())
    write(folder / "insert.sql", chain([TABLE], filled(f"INSERT INTO t VALUES {rows};\n")))
    write(folder / "copy.sql", chain([TABLE, "COPY t FROM stdin;\n"], filled(lines), ["\\.\n"]))
    for name, target in {"rows.sql": "t", "listed.sql": "t (id, name, seen, price, note)"}.items():
        write(folder / name, chain([TABLE], (f"INSERT INTO {target} VALUES {row(n)};\n" for n in range(1_000_000))))
    write_models(folder / "models")
    write_dbt_project(folder / "dbt")
    write(folder / "routines.sql", routines())


def measure(command: str, folder: Path) -> tuple[float, int]:
    """The seconds that a shell command takes, and its peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(f"exec {command}", shell=True, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"`{command}` failed")
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lineage", type=Path, help="the command")
    parser.add_argument("requests", type=Path, help="requests for `batch`, which are sent 200 times")
    parser.add_argument("--store", default="usage.db", help="an empty usage store, which is filled")
    args = parser.parse_args()
    jobs = {
        "One query, from start to exit": "analyze -d postgres one.sql",
        "`batch`, one thread": "batch --jobs 1 < requests.jsonl",
        "`batch`, two threads": "batch --jobs 2 < requests.jsonl",
        "A million queries, one thread": "analyze -d postgres -f jsonl --jobs 1 log.sql",
        "A million queries, two threads": "analyze -d postgres -f jsonl --jobs 2 log.sql",
        "1 GiB of INSERTs, 10,000 rows each": "analyze -d mysql -f jsonl insert.sql",
        "1 GiB of COPY data": "analyze -d postgres -f jsonl copy.sql",
        "A million INSERTs of one row (114 MB)": "analyze -d mysql -f jsonl rows.sql",
        "The same with column lists (144 MB)": "analyze -d mysql -f jsonl listed.sql",
        "`impact` on 10,000 models": "impact -d postgres m0.c0 models",
        "`impact` on a dbt project of 2,000 models": "impact m0.c0 dbt/manifest.json",
        "`impact` on 2,000 routines and 1,000 triggers": "impact -d postgres t0.email routines.sql",
        "`index` of the 10,000 models": "index -d postgres models --graph models$ROUND.db",
        "`impact` on their stored graph": "impact m0.c0 --graph models0.db",
        "`index` of one more query": "index --log-format jsonl - --graph models$ROUND.db < one.jsonl",
        "`impact` on ten million log rows": "impact -d postgres t0.c0 repeats.jsonl",
        "`index` of those rows": "index -d postgres repeats.jsonl --graph repeats$ROUND.db",
        "`impact` on the rows' stored graph": "impact t0.c0 --graph repeats0.db",
        "`usage record` of 100,000 queries": f"usage record -d postgres --store '{args.store}' log.jsonl",
    }
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), args.requests)
        print("| job | best seconds | worst | MiB |\n| --- | ---: | ---: | ---: |")
        for job, arguments in jobs.items():
            command = f"'{args.lineage.resolve()}' {arguments}"
            runs = sorted(measure(command.replace("$ROUND", str(turn)), Path(name)) for turn in range(ROUNDS))
            print(f"| {job} | {runs[0][0]:.3f} | {runs[-1][0]:.3f} | {max(memory for _, memory in runs)} |", flush=True)


if __name__ == "__main__":
    main()
