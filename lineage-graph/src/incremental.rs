//! Refresh classes, composed through the graph down to the base tables.

use std::collections::BTreeMap;

use lineage_core::refresh::{Operator, State};
use lineage_core::result::{MergedColumn, Nondeterminism, RefreshClass, RefreshInput, StatementKind};
use petgraph::graphmap::DiGraphMap;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::facts::Record;
use crate::graph::Graph;
use crate::node::{Relation, Site};

/// Which models of a project can be kept up to date from added rows. Its statements must have been analysed with
/// refresh classes; an input of any other is `recompute`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Incremental<'g> {
    /// Each relation that is filled from others, and each query, sorted by name.
    pub models: Vec<Model<'g>>,
    /// The statements that failed, and the partial ones that fill a model.
    pub caveats: Vec<Caveat>,
}

/// A relation that is filled from others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Model<'g> {
    /// Which it is.
    #[serde(flatten)]
    pub relation: &'g Relation,
    /// The first statement that fills it.
    #[serde(flatten)]
    pub site: &'g Site,
    /// The class of each relation that it reads.
    pub inputs: Vec<Dependency<'g>>,
    /// The class of each base table under it, through all the models between.
    pub bases: Vec<Dependency<'g>>,
    /// What in its own statements is not deterministic.
    pub nondeterminism: Vec<&'g Nondeterminism>,
}

/// What added rows of one relation do to a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dependency<'g> {
    /// The relation that gets the rows.
    #[serde(flatten)]
    pub relation: &'g Relation,
    /// What is guaranteed.
    pub class: RefreshClass,
    /// Why it is no better.
    pub reasons: Vec<String>,
    /// For `merge`, how each column merges.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub merge: &'g [MergedColumn],
    #[serde(skip)]
    state: State,
    #[serde(skip)]
    has_offset: bool,
}

type Dependencies<'g> = BTreeMap<&'g Relation, Dependency<'g>>;

impl Graph {
    /// The refresh classes of every model.
    pub fn incremental(&self) -> Incremental<'_> {
        let mut writers: BTreeMap<&Relation, Vec<&Record>> = BTreeMap::new();
        for record in self.facts.records.iter().filter(|record| fills(record)) {
            record
                .outputs
                .iter()
                .for_each(|output| writers.entry(&output.relation).or_default().push(record));
        }
        let direct: BTreeMap<&Relation, Dependencies> =
            writers.iter().map(|(&model, records)| (model, direct(model, records))).collect();
        let (mut inputs, mut bases) =
            (compose(&direct, |relation| !self.shows(relation)), compose(&direct, |_| true));
        let models =
            writers.iter().filter(|(relation, _)| self.shows(relation)).map(|(&relation, records)| {
                let hidden = direct[relation]
                    .keys()
                    .filter(|input| !self.shows(input))
                    .filter_map(|input| writers.get(input))
                    .flatten();
                let refreshes = records.iter().chain(hidden).filter_map(|record| record.refresh.as_ref());
                let [inputs, bases] = [&mut inputs, &mut bases]
                    .map(|all| all.remove(relation).unwrap_or_default().into_values().collect());
                Model {
                    relation,
                    site: &records[0].site,
                    inputs,
                    bases,
                    nondeterminism: refreshes.flat_map(|refresh| &refresh.nondeterminism).collect(),
                }
            });
        let used = (0..)
            .zip(&self.facts.records)
            .filter(|(_, record)| fills(record))
            .map(|(index, _)| index)
            .collect();
        Incremental { models: models.collect(), caveats: self.caveats_of(&[], &used) }
    }
}

impl Model<'_> {
    /// The weakest class of its inputs and base tables.
    pub fn class(&self) -> RefreshClass {
        self.inputs.iter().chain(&self.bases).map(|input| input.class).max().unwrap_or(RefreshClass::Append)
    }
}

impl<'g> Dependency<'g> {
    fn new(relation: &'g Relation, input: Option<&'g RefreshInput>) -> Self {
        let merge = input.map_or(&[][..], |input| &input.merge);
        let state = match input.map(|input| input.class) {
            Some(RefreshClass::Append) => State::Append,
            Some(RefreshClass::Merge) if merge.iter().all(MergedColumn::is_key) => State::Set,
            Some(RefreshClass::Merge) => State::Fold,
            Some(RefreshClass::Grow) => State::Grow,
            Some(RefreshClass::Recompute) | None => State::Recompute,
        };
        let reasons =
            input.iter().flat_map(|input| &input.reasons).map(|reason| reason.message.clone()).collect();
        Self {
            relation,
            class: state.class(),
            reasons,
            merge,
            state,
            has_offset: input.is_some_and(|input| input.offset),
        }
    }

    fn pass(&mut self, operator: Operator, reason: impl FnOnce() -> String) {
        let state = operator.apply(self.state);
        if state != self.state {
            (self.state, self.class, self.reasons, self.merge) = (state, state.class(), vec![reason()], &[]);
        }
    }

