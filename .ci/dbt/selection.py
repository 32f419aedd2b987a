"""Edits the project in fixtures/dbt, builds only what `lineage diff` selects, and compares with a full build."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg2
from dbt.cli.main import dbtRunner

FIXTURE = Path(__file__).resolve().parents[2] / "fixtures" / "dbt"
SERVER = urlsplit(os.environ["LINEAGE_TEST_POSTGRES"])
DATABASE = "lending"
BUILT = ("model", "seed", "snapshot")

SOURCES = """
CREATE SCHEMA desk;
CREATE TABLE desk.reader (id int, email text, phone text, town text, plan text, changed_at timestamp);
CREATE TABLE desk.loan (id int, reader_id int, days_late int, lent_at timestamp);
INSERT INTO desk.reader VALUES
    (1, 'Ann@example.com', '555 01', 'Ely', 'adult', '2024-01-01'),
    (2, 'Bo@example.com', '555 02', 'Rye', 'child', '2024-01-02');
INSERT INTO desk.loan VALUES (1, 1, 3, '2024-02-01'), (2, 2, 7, '2024-02-02');
"""

# Each is a file, a text in it and the new text, and whether less must be selected than by state:modified+.
EDITS = [
    ("models/readers.sql", "lower(email)", "upper(email)", True),
    ("models/readers.sql", "    phone,", "    '+44 ' || phone as phone,", True),
    ("models/readers.sql", "    town,", "    upper(town) as town,", True),
    ("models/rated_readers.sql", "p.daily_fine", "2 * p.daily_fine as daily_fine", False),
    ("macros/cents.sql", "* 100", "* 1000", False),
    ("seeds/plans.csv", "0.5", "0.7", False),
    ("models/contacts.sql", "= r.phone", "= r.email", False),
    ("models/readers.sql", "'readers') }}", "'readers') }} where id > 1", False),
]

NODE_KEYS = """resource_type name package_name original_file_path source_name database schema alias identifier
relation_name version latest_version language raw_code compiled_code config depends_on checksum""".split()


def query(database: str, sql: str) -> list[Any]:
    connection = psycopg2.connect(host=SERVER.hostname, port=SERVER.port, user=SERVER.username, dbname=database)
    connection.autocommit = True
    try:
        cursor = connection.cursor()
        cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []
    finally:
        connection.close()


def dbt(*arguments: str) -> Any:
    outcome = dbtRunner().invoke(["--log-level", "none" if arguments[0] == "ls" else "error", *arguments])
    assert outcome.success, f"dbt {' '.join(arguments)} failed: {outcome.exception}"
    return outcome.result


def data() -> dict[str, list[Any]]:
    """The rows of each relation that dbt has built."""
    tables = query(DATABASE, "SELECT table_name FROM information_schema.tables WHERE table_schema = 'shelf'")
    return {name: query(DATABASE, f"SELECT t::text FROM shelf.{name} t ORDER BY 1") for (name,) in tables}


def built(*selection: str) -> set[str]:
    """The relations that dbt builds for `selection`."""
    results = dbt("build", "--full-refresh", *selection)
    return {result.node.alias for result in results if result.node.resource_type in BUILT}


def try_edit(lineage: str, file: str, old: str, new: str, is_narrower: bool) -> None:
    dbt("docs", "generate", "--target-path", "deployed")
    before = data()
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))
    dbt("compile")
    command = [lineage, "diff", "--format", "dbt-select", "deployed", "."]
    selection = subprocess.check_output(command, text=True).strip()
    kinds = [word for kind in BUILT for word in ("--resource-type", kind)]
    modified = dbt("ls", "--select", "state:modified+", "--exclude", "rated_readers", "--state", "deployed", *kinds)

    selected = built("--select", selection)
    after_selected = data()
    built()
    after_all = data()
    changed = {name for name in after_all if after_all[name] != before[name]}
    print(f"{file}: {len(changed)} changed, {len(selected)} selected, {len(modified)} in state:modified+")
    assert changed and changed <= selected, f"{changed - selected} changed and was not selected"
    assert after_selected == after_all, "a full build gives other data"
    assert len(selected) < len(modified) if is_narrower else len(selected) <= len(modified)


def record() -> None:
    """Keeps of the manifest and the catalog what `lineage` reads."""
    dbt("docs", "generate")
    manifest, catalog = (json.loads(Path(f"target/{name}.json").read_text()) for name in ("manifest", "catalog"))
    about = {key: manifest["metadata"][key] for key in ("dbt_schema_version", "adapter_type", "project_name")}
    kept: dict[str, Any] = {"metadata": about}
    for section in ("nodes", "sources", "exposures"):
        kept[section] = {}
        for name, node in sorted(manifest[section].items()):
            node["config"] = {key: value for key, value in node["config"].items() if value}
            kept[section][name] = {key: node[key] for key in NODE_KEYS if node.get(key) is not None}
    kept["macros"] = {
        name: {key: macro[key] for key in ("name", "package_name", "macro_sql")}
        for name, macro in manifest["macros"].items()
        if macro["package_name"] == "lending"
    }
    columns = {
        section: {name: {"columns": relation["columns"]} for name, relation in sorted(catalog[section].items())}
        for section in ("nodes", "sources")
    }
    (FIXTURE / "target").mkdir(exist_ok=True)
    for name, document in (("manifest", kept), ("catalog", columns)):
        (FIXTURE / "target" / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")


def main() -> None:
    lineage = str(Path(sys.argv[1]).resolve())
    query("postgres", f"CREATE DATABASE {DATABASE}")
    try:
        query(DATABASE, SOURCES)
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(FIXTURE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
            os.chdir(folder)
            output = {"type": "postgres", "host": SERVER.hostname, "port": SERVER.port, "user": SERVER.username}
            output |= {"password": "", "dbname": DATABASE, "schema": "shelf"}
            Path("profiles.yml").write_text(json.dumps({"lending": {"target": "ci", "outputs": {"ci": output}}}))
            built()
            if "--record" in sys.argv:
                record()
            else:
                for edit in EDITS:
                    try_edit(lineage, *edit)
    finally:
        query("postgres", f"DROP DATABASE {DATABASE} WITH (FORCE)")


if __name__ == "__main__":
    main()
