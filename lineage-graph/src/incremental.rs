//! Refresh classes, composed through the graph down to the base tables.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::refresh::{RefreshRule, RefreshState};
use lineage_core::result::{
    MergedColumn, Nondeterminism, RefreshClass, RefreshInput, StatementKind,
};
use petgraph::graphmap::DiGraphMap;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::facts::Record;
use crate::graph::Graph;
use crate::node::{Node, Relation, Site};

/// Which models of a project can be kept up to date from added rows. Its statements must have been analysed with
/// refresh classes; an input of any other is `recompute`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Incremental<'g> {
    /// Each relation that is filled from others, and each query, sorted by name.
    pub models: Vec<Model<'g>>,
    /// The statements that failed, and the partial ones that fill or mention a model.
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
    state: RefreshState,
    #[serde(skip)]
    has_offset: bool,
    #[serde(skip)]
    is_joined: bool,
}

type Dependencies<'g> = BTreeMap<&'g Relation, Dependency<'g>>;

/// What the statements that fill a model say of it.
#[derive(Clone, Default)]
struct Summary<'g> {
    dependencies: Dependencies<'g>,
    /// The model, itself or under it, that can change though none of its inputs does.
    volatile: Option<&'g Relation>,
}

type Summaries<'g> = BTreeMap<&'g Relation, Summary<'g>>;

type Writers<'g> = BTreeMap<&'g Relation, Vec<&'g Record>>;

impl Graph {
    /// The refresh classes of every model.
    pub fn incremental(&self) -> Incremental<'_> {
        let (mut writers, mut seeded, mut used) = (Writers::new(), BTreeSet::new(), Vec::new());
        for (index, record) in (0..).zip(&self.facts.records) {
            let outputs = record.outputs.iter().map(|output| &output.relation);
            if is_seed(record) {
                seeded.extend(outputs.clone());
            }
            if fills(record) {
                outputs.for_each(|model| writers.entry(model).or_default().push(record));
                used.push(index);
            }
        }
        let direct: Summaries = writers
            .iter()
            .map(|(&model, records)| (model, direct(model, records, seeded.contains(model))))
            .collect();
        let (mut inputs, mut bases) = (
            compose(&direct, |relation| !self.shows(relation)),
            compose(&direct, |_| true),
        );
        let models = writers
            .iter()
            .filter(|(relation, _)| self.shows(relation))
            .map(|(&relation, records)| {
                let [inputs, bases] = [&mut inputs, &mut bases].map(|all| {
                    all.remove(relation)
                        .unwrap_or_default()
                        .dependencies
                        .into_values()
                        .collect()
                });
                Model {
                    relation,
                    site: &records[0].site,
                    inputs,
                    bases,
                    nondeterminism: self.hazards(relation, &writers, &direct),
                }
            });
        let filled: Vec<Node> = writers
            .keys()
            .filter(|model| model.is_in_database())
            .map(|model| model.rows())
            .collect();
        Incremental {
            models: models.collect(),
            caveats: self.caveats_of(&filled, &used.into_iter().collect()),
        }
    }

    /// What is not deterministic in `model`, and in the hidden tables that it is built from.
    fn hazards<'g>(
        &self,
        model: &'g Relation,
        writers: &Writers<'g>,
        direct: &Summaries<'g>,
    ) -> Vec<&'g Nondeterminism> {
        let (mut hazards, mut seen, mut pending) =
            (Vec::new(), BTreeSet::from([model]), vec![model]);
        while let Some(part) = pending.pop() {
            let refreshes = writers[part]
                .iter()
                .filter_map(|record| record.refresh.as_ref());
            hazards.extend(refreshes.flat_map(|refresh| &refresh.nondeterminism));
            let inputs = direct[part].dependencies.keys();
            pending.extend(inputs.filter(|&&input| {
                !self.shows(input) && writers.contains_key(input) && seen.insert(input)
            }));
        }
        hazards
    }
}

