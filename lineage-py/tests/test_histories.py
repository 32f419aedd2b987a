import subprocess
from pathlib import Path

import pytest

from sql_lineage import Project


def test_a_schema_has_already_run() -> None:
    history = {"1.sql": "CREATE TABLE t (a int, b int); UPDATE t SET a = b"}
    assert Project({}, "postgres", schema=history).check(sql="ALTER TABLE t DROP b").safe
    assert not Project(history, "postgres").check(sql="ALTER TABLE t DROP b").safe


def test_a_comment_accepts_a_finding() -> None:
    project = Project({"t.sql": "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT b FROM t"}, "mysql")
    check = project.check(sql="-- lineage: accept v: nobody reads it\nALTER TABLE t DROP b")
    assert check.safe
    assert [(each.reason, each.finding and each.finding.object) for each in check.accepted] == [
        ("nobody reads it", ("v",))
    ]


def test_git_gives_the_old_side(tmp_path: Path) -> None:
    (tmp_path / "1_t.up.sql").write_text("CREATE TABLE t (a int, b int)")
    (tmp_path / "1_t.down.sql").write_text("DROP TABLE t")
    (tmp_path / "list.sql").write_text("SELECT b FROM t")
    git = ["git", "-C", str(tmp_path), "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *arguments], check=True)
    assert Project(tmp_path, "postgres", since="HEAD").check().safe

    (tmp_path / "2_b.up.sql").write_text("ALTER TABLE t RENAME b TO c")
    assert not Project(tmp_path, "postgres", since="HEAD").check().safe
    diff = Project(tmp_path, "postgres", at="HEAD").diff(Project(tmp_path, "postgres"))
    assert [(each.old, each.new) for each in diff.differences if each.change == "renamed"] == [(("b",), ("c",))]
    with pytest.raises(ValueError, match="no revision"):
        Project(tmp_path, "postgres", at="nowhere")
