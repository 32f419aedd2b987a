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
    /// The class, with a DISTINCT told from an aggregate, since the two compose differently.
    #[serde(skip)]
    state: RefreshState,
    /// The model also has rows that do not come from this relation, such as another arm of a UNION ALL.
    #[serde(skip)]
    has_offset: bool,
    /// The relation's rows meet those of other inputs, and are not just put beside them.
    #[serde(skip)]
    is_joined: bool,
}

type Dependencies<'g> = BTreeMap<&'g Relation, Dependency<'g>>;

/// What the statements that fill a model say of it.
#[derive(Clone, Default)]
struct ModelClasses<'g> {
    dependencies: Dependencies<'g>,
    /// The model, itself or under it, that can change though none of its inputs does.
    volatile: Option<&'g Relation>,
}

type ClassesByModel<'g> = BTreeMap<&'g Relation, ModelClasses<'g>>;

/// The statements that fill each model.
type Writers<'g> = BTreeMap<&'g Relation, Vec<&'g Record>>;

impl Graph {
    /// The refresh classes of every model.
    pub fn incremental(&self) -> Incremental<'_> {
        let mut writers = Writers::new();
        let mut seeded = BTreeSet::new();
        let mut used_records = Vec::new();
        for (index, record) in (0..).zip(&self.facts.records) {
            let outputs = record.outputs.iter().map(|output| &output.relation);
            if is_seed(record) {
                seeded.extend(outputs.clone());
            }
            if moves_rows(record) {
                for model in outputs {
                    writers.entry(model).or_default().push(record);
                }
                used_records.push(index);
            }
        }
        let mut direct = ClassesByModel::new();
        for (&model, records) in &writers {
            direct.insert(
                model,
                direct_classes(model, records, seeded.contains(model)),
            );
        }
        let mut inputs = compose(&direct, |relation| !self.shows(relation));
        let mut bases = compose(&direct, |_| true);

        let mut models = Vec::new();
        for (&relation, records) in writers.iter().filter(|(model, _)| self.shows(model)) {
            models.push(Model {
                relation,
                site: &records[0].site,
                inputs: take_dependencies(&mut inputs, relation),
                bases: take_dependencies(&mut bases, relation),
                nondeterminism: self.hazards(relation, &writers, &direct),
            });
        }
        let stored = writers.keys().filter(|model| model.is_in_database());
        let filled: Vec<Node> = stored.map(|model| model.rows()).collect();
        Incremental {
            models,
            caveats: self.caveats_of(&filled, &used_records.into_iter().collect()),
        }
    }

    /// What is not deterministic in `model`, and in the hidden tables that it is built from.
    fn hazards<'g>(
        &self,
        model: &'g Relation,
        writers: &Writers<'g>,
        direct: &ClassesByModel<'g>,
    ) -> Vec<&'g Nondeterminism> {
        let mut hazards = Vec::new();
        let mut seen = BTreeSet::from([model]);
        let mut pending = vec![model];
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

    /// Applies `rule`. If that weakens the dependency, `reason` says why.
    fn apply(&mut self, rule: RefreshRule, reason: impl FnOnce() -> String) {
        let state = rule.apply(self.state);
        if state != self.state {
            self.state = state;
            self.class = state.class();
            self.reasons = vec![reason()];
            self.merge = &[];
        }
    }

    /// Composes two steps: `self` leads from a table to the model `between`, and `outer` from there to another model.
    ///
    /// ```text
    /// self      outer     composed
    /// append    any       the outer class: new rows of the table are just new rows of `between`
    /// merge     append    grow after a DISTINCT, and recompute after an aggregate, which changes rows of `between`
    /// grow      append    grow
    /// ```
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
                composed.apply(RefreshRule::CountedTwice, || {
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
        self.apply(rule, || {
            format!(
                "{own}, which this model goes on to read as `{}`",
                outer.class
            )
        });
        self
    }
}

/// Whether a statement moves rows. A generated column and a foreign key do not.
fn moves_rows(record: &Record) -> bool {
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

/// The classes in the statements that fill `model`. Several statements are a UNION ALL, and so is one statement beside
/// rows that are written out, if the model `is_seeded` with some.
fn direct_classes<'g>(
    model: &'g Relation,
    records: &[&'g Record],
    is_seeded: bool,
) -> ModelClasses<'g> {
    let mut all = ModelClasses::default();
    for &record in records {
        if is_volatile(record) {
            all.volatile = Some(model);
        }
        for mut dependency in dependencies_in(record, model).into_values() {
            if records.len() > 1 || is_seeded {
                dependency.has_offset = true;
                dependency.apply(RefreshRule::UnionAll, || {
                    "another statement fills this model too".into()
                });
            }
            keep_weaker(&mut all.dependencies, dependency);
        }
    }
    // UPDATE, DELETE and upserts take rows back, whatever the other statements add.
    let on_itself = all.dependencies.get(model);
    if on_itself.is_some_and(|own| own.state == RefreshState::Recompute) {
        all.recompute_all(|| "a statement changes this model's own rows".into());
    }
    all
}

