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
    Relation,
    Site,
    Step,
    Tag,
    TagFinding,
    Tags,
)
from ._catalog import Catalog
from ._database import Database
from ._native import Edge, Endpoint, Transformation, __version__
from ._project import Project
from ._records import (
    Call,
    CallSite,
    Change,
    Column,
    Diagnostic,
    Logged,
    MergedColumn,
    Nondeterminism,
    Reason,
    Reference,
    Refresh,
    RefreshInput,
    Signature,
    Span,
)
from ._results import Lineage, Statement
from ._session import Session
from ._stored import Added, AddedFiles, Execution, StoredGraph, StoredStatement

__all__ = [
    "Accepted",
    "Added",
    "AddedFiles",
    "Analyzer",
    "Call",
    "CallSite",
    "Caller",
    "Catalog",
    "Caveat",
    "Change",
    "Check",
    "Column",
    "Database",
    "DbtChanges",
    "DbtNode",
    "Dependency",
    "Diagnostic",
    "Diff",
    "Difference",
    "Edge",
    "Endpoint",
    "Execution",
    "Finding",
    "Incremental",
    "Lineage",
    "Link",
    "Logged",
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
    "Relation",
    "Session",
    "Signature",
    "Site",
    "Span",
    "Statement",
    "Step",
    "StoredGraph",
    "StoredStatement",
    "Tag",
    "TagFinding",
    "Tags",
    "Transformation",
    "__version__",
    "analyze",
    "analyze_many",
]
