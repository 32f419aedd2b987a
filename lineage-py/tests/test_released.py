"""A pickle of a released version still opens, whole. `fixtures/released` says how it was made."""

import json
import pickle

import pytest

import sql_lineage


@pytest.fixture
def released(root):
    return root / "fixtures/released/e897e7c"


@pytest.fixture
def unpickled(released):
    return pickle.loads((released / "lineage.pickle").read_bytes())


def assert_keeps(old, new):
    """`new` holds all of `old`. A dict may have gained keys, which a format's version allows."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_keeps(value, new.get(key))
    elif isinstance(old, list):
        for old_item, new_item in zip(old, new, strict=True):
            assert_keeps(old_item, new_item)
    else:
        assert new == old


def test_a_pickle_keeps_every_field(released, unpickled):
    assert isinstance(unpickled, sql_lineage.Lineage)
    stored = json.loads((released / "postgres-result.json").read_bytes())["statements"]
    for statement in stored:
        del statement["file"]  # The pickle's SQL came from a string.
    assert_keeps(stored, unpickled[:-1].to_dict()["statements"])


def test_a_pickle_keeps_its_text_form(released, unpickled):
    assert str(unpickled[:-1]) == (released / "postgres-result.txt").read_text(encoding="utf-8")


def test_an_unpickled_statement_has_its_typed_parts(unpickled):
    statement = unpickled[-1]
    assert (statement.kind, statement.status, statement.reads) == ("select", "partial", (("public", "t"),))
    assert [diagnostic.category for diagnostic in statement.diagnostics] == ["catalog_unavailable"]
    assert [reference.column for reference in statement.references] == ["a"]
    assert statement.refresh.inputs[0].class_ == "append"
    edge = statement.edges[0]
    assert (edge.source.column, edge.target.column, [step.sql for step in edge.via]) == ("a", "x", ["a + 1"])