    /// This dependency of the model `between`, as the model that has `outer` on it feels it.
    fn through(mut self, between: &Relation, outer: &Self) -> Self {
        if self.state == State::Append {
            let reasons = if outer.state == State::Append {
                Vec::new()
            } else {
                vec![format!("{between} is `{}` in this model", outer.class)]
            };
            let mut composed = Self {
                relation: self.relation,
                reasons,
                has_offset: self.has_offset || outer.has_offset,
                ..outer.clone()
            };
            if self.has_offset && outer.merge.iter().any(|column| !column.idempotent) {
                composed.pass(Operator::CountedTwice, || {
                    format!("{between} also has other rows, which a merge would count twice")
                });
            }
            return composed;
        }
        self.reasons = vec![format!("{} is `{}` in {between}", self.relation, self.class)];
        let (operator, own) = (
            if outer.state == State::Fold || outer.state == State::Recompute {
                Operator::Unmodelled
            } else {
                Operator::Map
            },
            self.reasons[0].clone(),
        );
        self.pass(operator, || format!("{own}, which this model goes on to read as `{}`", outer.class));
        self
    }
}

/// Whether a statement moves rows. A generated column and a foreign key do not.
fn fills(record: &Record) -> bool {
    let is_hazard = record.refresh.as_ref().is_some_and(|refresh| !refresh.nondeterminism.is_empty());
    (is_hazard || !record.flows.is_empty())
        && !matches!(record.kind, StatementKind::CreateTable | StatementKind::AlterTable)
}

/// The classes in the statements that fill `model`. Several statements are a UNION ALL.
fn direct<'g>(model: &Relation, records: &[&'g Record]) -> Dependencies<'g> {
    let mut all = Dependencies::new();
    for record in records {
        let mut own = Dependencies::new();
        for flow in record.flows.iter().filter(|flow| flow.target.relation == *model) {
            let input = flow
                .input
                .zip(record.refresh.as_ref())
                .and_then(|(index, refresh)| refresh.inputs.get(index));
            own.entry(&flow.source.relation).or_insert_with(|| Dependency::new(&flow.source.relation, input));
        }
        for mut dependency in own.into_values() {
            if records.len() > 1 {
                dependency.has_offset = true;
                dependency.pass(Operator::UnionAll, || "another statement fills this model too".into());
            }
            keep_weaker(&mut all, dependency);
        }
    }
    // UPDATE, DELETE and upserts take rows back, whatever the other statements add.
    if all.get(model).is_some_and(|own| own.state == State::Recompute) {
        all.values_mut().for_each(|input| {
            input.pass(Operator::Unmodelled, || "a statement changes this model's own rows".into())
        });
    }
    all
}

/// The dependencies of each model, with each input that `opens` replaced by its own.
fn compose<'g>(
    direct: &BTreeMap<&'g Relation, Dependencies<'g>>,
    opens: impl Fn(&Relation) -> bool,
) -> BTreeMap<&'g Relation, Dependencies<'g>> {
    let is_opened = |input: &Relation| direct.contains_key(input) && opens(input);
    let mut order: DiGraphMap<&Relation, ()> = direct
        .iter()
        .flat_map(|(&model, inputs)| {
            inputs.keys().filter(|input| is_opened(input)).map(move |&input| (model, input))
        })
        .collect();
    direct.keys().for_each(|model| _ = order.add_node(model));
    let mut composed: BTreeMap<&Relation, Dependencies> = BTreeMap::new();
    for component in petgraph::algo::kosaraju_scc(&order) {
        let is_cycle = component.len() > 1 || order.contains_edge(component[0], component[0]);
        let mut all = Dependencies::new();
        for (&input, outer) in component.iter().flat_map(|model| &direct[model]) {
            let inner = composed.get(input).filter(|_| is_opened(input));
            let reached = inner.map_or(vec![outer.clone()], |inner| {
                inner.values().map(|base| base.clone().through(input, outer)).collect()
            });
            for mut dependency in reached {
                let name = dependency.relation;
                if let Some(other) = all.get_mut(name) {
                    [other, &mut dependency].into_iter().for_each(|one| {
                        one.pass(Operator::Meeting, || format!("{name} reaches this model by two paths"))
                    });
                }
                if is_cycle {
                    dependency.pass(Operator::Unmodelled, || "this model is filled from itself".into());
                }
                keep_weaker(&mut all, dependency);
            }
        }
        composed.extend(component.into_iter().map(|model| (model, all.clone())));
    }
    composed
}

fn keep_weaker<'g>(all: &mut Dependencies<'g>, dependency: Dependency<'g>) {
    if all.get(dependency.relation).is_none_or(|other| other.state < dependency.state) {
        all.insert(dependency.relation, dependency);
    }
}
