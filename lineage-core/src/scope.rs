//! Maps the names in an expression to columns.
//!
//! A scope is a stack of levels, one for each query that encloses the expression. A level holds the
//! relations of its FROM, for qualified names, and their columns after joins, for bare names and `*`.
//!
//! - Within a level, a known column wins over relations with unknown columns. Several candidates are all
//!   returned, as ambiguous.
//! - The nearest level that could own a name takes it. If it only could, and an outer level is known to own
//!   the name, both are returned as ambiguous. If the outer level also only could, the answer is assumed.
//! - Select aliases stand before or after the columns of their level, as the clause's [`AliasRule`] says.
//!   An alias is known to exist, so it wins over unknown columns, as assumed.

use std::cell::Cell;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::columns::{Presence, QueryColumn, QueryColumns};
use crate::name::RelationName;
use crate::symbol::Symbol;
use crate::trace::Certainty;

/// The names that are visible at one point of a statement.
#[derive(Debug, Default)]
pub struct NameScope {
    levels: Vec<Level>,
    /// How many names have been found in an outer query.
    correlations: Cell<usize>,
}

/// The levels that [`NameScope::suspend`] set aside.
#[derive(Debug)]
pub struct Suspended(Vec<Level>);

/// The names of one query.
#[derive(Debug, Default)]
struct Level {
    /// What `t.a` looks in.
    bindings: Vec<Binding>,
    /// What a bare `a` looks in, and what `*` gives.
    columns: QueryColumns,
    /// What stands before this is hidden: in `FROM a, b JOIN c ON x`, `x` cannot be a column of `a`.
    floor: Mark,
    /// The select items that `ORDER BY x` and the like can name.
    aliases: QueryColumns,
    alias_rule: AliasRule,
}

/// A relation under the name that qualifies its columns.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The key of its alias, or of its own name.
    pub name: Symbol,
    /// Its full name, if it is stored: `archive.t.a` and `public.t.a` differ.
    pub stored: Option<RelationName>,
    /// Its columns.
    pub columns: Rc<QueryColumns>,
}

/// A point in the innermost level's FROM.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    bindings: usize,
    columns: usize,
}

/// Whether a clause sees the aliases of its select list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AliasRule {
    /// It does not.
    #[default]
    Hidden,
    /// Only its subqueries do, after columns: MySQL's `SELECT a AS x, (SELECT x)`.
    InSubqueries,
    /// Any column of FROM wins, even one that only could exist. This holds within an aggregate.
    LastResort,
    /// A column of FROM wins.
    AfterColumns,
    /// The alias wins.
    BeforeColumns,
    /// The alias wins, and then a column of an outer query, as in MySQL's HAVING. Subqueries see columns first.
    OnlyOutputs,
}

/// The columns that a name can mean.
#[derive(Clone, Debug)]
pub struct NameMatch {
    /// At least one. A run of unknown columns stands for its column of that name.
    pub candidates: SmallVec<[QueryColumn; 2]>,
    /// How sure each candidate is.
    pub certainty: Certainty,
}

impl NameMatch {
    /// The columns named `key` among `columns`, from position `from` on.
    pub fn among(columns: &QueryColumns, key: Symbol, from: usize) -> Option<Self> {
        Self::known(columns, key, from).or_else(|| Self::of(columns.unknown(from)))
    }

    /// Whether a candidate is known to have the name.
    pub fn is_known(&self) -> bool {
        self.candidates.iter().any(|column| !column.is_unknown())
    }

    fn known(columns: &QueryColumns, key: Symbol, from: usize) -> Option<Self> {
        let mut candidates = columns.named(key, from);
        if candidates.len() > 1
            && candidates
                .iter()
                .any(|column| column.presence != Presence::System)
        {
            candidates.retain(|column| column.presence != Presence::System);
        }
        Self::of(candidates)
    }

