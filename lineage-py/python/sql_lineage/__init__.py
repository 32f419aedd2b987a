"""Column lineage for PostgreSQL, MySQL and StarRocks SQL.

>>> import sql_lineage
>>> lineage = sql_lineage.analyze("SELECT a + 1 AS x FROM t", dialect="postgres", catalog={"t": ["a", "b"]})
>>> lineage[0].edges[0]
<Edge #0 x <- public.t.a [transformation]>
"""

from ._analyzer import Analyzer, analyze, analyze_many
from ._answers import (
    Accepted,
    Caller,
    Caveat,
    Check,
    DbtChanges,
    DbtNode,
    Dependency,
    Diff,
    Difference,
    Finding,
    Incremental,
    Link,
    Model,
    Node,
    Note,
    Reach,
    Reached,
    Site,
    Step,
)
from ._catalog import Catalog
from ._native import Edge, Endpoint, Transformation, __version__
from ._project import Project
from ._records import (
    Call,
    CallSite,
    Diagnostic,
    MergedColumn,
    Nondeterminism,
    Reason,
    Reference,
    Refresh,
    RefreshInput,
    Span,
)
from ._results import Lineage, Statement

__all__ = [
    "Accepted",
    "Analyzer",
    "Call",
    "CallSite",
    "Caller",
    "Catalog",
    "Caveat",
    "Check",
    "DbtChanges",
    "DbtNode",
    "Dependency",
    "Diagnostic",
    "Diff",
    "Difference",
    "Edge",
    "Endpoint",
    "Finding",
    "Incremental",
    "Lineage",
    "Link",
    "MergedColumn",
    "Model",
    "Node",
    "Nondeterminism",
    "Note",
    "Project",
    "Reach",
    "Reached",
    "Reason",
    "Reference",
    "Refresh",
    "RefreshInput",
    "Site",
    "Span",
    "Statement",
    "Step",
    "Transformation",
    "__version__",
    "analyze",
    "analyze_many",
]