impl Model<'_> {
    /// The weakest class of its inputs and base tables.
    pub fn class(&self) -> RefreshClass {
        self.inputs
            .iter()
            .chain(&self.bases)
            .map(|input| input.class)
            .max()
            .unwrap_or(RefreshClass::Append)
    }
}

impl<'g> Dependency<'g> {
    fn new(relation: &'g Relation, input: Option<&'g RefreshInput>) -> Self {
        let merge = input.map_or(&[][..], |input| &input.merge);
        let state = match input.map(|input| input.class) {
            Some(RefreshClass::Append) => RefreshState::Append,
            Some(RefreshClass::Merge) if merge.iter().all(MergedColumn::is_key) => {
                RefreshState::Set
            }
            Some(RefreshClass::Merge) => RefreshState::Fold,
            Some(RefreshClass::Grow) => RefreshState::Grow,
            Some(RefreshClass::Recompute) | None => RefreshState::Recompute,
        };
        let reasons = input
            .iter()
            .flat_map(|input| &input.reasons)
            .map(|reason| reason.message.clone())
            .collect();
        Self {
            relation,
            class: state.class(),
            reasons,
            merge,
            state,
            has_offset: input.is_some_and(|input| input.offset),
            is_joined: input.is_none_or(|input| input.joined),
        }
    }

    fn pass(&mut self, rule: RefreshRule, reason: impl FnOnce() -> String) {
        let state = rule.apply(self.state);
        if state != self.state {
            (self.state, self.class, self.reasons, self.merge) =
                (state, state.class(), vec![reason()], &[]);
        }
    }

    /// This dependency of the model `between`, as the model that has `outer` on it feels it.
    fn through(mut self, between: &Relation, outer: &Self) -> Self {
        if self.state == RefreshState::Append {
            let reasons = if outer.state == RefreshState::Append {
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
                composed.pass(RefreshRule::CountedTwice, || {
                    format!("{between} also has other rows, which a merge would count twice")
                });
            }
            return composed;
        }
        let own = format!("{} is `{}` in {between}", self.relation, self.class);
        self.reasons = vec![own.clone()];
        let rule = if matches!(outer.state, RefreshState::Fold | RefreshState::Recompute) {
            RefreshRule::Unmodelled
        } else {
            RefreshRule::Map
        };
        self.pass(rule, || {
            format!(
                "{own}, which this model goes on to read as `{}`",
                outer.class
            )
        });
        self
    }
}

/// Whether a statement moves rows. A generated column and a foreign key do not.
fn fills(record: &Record) -> bool {
    let is_hazard = record
        .refresh
        .as_ref()
        .is_some_and(|refresh| !refresh.nondeterminism.is_empty());
    (is_hazard || is_volatile(record) || !record.flows.is_empty()) && !record.defines_table()
}

/// Whether a statement adds rows that are written out in it, which are data and no model.
fn is_seed(record: &Record) -> bool {
    record.kind == StatementKind::Insert && record.flows.is_empty()
}

fn is_volatile(record: &Record) -> bool {
    !is_seed(record)
        && record
            .refresh
            .as_ref()
            .is_some_and(|refresh| refresh.volatile)
}

