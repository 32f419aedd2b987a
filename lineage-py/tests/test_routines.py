"""Routines in results and in a project's answers."""

import pickle

import sql_lineage

SQL = """CREATE TABLE member (id int, email text);
CREATE FUNCTION email_of(i int) RETURNS text LANGUAGE sql AS $$
  SELECT email FROM member WHERE id = i $$;
CREATE VIEW v AS SELECT email_of(1) AS x FROM ONLY other"""


def test_a_result_has_calls_a_body_and_sites():
    _, function, view = pickle.loads(pickle.dumps(sql_lineage.analyze(SQL, dialect="postgres")))
    assert [(inner.span.line, inner.reads) for inner in function.body] == [(3, (("public", "member"),))]
    assert [(call.routine, call.body) for call in view.calls] == [(("public", "email_of"), "read")]
    assert view.only == (("public", "other"),)
    expression, call = view.edges[0].via
    assert expression.site is None
    assert (call.site.routine, call.site.span.line) == (("public", "email_of"), 3)


def test_a_project_answers_for_a_routine():
    project = sql_lineage.Project({"p.sql": SQL}, "postgres")
    impact = project.impact("email_of")
    assert [(caller.kind, caller.span.line) for caller in impact.callers] == [("create_view", 4)]
    assert str(project.origin(impact.start).columns[0]) == "public.member.email"
    reached = project.impact("member.email").columns[0]
    assert (reached.carries, reached.edge.via[-1].site.file) == ("copy", "p.sql")