    fn of(candidates: SmallVec<[QueryColumn; 2]>) -> Option<Self> {
        // `SELECT a, a FROM t ORDER BY a` has two candidates, but one meaning.
        let first = candidates.first()?.value;
        let is_one = candidates.iter().all(|column| column.value == first);
        Some(Self {
            candidates,
            certainty: if is_one {
                Certainty::Certain
            } else {
                Certainty::Ambiguous
            },
        })
    }

    fn at_best(mut self, certainty: Certainty) -> Self {
        self.certainty = self.certainty.max(certainty);
        self
    }
}

impl NameScope {
    /// Enters a query.
    pub fn push(&mut self) {
        self.levels.push(Level::default());
    }

    /// Leaves a query.
    pub fn pop(&mut self) {
        self.levels.pop();
    }

    /// The number of levels.
    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    /// Sets aside all but `depth` levels, to walk a CTE in the scope where it was written.
    pub fn suspend(&mut self, depth: usize) -> Suspended {
        Suspended(self.levels.split_off(depth))
    }

    /// Undoes [`NameScope::suspend`].
    pub fn resume(&mut self, suspended: Suspended) {
        self.levels.extend(suspended.0);
    }

    /// Makes a relation's columns visible with its qualifier.
    pub fn bind(&mut self, binding: Binding) {
        self.innermost().bindings.push(binding);
    }

    /// Makes columns visible to bare names and `*`.
    pub fn expose(&mut self, columns: impl IntoIterator<Item = QueryColumn>) {
        self.innermost().columns.extend(columns);
    }

    /// The end of the innermost FROM so far.
    pub fn mark(&mut self) -> Mark {
        let level = self.innermost();
        Mark {
            bindings: level.bindings.len(),
            columns: level.columns.len(),
        }
    }

    /// Hides what stands before `floor`, and returns the floor to put back.
    pub fn set_floor(&mut self, floor: Mark) -> Mark {
        std::mem::replace(&mut self.innermost().floor, floor)
    }

    /// Removes the columns exposed since `mark`, for a join to rearrange.
    pub fn take_columns(&mut self, mark: Mark) -> Vec<QueryColumn> {
        self.innermost().columns.split_off(mark.columns)
    }

    /// Hides the qualifiers bound between two marks, as a join's alias or a semi join does.
    pub fn unbind(&mut self, from: Mark, to: Mark) {
        self.innermost().bindings.drain(from.bindings..to.bindings);
    }

    /// Adds select aliases to the innermost level.
    pub fn add_aliases(&mut self, aliases: impl IntoIterator<Item = QueryColumn>) {
        self.innermost().aliases.extend(aliases);
    }

    /// Replaces the select aliases of the innermost level.
    pub fn set_aliases(&mut self, aliases: Vec<QueryColumn>) {
        self.innermost().aliases = aliases.into();
    }

    /// Adds an alias to the innermost level, in place of those of its name.
    pub fn replace_alias(&mut self, alias: QueryColumn) {
        let mut aliases = self.innermost().aliases.split_off(0);
        aliases.retain(|other| other.name.key != alias.name.key);
        self.add_aliases(aliases.into_iter().chain([alias]));
    }

    /// How the innermost level's aliases are seen.
    pub fn alias_rule(&self) -> AliasRule {
        self.levels
            .last()
            .map_or(AliasRule::Hidden, |level| level.alias_rule)
    }

    /// Sets how the innermost level's aliases are seen.
    pub fn set_alias_rule(&mut self, rule: AliasRule) {
        self.innermost().alias_rule = rule;
    }

    /// The columns of the innermost FROM, those that `*` leaves out included.
    pub fn columns(&self) -> &[QueryColumn] {
        self.levels.last().map_or(&[], |level| &level.columns)
    }