/// The classes in the statements that fill `model`. Several statements are a UNION ALL.
fn direct<'g>(model: &'g Relation, records: &[&'g Record], is_seeded: bool) -> Summary<'g> {
    let mut all = Dependencies::new();
    for record in records {
        let mut own = Dependencies::new();
        for flow in record
            .flows
            .iter()
            .filter(|flow| flow.target.relation == *model)
        {
            let input = flow
                .input
                .zip(record.refresh.as_ref())
                .and_then(|(index, refresh)| refresh.inputs.get(index));
            own.entry(&flow.source.relation)
                .or_insert_with(|| Dependency::new(&flow.source.relation, input));
        }
        for mut dependency in own.into_values() {
            if records.len() > 1 || is_seeded {
                dependency.has_offset = true;
                dependency.pass(RefreshRule::UnionAll, || {
                    "another statement fills this model too".into()
                });
            }
            keep_weaker(&mut all, dependency);
        }
    }
    // UPDATE, DELETE and upserts take rows back, whatever the other statements add.
    if all
        .get(model)
        .is_some_and(|own| own.state == RefreshState::Recompute)
    {
        all.values_mut().for_each(|input| {
            input.pass(RefreshRule::Unmodelled, || {
                "a statement changes this model's own rows".into()
            })
        });
    }
    Summary {
        dependencies: all,
        volatile: records
            .iter()
            .any(|record| is_volatile(record))
            .then_some(model),
    }
}

/// The dependencies of each model, with each input that `opens` replaced by its own.
fn compose<'g>(direct: &Summaries<'g>, opens: impl Fn(&Relation) -> bool) -> Summaries<'g> {
    let mut order = DiGraphMap::<&Relation, ()>::new();
    for (&model, own) in direct {
        order.add_node(model);
        order.extend(
            own.dependencies
                .keys()
                .filter(|input| direct.contains_key(*input) && opens(input))
                .map(|&input| (model, input)),
        );
    }
    let mut composed = Summaries::new();
    for component in petgraph::algo::kosaraju_scc(&order) {
        let members: BTreeSet<&Relation> = component.iter().copied().collect();
        let mut all = Summary {
            volatile: component.iter().find_map(|model| direct[model].volatile),
            ..Summary::default()
        };
        let inputs = component
            .iter()
            .flat_map(|model| direct[model].dependencies.values());
        let (cyclic, outside): (Vec<_>, Vec<_>) =
            inputs.partition(|input| members.contains(input.relation) && opens(input.relation));
        for outer in outside {
            all.add(
                outer,
                composed
                    .get(outer.relation)
                    .filter(|_| opens(outer.relation)),
            );
        }
        if let Some(volatile) = all.volatile {
            all.pass(|| format!("{volatile} can change though its inputs do not"));
        }
        for model in component {
            let mut own = all.clone();
            if !cyclic.is_empty() {
                let inputs = direct[model]
                    .dependencies
                    .values()
                    .filter(|input| members.contains(input.relation));
                inputs.for_each(|input| own.add(input, None));
                own.pass(|| "this model is filled from itself".into());
            }
            composed.insert(model, own);
        }
    }
    composed
}

impl<'g> Summary<'g> {
    /// Adds an input, or what it depends on if that is given as `inner`.
    fn add(&mut self, outer: &Dependency<'g>, inner: Option<&Self>) {
        self.volatile = self.volatile.or(inner.and_then(|inner| inner.volatile));
        let reached = match inner.filter(|inner| !inner.dependencies.is_empty()) {
            Some(inner) => inner
                .dependencies
                .values()
                .map(|base| base.clone().through(outer.relation, outer))
                .collect(),
            None => vec![outer.clone()],
        };
        for dependency in reached {
            let (name, mut dependency) = (
                dependency.relation,
                Dependency {
                    is_joined: outer.is_joined,
                    ..dependency
                },
            );
            // Two paths that are only put side by side, as the arms of a UNION ALL are, do not meet.
            if let Some(other) = self
                .dependencies
                .get_mut(name)
                .filter(|other| other.is_joined && outer.is_joined)
            {
                for path in [other, &mut dependency] {
                    path.pass(RefreshRule::Meeting, || {
                        format!("{name} reaches this model by two paths")
                    });
                }
            }
            keep_weaker(&mut self.dependencies, dependency);
        }
    }

    /// Makes every dependency `recompute`.
    fn pass(&mut self, reason: impl Fn() -> String) {
        self.dependencies
            .values_mut()
            .for_each(|input| input.pass(RefreshRule::Unmodelled, &reason));
    }
}

fn keep_weaker<'g>(all: &mut Dependencies<'g>, dependency: Dependency<'g>) {
    let Some(kept) = all.get_mut(dependency.relation) else {
        all.insert(dependency.relation, dependency);
        return;
    };
    let (has_offset, is_joined) = (
        kept.has_offset || dependency.has_offset,
        kept.is_joined || dependency.is_joined,
    );
    if kept.state < dependency.state {
        *kept = dependency;
    }
    (kept.has_offset, kept.is_joined) = (has_offset, is_joined);
}
