//! The paths into one value, as plain data.

use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use crate::name::RelationName;
use crate::result::{CallSite, EdgeKind, Endpoint, Op, Transformation};
use crate::span::Span;
use crate::trace::{Certainty, Storage, Stored};

/// The most steps kept on a path, so that `SET @n = @n + 1` costs the same every time.
pub(super) const MAX_STEPS: usize = 32;

/// The most paths kept for one leaf and kind. Each read of a variable builds them all again.
const MAX_PATHS: usize = 8;

/// Fewer are kept if they are long, as those through a chain of triggers are: this many steps in all.
const MAX_STEPS_OF_ALL_PATHS: usize = 24;

/// Where a path starts: a part of a stored relation, or of a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    /// The relation or the parameter.
    pub stored: Stored,
    /// Its part. The whole value of a parameter is its wildcard, and its fields are its columns.
    pub part: LeafPart,
}

/// A [`Part`](crate::trace::Part) that needs no trace to be read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is described in `Part`")]
pub enum LeafPart {
    Rows,
    Column(Arc<str>),
    Wildcard,
    Ordinal(u32),
}

impl Leaf {
    /// A part of what the caller gives as `name`: the argument `$1`, or the user variable `@a`.
    pub fn parameter(name: &str, part: LeafPart) -> Self {
        let stored = Stored {
            name: [name].into(),
            storage: Storage::Parameter,
        };
        Self { stored, part }
    }

    /// Whether it stands for something that only a call can give.
    pub fn is_parameter(&self) -> bool {
        self.stored.storage == Storage::Parameter
    }

    /// How a result shows it.
    pub fn endpoint(&self) -> Endpoint {
        let mut endpoint = Endpoint::rows(self.stored.name.clone());
        endpoint.external = self.stored.storage == Storage::External;
        endpoint.temporary = self.stored.storage == Storage::Temporary;
        match &self.part {
            LeafPart::Rows => {}
            LeafPart::Column(name) => endpoint.column = Some(name.clone()),
            LeafPart::Wildcard => endpoint.wildcard = true,
            LeafPart::Ordinal(ordinal) => {
                endpoint.wildcard = true;
                endpoint.ordinal = Some(*ordinal as usize);
            }
        }
        endpoint
    }
}

/// Every way in which leaves reach one value. Those of a kind that decides rows are the influences that come with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flow(Arc<IndexMap<(Leaf, EdgeKind), Paths, DefaultHashBuilder>>);

/// The paths of one leaf and kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Paths {
    pub certainty: Certainty,
    /// Some were left out.
    pub has_more: bool,
    /// The functions that all of them pass, outermost first.
    pub functions: Vec<RelationName>,
    pub list: Vec<Path>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Path {
    /// From the value back to the leaf.
    pub steps: Arc<[Arc<Transformation>]>,
    /// The statement of a body that it last went through.
    pub span: Option<Span>,
}

impl Flow {
    /// The value of `leaf` itself.
    pub fn of(leaf: Leaf) -> Self {
        let mut flow = Self::default();
        let paths = Paths {
            certainty: Certainty::Certain,
            has_more: false,
            functions: Vec::new(),
            list: vec![Path::default()],
        };
        flow.add(leaf, EdgeKind::Identity, paths);
        flow
    }

    /// Whether nothing reaches it.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each leaf, with each kind that it has.
    pub fn sources(&self) -> impl ExactSizeIterator<Item = (&Leaf, EdgeKind)> {
        self.0.keys().map(|(leaf, kind)| (leaf, *kind))
    }

    /// Whether it is the value of `leaf` and nothing else.
    pub fn is_just(&self, leaf: &Leaf) -> bool {
        self.0.len() == 1
            && self
                .sources()
                .all(|source| source == (leaf, EdgeKind::Identity))
    }