    /// What the bare name `key` means.
    ///
    /// ```sql
    /// SELECT (SELECT a FROM u) FROM t
    /// ```
    ///
    /// If u is known to have an a, that is it. If the columns of u are unknown, it is ambiguous between the two when
    /// t is known to have one, and is assumed to be `u.a` when the columns of t are unknown too.
    pub fn column(&self, key: Symbol) -> Option<NameMatch> {
        let levels = self.levels.iter().rev().enumerate();
        let mut matches = levels.filter_map(|(up, level)| {
            let found = level.find(key, up > 0)?;
            self.count_correlation(up, found.is_known());
            Some(found)
        });
        let mut nearest = matches.next()?;
        if nearest.is_known() {
            if self
                .levels
                .last()
                .is_some_and(|own| own.yields_to_outer(key))
            {
                return matches.find(NameMatch::is_known).or(Some(nearest));
            }
            return Some(nearest);
        }
        for outer in matches {
            if outer.is_known() {
                nearest.candidates.extend(outer.candidates);
                return Some(nearest.at_best(Certainty::Ambiguous));
            }
            nearest = nearest.at_best(Certainty::Assumed);
        }
        Some(nearest)
    }

    /// The relations whose qualifier ends in `name` and whose namespace `accepts`, nearest first.
    pub fn bindings<'a>(
        &'a self,
        name: Symbol,
        accepts: impl Fn(&[String]) -> bool + 'a,
    ) -> impl Iterator<Item = &'a Binding> {
        let is_named = move |binding: &Binding| {
            binding.name == name
                && binding
                    .stored
                    .as_ref()
                    .is_none_or(|stored| accepts(stored.namespace()))
        };
        let levels = self.levels.iter().rev().enumerate();
        let visible = levels.flat_map(|(up, level)| {
            level.bindings[level.floor.bindings..]
                .iter()
                .rev()
                .map(move |binding| (up, binding))
        });
        let mut is_nearest = true;
        visible
            .filter(move |(_, binding)| is_named(binding))
            .map(move |(up, binding)| {
                self.count_correlation(up, std::mem::take(&mut is_nearest));
                binding
            })
    }

    /// How many names have been found in an outer query.
    pub fn correlations(&self) -> usize {
        self.correlations.get()
    }

    /// Counts a name that was found `up` levels out, if that is what it means and not only what it could.
    fn count_correlation(&self, up: usize, is_meant: bool) {
        self.correlations
            .set(self.correlations.get() + usize::from(up > 0 && is_meant));
    }

    fn innermost(&mut self) -> &mut Level {
        self.levels
            .last_mut()
            .expect("names are bound only within a query")
    }
}

impl Level {
    /// Whether an outer query's column wins the name `key` over this one's. MySQL's HAVING does not see a column that
    /// is neither selected nor grouped, so in `(SELECT c FROM u HAVING k > 0)` an outer k comes before `u.k`.
    fn yields_to_outer(&self, key: Symbol) -> bool {
        self.alias_rule == AliasRule::OnlyOutputs
            && self.aliases.named(key, 0).is_empty()
            && !self.columns.named(key, 0).is_empty()
    }

    /// What `key` means in this query: a column of FROM or a select alias, as the clause's rule says.
    fn find(&self, key: Symbol, from_subquery: bool) -> Option<NameMatch> {
        let in_from = || NameMatch::among(&self.columns, key, self.floor.columns);
        let alias = match self.alias_rule {
            AliasRule::Hidden => None,
            AliasRule::InSubqueries if !from_subquery => None,
            _ => NameMatch::known(&self.aliases, key, 0),
        };
        let Some(alias) = alias else { return in_from() };
        if self.alias_rule == AliasRule::BeforeColumns
            || (self.alias_rule == AliasRule::OnlyOutputs && !from_subquery)
        {
            return Some(alias);
        }
        Some(match in_from() {
            // `SELECT t.k FROM t, u GROUP BY k`: a name that is ambiguous in FROM falls back to the select list.
            Some(column) if column.is_known() && column.certainty == Certainty::Ambiguous => alias,
            Some(column) if column.is_known() || self.alias_rule == AliasRule::LastResort => column,
            Some(_) if alias.candidates[0].stored.is_none() => alias.at_best(Certainty::Assumed),
            _ => alias,
        })
    }
}
