import shutil
from pathlib import Path

import pytest

from sql_lineage import Project


def test_a_dbt_project_tells_its_dialect(root: Path) -> None:
    impact = Project(root / "fixtures/dbt").impact("readers.phone")
    assert [(each.relation, each.column) for each in impact.columns] == [(("shelf", "contacts"), "phone")]
    with pytest.raises(ValueError, match="no dialect"):
        Project(root / "fixtures/warehouse")


def test_a_diff_lists_the_nodes_that_are_reached(root: Path, tmp_path: Path) -> None:
    manifest = Path(shutil.copy(root / "fixtures/dbt/target/manifest.json", tmp_path))
    manifest.write_text(manifest.read_text().replace("lower(email)", "upper(email)"))
    changes = Project(root / "fixtures/dbt").diff(Project(manifest)).dbt
    assert changes is not None
    models = [(node.selector, node.columns) for node in changes.reached if node.id.startswith("model.")]
    assert models == [("readers", ("email",)), ("mailing_list", ("email",))]