    /// Adds the paths of `other`. Returns whether that gave a new leaf or kind, or a way around a function, which is
    /// what a fixed point waits for.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        let mut has_lost_functions = false;
        if self.is_empty() {
            self.clone_from(other);
        } else if !Arc::ptr_eq(&self.0, &other.0) {
            for (leaf, kind, paths) in other.entries() {
                has_lost_functions |= self.add(leaf.clone(), kind, paths.clone());
            }
        }
        self.0.len() > before || has_lost_functions
    }

    /// The same paths, each of at least `kind`.
    pub fn at_least(&self, kind: EdgeKind) -> Self {
        self.mapped(|leaf, own| Some((leaf.clone(), own.max(kind))))
    }

    /// The paths whose leaf and kind `keeps` accepts.
    pub fn filtered(&self, keeps: impl Fn(&Leaf, EdgeKind) -> bool) -> Self {
        if self.sources().all(|(leaf, kind)| keeps(leaf, kind)) {
            return self.clone();
        }
        self.mapped(|leaf, kind| keeps(leaf, kind).then(|| (leaf.clone(), kind)))
    }

    /// The same paths, from the leaves that `rename` gives.
    pub fn renamed(&self, rename: impl Fn(&Leaf) -> Leaf) -> Self {
        self.mapped(|leaf, kind| Some((rename(leaf), kind)))
    }

    /// One `part` of this value. Where the value is all of a row's unknown columns, that is one of them.
    pub fn narrowed(&self, part: &LeafPart) -> Self {
        self.mapped(|leaf, kind| {
            Some(match (&leaf.part, kind) {
                (LeafPart::Wildcard, EdgeKind::Identity) => (
                    Leaf {
                        stored: leaf.stored.clone(),
                        part: part.clone(),
                    },
                    kind,
                ),
                _ => (leaf.clone(), kind.max(EdgeKind::Transformation)),
            })
        })
    }

    /// The value that `count(*)` folds over rows that this decides.
    pub fn population(&self) -> Self {
        self.mapped(|leaf, kind| {
            (kind == EdgeKind::Rows).then(|| (leaf.clone(), EdgeKind::Identity))
        })
    }

    /// The same paths, as they leave the statement at `span`.
    pub fn leaving(mut self, span: Span) -> Self {
        if !self.is_empty() {
            for paths in Arc::make_mut(&mut self.0).values_mut() {
                for path in &mut paths.list {
                    path.span = Some(span);
                }
            }
        }
        self
    }

    /// As [`Flow::leaving`], for those of its paths that have gone through no statement yet.
    pub fn leaving_unless_assigned(mut self, span: Span) -> Self {
        for paths in Arc::make_mut(&mut self.0).values_mut() {
            for path in &mut paths.list {
                path.span.get_or_insert(span);
            }
        }
        self
    }

    /// One path for each leaf and kind. A condition in a loop would otherwise have one for each round that led to it.
    pub fn shortest(mut self) -> Self {
        for paths in Arc::make_mut(&mut self.0).values_mut() {
            paths.list.sort_by_key(|path| path.steps.len());
            paths.list.truncate(1);
            paths.has_more = false;
        }
        self
    }

    /// The same paths, as they leave `routine`. Each gains a `call` step with its last statement there.
    pub fn through_call(&self, routine: &RelationName, file: Option<&Arc<str>>) -> Self {
        let mut flow = self.clone();
        for paths in Arc::make_mut(&mut flow.0).values_mut() {
            for path in &mut paths.list {
                // A parameter that no statement touched, as an INOUT one may be, goes through nothing.
                let Some(span) = path.span.take() else {
                    continue;
                };
                let site = CallSite {
                    routine: routine.clone(),
                    file: file.cloned(),
                    span,
                };
                let step = Transformation {
                    op: Op::Call,
                    sql: routine.to_string(),
                    site: Some(Box::new(site)),
                    masked: None,
                };
                path.steps = joined(&[Arc::new(step)], &path.steps);
            }
        }
        flow
    }

    /// The same paths, with each leaf that `content` knows replaced by what fills it.
    pub fn substituted(&self, content: impl Fn(&Leaf, EdgeKind) -> Option<Self>) -> Self {
        let mut flow = Self::default();
        for (leaf, kind, outer) in self.entries() {
            let Some(inner) = content(leaf, kind) else {
                flow.add(leaf.clone(), kind, outer.clone());
                continue;
            };
            for (inner_leaf, inner_kind, inner) in inner.entries() {
                let mut list = Vec::new();
                for last in &outer.list {
                    for first in &inner.list {
                        list.push(Path {
                            steps: joined(&last.steps, &first.steps),
                            span: last.span,
                        });
                    }
                }
                let mut functions = outer.functions.clone();
                let others = inner
                    .functions
                    .iter()
                    .filter(|name| !outer.functions.contains(name));
                functions.extend(others.cloned());
                let paths = Paths {
                    functions,
                    certainty: outer.certainty.max(inner.certainty),
                    has_more: outer.has_more || inner.has_more,
                    list,
                };
                // An influence keeps its own clause's kind.
                let kind = if inner_kind.decides_rows() {
                    inner_kind
                } else {
                    kind.max(inner_kind)
                };
                flow.add(inner_leaf.clone(), kind, paths);
            }
        }
        flow
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&Leaf, EdgeKind, &Paths)> {
        self.0
            .iter()
            .map(|((leaf, kind), paths)| (leaf, *kind, paths))
    }

    /// Returns whether `more` go around a function that the paths so far all pass.
    pub(super) fn add(&mut self, leaf: Leaf, kind: EdgeKind, more: Paths) -> bool {
        let empty = || Paths {
            certainty: more.certainty,
            has_more: false,
            functions: if kind.is_direct() {
                more.functions.clone()
            } else {
                Vec::new()
            },
            list: Vec::new(),
        };
        let paths = Arc::make_mut(&mut self.0)
            .entry((leaf, kind))
            .or_insert_with(empty);
        let functions_before = paths.functions.len();
        paths.functions.retain(|name| more.functions.contains(name));
        paths.certainty = paths.certainty.min(more.certainty);
        paths.has_more |= more.has_more;
        for path in more.list {
            if paths.list.iter().any(|other| other.steps == path.steps) {
                continue;
            }
            let steps: usize = paths.list.iter().map(|other| other.steps.len()).sum();
            let is_long = steps > 0 && steps + path.steps.len() > MAX_STEPS_OF_ALL_PATHS;
            if paths.list.len() == MAX_PATHS || is_long {
                paths.has_more = true;
                break;
            }
            paths.list.push(path);
        }
        paths.functions.len() < functions_before
    }

    fn mapped(&self, map: impl Fn(&Leaf, EdgeKind) -> Option<(Leaf, EdgeKind)>) -> Self {
        let mut flow = Self::default();
        for (leaf, kind, paths) in self.entries() {
            if let Some((leaf, kind)) = map(leaf, kind) {
                flow.add(leaf, kind, paths.clone());
            }
        }
        flow
    }
}

fn joined(
    last: &[Arc<Transformation>],
    first: &[Arc<Transformation>],
) -> Arc<[Arc<Transformation>]> {
    last.iter().chain(first).take(MAX_STEPS).cloned().collect()
}
