import pickle

import pytest

from sql_lineage import Column, Project


@pytest.fixture(scope="module")
def warehouse(root):
    return Project(root / "fixtures/warehouse", dialect="postgres", database="shop")


def test_impact_is_what_the_command_prints(warehouse, lineage, root):
    (printed,) = lineage("impact", "-d", "postgres", "-f", "json", "customers.email", root / "fixtures/warehouse")
    impact = warehouse.impact("customers.email")
    assert {"format_version": 1, **impact.to_dict()} == printed
    assert (str(impact.columns[0]), impact.columns[0].edge.via[0].sql) == (
        "public.real_customers.email",
        "lower(email)",
    )
    assert pickle.loads(pickle.dumps(impact)) == impact


def test_origin_stops_at_a_depth(warehouse):
    assert [str(column) for column in warehouse.origin("tier", depth=1).columns] == ["public.customer_value.revenue"]


def test_check_takes_files_or_text(warehouse, tmp_path):
    (tmp_path / "drop.sql").write_text("ALTER TABLE orders DROP coupon")
    finding = warehouse.check(tmp_path).findings[0]
    assert (finding.severity, finding.object, finding.cause.column) == ("breaks", ("public", "sales"), "coupon")
    assert warehouse.check(sql="ALTER TABLE orders DROP note").safe


def test_diff_sees_a_changed_expression():
    old, new = (Project({"v.sql": f"CREATE VIEW v AS SELECT a + {n} AS x FROM t"}, dialect="mysql") for n in (1, 2))
    (difference,) = old.diff(new).differences
    assert (str(difference), difference.what, difference.old, difference.new) == (
        "v.x",
        "expression",
        ("a + 1",),
        ("a + 2",),
    )


def test_refresh_classes_and_exports(warehouse):
    classes = {model.relation[-1]: model.bases[0].class_ for model in warehouse.incremental().models}
    assert (classes["sales"], classes["customer_value"]) == ("append", "merge")
    assert "shop.public.sales" in [event["outputs"][0]["name"] for event in warehouse.to_openlineage()]
    assert all(
        "customer_value" in text for text in [warehouse.to_html(), warehouse.to_dot(), warehouse.to_mermaid("table")]
    )


def test_temporary_tables_and_caveats():
    project = Project({"a.sql": "CREATE TEMP TABLE s AS SELECT a FROM t; SELEC 1"}, dialect="postgres", temporary=True)
    assert project.impact("t.a").columns[0].scope == "temporary"
    assert [caveat.status for caveat in project.caveats] == ["failed"]


def test_errors_are_ordinary(warehouse, tmp_path):
    with pytest.raises(LookupError, match="did you mean public.orders.status"):
        warehouse.impact("orders.statos")
    with pytest.raises(FileNotFoundError):
        Project(tmp_path / "missing.sql", dialect="mysql")


def test_an_answer_can_be_asked_about():
    project = Project({"v.sql": 'CREATE VIEW v AS SELECT "Id" FROM "Orders"'}, "postgres")
    source = project.origin(("v", "Id")).columns[0]
    assert [str(column) for column in project.impact(source).columns] == ["public.v.Id"]
    with pytest.raises(LookupError, match='did you mean public."Orders"."Id"'):
        project.impact(str(source))


def test_relations_and_edges_are_listed():
    sql = """CREATE TABLE t (a int); CREATE TEMP TABLE m AS SELECT a FROM t;
        CREATE TABLE n AS SELECT a + 1 AS x, b FROM m, u; CREATE TABLE gone AS TABLE t; DROP TABLE gone"""
    project = Project({"p.sql": sql}, "postgres")
    n, t, u = project.relations()
    assert (str(t), t.kind, t.file, t.columns) == (
        "public.t",
        "table",
        "p.sql",
        (Column(name="a", type="integer"),),
    )
    assert (u.kind, u.has_unknown_columns, [column.name for column in u.columns]) == (None, True, ["b"])
    assert [(str(edge.source), edge.kind) for edge in project.edges("n.x")] == [("public.t.a", "transformation")]
    assert list(project.edges()) == list(project.edges(n))

    whole = Project({"p.sql": sql}, "postgres", temporary=True, history=True)
    assert [str(relation) for relation in whole.relations() if relation.dropped] == ["public.gone"]
    assert "pg_temp.m.a" in {str(edge.target) for edge in whole.edges()}


def test_events_come_one_at_a_time_and_outlive_their_project():
    sql = "CREATE VIEW v AS SELECT a FROM t; CREATE VIEW w AS TABLE v"
    events = Project({"p.sql": sql}, "postgres", database="shop").openlineage_events()
    assert next(events)["job"]["facets"]["sql"]["query"] == "CREATE VIEW v AS SELECT a FROM t"
    assert [event["job"]["name"] for event in events] == ["shop.public.w"]


MAILS = """CREATE TABLE users (email text, unused int); CREATE INDEX ON users (unused);
    CREATE VIEW v AS SELECT lower(email) AS address, rank() OVER (ORDER BY email) AS place FROM users;
    CREATE VIEW analytics.mails AS SELECT md5(address) AS id, address AS contact FROM v"""


def test_a_reach_can_be_narrowed_to_values_and_ends():
    project = Project({"p.sql": MAILS}, "postgres")
    [email] = project.find_all("*.email")
    ends = {"analytics.mails.id", "analytics.mails.contact"}
    assert set(map(str, project.impact(email, ends=True).columns)) == ends | {"public.v.place"}
    assert set(map(str, project.impact(email, values=True).columns)) == ends | {"public.v.address"}
    assert list(map(str, project.origin("mails.id", ends=True).columns)) == ["public.users.email"]
    assert [statement.kind for statement in project.impact("unused").named_by] == ["create_index"]


def test_a_rule_on_a_tag_gives_the_path_that_breaks_it():
    project = Project({"p.sql": MAILS}, "postgres")
    rule = {"tag": "pii", "may-not-reach": ["analytics.*"], "except-through": ["md5"]}
    tags = project.tags({"pii": ["*.email"]}, [rule])
    [finding] = tags.findings
    assert (tags.passes, finding.kind) == (False, "reaches")
    assert [str(link.target) for link in finding.path] == ["public.v.address", "analytics.mails.contact"]
    assert project.tags({"pii": ["*.email"]}, [{**rule, "allow": ["mails.contact"]}]).passes
    with pytest.raises(ValueError, match="may-not-reach"):
        project.tags(rules=[{"tag": "pii", "may_not_reach": ["analytics.*"]}])


def test_listing_too_many_edges_raises():
    tables = "CREATE TABLE t (a int); CREATE TABLE u (b int); CREATE TEMP TABLE pool (x int);"
    writes = "".join(f"INSERT INTO pool SELECT a + {n} FROM t;" for n in range(2300))
    reads = "".join(f"INSERT INTO u SELECT x + {n} FROM pool;" for n in range(2300))
    project = Project({"p.sql": tables + writes + reads}, dialect="postgres")
    with pytest.raises(ValueError, match="steps"):
        project.edges("u")
    assert list(project.edges("t")) == []
    assert [str(column) for column in project.impact("t.a").columns] == ["public.u.b"]