/// The relations from which the one statement `record` fills `model`.
fn dependencies_in<'g>(record: &'g Record, model: &Relation) -> Dependencies<'g> {
    let inputs = record
        .refresh
        .as_ref()
        .map_or(&[][..], |refresh| &refresh.inputs);
    let mut dependencies = Dependencies::new();
    for flow in &record.flows {
        if flow.target.relation == *model {
            let source = &flow.source.relation;
            let input = flow.input.and_then(|index| inputs.get(index));
            dependencies
                .entry(source)
                .or_insert_with(|| Dependency::new(source, input));
        }
    }
    dependencies
}

fn take_dependencies<'g>(all: &mut ClassesByModel<'g>, model: &'g Relation) -> Vec<Dependency<'g>> {
    let classes = all.remove(model).unwrap_or_default();
    classes.dependencies.into_values().collect()
}

/// The dependencies of each model, with each input that `looks_through` accepts replaced by its own dependencies.
///
/// If `report` reads `totals`, which reads `sales`, looking through `totals` makes `report` depend on `sales`. Models
/// are taken with their inputs first. Those that fill each other in a circle are taken as one, and are `recompute`.
fn compose<'g>(
    direct: &ClassesByModel<'g>,
    looks_through: impl Fn(&Relation) -> bool,
) -> ClassesByModel<'g> {
    let mut reads = DiGraphMap::<&Relation, ()>::new();
    for (&model, own) in direct {
        reads.add_node(model);
        for &input in own.dependencies.keys() {
            if direct.contains_key(input) && looks_through(input) {
                reads.add_edge(model, input, ());
            }
        }
    }
    let mut composed = ClassesByModel::new();
    for component in petgraph::algo::kosaraju_scc(&reads) {
        let members: BTreeSet<&Relation> = component.iter().copied().collect();
        let mut shared = ModelClasses {
            volatile: component.iter().find_map(|model| direct[model].volatile),
            ..ModelClasses::default()
        };
        let mut is_circle = false;
        for input in component
            .iter()
            .flat_map(|model| direct[model].dependencies.values())
        {
            if !looks_through(input.relation) {
                shared.add(input, None);
            } else if members.contains(input.relation) {
                is_circle = true;
            } else {
                shared.add(input, composed.get(input.relation));
            }
        }
        if let Some(volatile) = shared.volatile {
            shared.recompute_all(|| format!("{volatile} can change though its inputs do not"));
        }
        for model in component {
            let mut own = shared.clone();
            if is_circle {
                for input in direct[model].dependencies.values() {
                    if members.contains(input.relation) {
                        own.add(input, None);
                    }
                }
                own.recompute_all(|| "this model is filled from itself".into());
            }
            composed.insert(model, own);
        }
    }
    composed
}

impl<'g> ModelClasses<'g> {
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
        for mut dependency in reached {
            let name = dependency.relation;
            dependency.is_joined = outer.is_joined;
            // Two paths that are only put side by side, as the arms of a UNION ALL are, do not meet.
            if let Some(other) = self
                .dependencies
                .get_mut(name)
                .filter(|other| other.is_joined && outer.is_joined)
            {
                for path in [other, &mut dependency] {
                    path.apply(RefreshRule::Meeting, || {
                        format!("{name} reaches this model by two paths")
                    });
                }
            }
            keep_weaker(&mut self.dependencies, dependency);
        }
    }

    /// Makes every dependency `recompute`.
    fn recompute_all(&mut self, reason: impl Fn() -> String) {
        for input in self.dependencies.values_mut() {
            input.apply(RefreshRule::Unmodelled, &reason);
        }
    }
}

/// Adds `dependency` to `all`. Of two on one relation, the weaker stays.
fn keep_weaker<'g>(all: &mut Dependencies<'g>, dependency: Dependency<'g>) {
    let Some(kept) = all.get_mut(dependency.relation) else {
        all.insert(dependency.relation, dependency);
        return;
    };
    let has_offset = kept.has_offset || dependency.has_offset;
    let is_joined = kept.is_joined || dependency.is_joined;
    if kept.state < dependency.state {
        *kept = dependency;
    }
    kept.has_offset = has_offset;
    kept.is_joined = is_joined;
}
