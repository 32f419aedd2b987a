//! The paths into one value, as plain data.

use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use crate::fields::{FieldMap, Key, MAX_MAPS};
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
pub struct Flow(Arc<IndexMap<Group, Paths, DefaultHashBuilder>>);

/// What some paths share: their leaf, their kind and, unless they are of whole values, the parts that they join.
type Group = (Leaf, EdgeKind, Option<Box<FieldMap>>);

/// The paths of one [`Group`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Paths {
    pub certainty: Certainty,
    /// Some were left out.
    pub has_more: bool,
    /// The functions that all of them pass, outermost first.
    pub functions: Vec<RelationName>,
    /// Which part of the leaf lands in which part of the value.
    pub fields: FieldMap,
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
            fields: FieldMap::SAME,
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
        self.0.keys().map(|(leaf, kind, _)| (leaf, *kind))
    }

    /// Whether it is the value of `leaf` and nothing else.
    pub fn is_just(&self, leaf: &Leaf) -> bool {
        self.0.len() == 1
            && self
                .sources()
                .all(|source| source == (leaf, EdgeKind::Identity))
    }

    /// Adds the paths of `other`. Returns whether that says anything new but for its steps, which is what a fixed
    /// point waits for.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        let mut was_weakened = false;
        if self.is_empty() {
            self.clone_from(other);
        } else if !Arc::ptr_eq(&self.0, &other.0) {
            for (leaf, kind, paths) in other.entries() {
                was_weakened |= self.add(leaf.clone(), kind, paths.clone());
            }
        }
        self.0.len() > before || was_weakened
    }

    /// The same paths, after something of `kind` whose effect on fields is unknown.
    pub fn at_least(&self, kind: EdgeKind) -> Self {
        self.mapped(&FieldMap::MIXED, kind)
    }

    /// The same paths, after `map` has moved their fields, and each of at least `kind`.
    pub fn mapped(&self, map: &FieldMap, kind: EdgeKind) -> Self {
        let mut flow = Self::default();
        for (leaf, own, paths) in self.entries() {
            flow.add_mapped(leaf, own.max(kind), paths, map);
        }
        flow
    }

    /// The paths whose leaf and kind `keeps` accepts.
    pub fn filtered(&self, keeps: impl Fn(&Leaf, EdgeKind) -> bool) -> Self {
        if self.sources().all(|(leaf, kind)| keeps(leaf, kind)) {
            return self.clone();
        }
        self.regrouped(|leaf, kind| keeps(leaf, kind).then(|| (leaf.clone(), kind)))
    }

    /// The same paths, from the leaves that `rename` gives.
    pub fn renamed(&self, rename: impl Fn(&Leaf) -> Leaf) -> Self {
        self.regrouped(|leaf, kind| Some((rename(leaf), kind)))
    }

    /// One `part` of this value, which stands for a run of columns. Where those are all of a row's, that is one of them.
    pub fn narrowed(&self, part: &LeafPart) -> Self {
        self.part(part, &FieldMap::MIXED)
    }

    /// The field `name` of this value.
    pub fn field(&self, name: &str) -> Self {
        let taken = FieldMap::take(vec![Key::Field(name.into())]);
        self.part(&LeafPart::Column(name.into()), &taken)
    }

    /// `part` of each leaf that is a whole row, and what `otherwise` takes of any other.
    fn part(&self, part: &LeafPart, otherwise: &FieldMap) -> Self {
        let mut flow = Self::default();
        for (leaf, kind, paths) in self.entries() {
            if leaf.part == LeafPart::Wildcard && kind == EdgeKind::Identity {
                let column = Leaf {
                    stored: leaf.stored.clone(),
                    part: part.clone(),
                };
                flow.add(column, kind, paths.clone());
            } else {
                flow.add_mapped(leaf, kind.max(EdgeKind::Transformation), paths, otherwise);
            }
        }
        flow
    }

    /// The value that `count(*)` folds over rows that this decides.
    pub fn population(&self) -> Self {
        self.regrouped(|leaf, kind| {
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
                    site: Some(Box::new(site)),
                    ..Transformation::new(Op::Call, routine.to_string())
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
                let Some(fields) = inner.fields.then(&outer.fields) else {
                    continue;
                };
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
                    fields,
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
            .map(|((leaf, kind, _), paths)| (leaf, *kind, paths))
    }

    /// Returns whether `more` go around a function that the paths so far all pass, or mix the fields that they keep.
    pub(super) fn add(&mut self, leaf: Leaf, kind: EdgeKind, mut more: Paths) -> bool {
        // An influence lands on rows, and on no field.
        if kind.decides_rows() {
            more.fields = more.fields.mixed();
        }
        let mut group = (leaf, kind, more.fields.parts().map(Box::new));
        if self.is_past_limit(&group) {
            more.fields = FieldMap::MIXED;
            group.2 = None;
        }
        let empty = || Paths {
            certainty: more.certainty,
            has_more: false,
            functions: if kind.is_direct() {
                more.functions.clone()
            } else {
                Vec::new()
            },
            fields: more.fields.clone(),
            list: Vec::new(),
        };
        let paths = Arc::make_mut(&mut self.0)
            .entry(group)
            .or_insert_with(empty);
        let mixes_fields = paths.fields.keeps_fields && !more.fields.keeps_fields;
        paths.fields.keeps_fields &= more.fields.keeps_fields;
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
        paths.functions.len() < functions_before || mixes_fields
    }

    fn add_mapped(&mut self, leaf: &Leaf, kind: EdgeKind, paths: &Paths, map: &FieldMap) {
        if let Some(fields) = paths.fields.then(map) {
            let moved = Paths {
                fields,
                ..paths.clone()
            };
            self.add(leaf.clone(), kind, moved);
        }
    }

    /// Whether `group` would be one too many for its leaf. A loop that takes one of two keys doubles them each round.
    fn is_past_limit(&self, group: &Group) -> bool {
        let (leaf, _, Some(map)) = group else {
            return false;
        };
        // The fields of a wide row are many, and each has its own leaf.
        let is_one_field = map.from.is_empty()
            && map.without.is_empty()
            && matches!(map.to[..], [Key::Row(_) | Key::Field(_) | Key::Name(_)]);
        let of_leaf = || self.0.keys().filter(|(other, ..)| other == leaf).count();
        !is_one_field
            && self.0.len() >= MAX_MAPS
            && !self.0.contains_key(group)
            && of_leaf() >= MAX_MAPS
    }

    /// The same paths, with the leaves and kinds that `map` gives, if it gives any.
    fn regrouped(&self, map: impl Fn(&Leaf, EdgeKind) -> Option<(Leaf, EdgeKind)>) -> Self {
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
