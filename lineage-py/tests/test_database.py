"""Those that need a server run under `.ci/with-servers`."""

import os
import pickle

import psycopg
import pytest

import sql_lineage


def server(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} names no server")


@pytest.fixture(scope="module")
def database():
    url, name = server("LINEAGE_TEST_POSTGRES"), f"python_{os.getpid()}"
    with psycopg.connect(f"{url}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            with psycopg.connect(f"{url}/{name}") as own:
                own.execute("CREATE TABLE t (a int, b text); CREATE VIEW v AS SELECT md5(b) AS h FROM t")
            return sql_lineage.Database(f"{url}/{name}".replace("@", ":hunter2@"))
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_server_is_a_catalog(database):
    for catalog in (database, database.catalog()):
        assert sql_lineage.analyze("SELECT * FROM t", database.dialect, catalog)[0].columns == ("a", "b")


def test_a_project_has_the_views_and_the_name_of_its_server(database):
    project = sql_lineage.Project(catalog=database)
    assert [str(column) for column in project.impact("t.b").columns] == ["public.v.h"]
    assert not project.check(sql="ALTER TABLE t DROP b").safe
    view = project.to_openlineage()[-1]["outputs"][0]
    port = server("LINEAGE_TEST_POSTGRES").rsplit(":")[-1]
    assert (view["namespace"], view["name"]) == (f"postgres://127.0.0.1:{port}", f"{database.name}.public.v")


def test_its_password_goes_nowhere(database):
    assert "hunter2" not in repr(database)
    with pytest.raises(TypeError, match="catalog"):
        pickle.dumps(sql_lineage.Analyzer("postgres", catalog=database))


def test_mysql_is_read_too():
    database = sql_lineage.Database(server("LINEAGE_TEST_MYSQL") + "/mysql")
    assert (database.dialect, database.name) == ("mysql", "mysql")
    assert "Host" in sql_lineage.analyze("SELECT * FROM user", "mysql", database)[0].columns


def test_a_server_that_cannot_be_read_raises(tmp_path):
    with pytest.raises(ConnectionError) as raised:
        sql_lineage.Database(f"host={tmp_path} user=me password=hunter2")
    assert "hunter2" not in str(raised.value)
