//! The columns of a relation, as a query sees them.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::refresh::{OperatorId, TermId};
use crate::symbol::{Label, Symbol};
use crate::trace::{NodeId, StoredId};

/// A table, stored or local to a query, with every name in it resolved.
#[derive(Clone, Debug)]
pub struct QueryRelation {
    /// Its columns, in order.
    pub columns: Rc<QueryColumns>,
    /// What decides its rows.
    pub rows: NodeId,
    /// The stored rows under it, which `count(*)` folds.
    pub population: NodeId,
    /// The logged operator that gives its rows, if refresh classes are asked for.
    pub operator: Option<OperatorId>,
}

impl QueryRelation {
    /// The same rows with other columns.
    pub fn with_columns(&self, columns: Vec<QueryColumn>) -> Self {
        Self {
            columns: Rc::new(columns.into()),
            ..self.clone()
        }
    }

    /// A relation whose rows nothing stored decides.
    pub fn constant(columns: Vec<QueryColumn>) -> Self {
        Self {
            columns: Rc::new(columns.into()),
            rows: NodeId::CONSTANT,
            population: NodeId::CONSTANT,
            operator: None,
        }
    }

    /// The columns that `*` gives.
    pub fn listed(&self) -> impl Iterator<Item = QueryColumn> + '_ {
        self.columns.iter().copied().filter(QueryColumn::is_listed)
    }
}

/// One column, or a run of unknown columns.
#[derive(Clone, Copy, Debug)]
pub struct QueryColumn {
    /// Its name; `*` for unknown columns.
    pub name: Label,
    /// Its value.
    pub value: NodeId,
    /// The stored column that naming it refers to. It differs from `value` in `EXCLUDED.c`.
    pub stored: Option<NodeId>,
    /// The stored column that gives it its name, through the `*` of an inner query: `t.b` for the b of
    /// `(SELECT * FROM t) s`.
    pub relayed: Option<NodeId>,
    /// How it shows.
    pub presence: Presence,
    /// The logged term that it is, if refresh classes are asked for.
    pub term: Option<TermId>,
}

/// How a column shows in its relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// An ordinary column.
    Listed,
    /// The one column of a function that returns no rows of fields. The row of its relation is just its value, as
    /// `item` is in `jsonb_array_elements(items) item`.
    Scalar,
    /// A column of a function under a name from an alias, which the function's whole row may not have.
    Aliased,
    /// A column that the server computes.
    Generated,
    /// It can be named, but `*` leaves it out.
    Invisible,
    /// As [`Presence::Invisible`], and any other column of the same name wins: views have no `xmin`.
    System,
    /// It stands for any number of columns whose names are unknown.
    Unknown(Unknown),
}

/// What is known of a run of unknown columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// The relation whose columns they are. A function's columns have none: each comes from its arguments.
    pub owner: Option<StoredId>,
    /// They are all of the owner's columns, in order. `USING` and `EXCLUDE` take some away.
    pub in_order: bool,
    /// A set operation merged another relation's columns into them, by position.
    pub merged: bool,
}

impl QueryColumn {
    /// A column that is local to the query.
    pub fn local(name: Label, value: NodeId) -> Self {
        Self {
            name,
            value,
            stored: None,
            relayed: None,
            presence: Presence::Listed,
            term: None,
        }
    }

    /// As [`QueryColumn::local`], for the column of a function that is all of its result if it is the only one.
    pub fn scalar(name: Label, value: NodeId) -> Self {
        Self {
            presence: Presence::Scalar,
            ..Self::local(name, value)
        }
    }

    /// This column, as the logged `term`.
    pub fn with_term(self, term: Option<TermId>) -> Self {
        Self { term, ..self }
    }

    /// This column as the output of a query, where naming it refers to nothing stored.
    pub fn as_output(self) -> Self {
        let presence = self.unknown().map_or(Presence::Listed, Presence::Unknown);
        Self {
            stored: None,
            relayed: self.stored.or(self.relayed),
            presence,
            ..self
        }
    }

    /// What is known of the columns that this stands for, if their names are unknown.
    pub fn unknown(&self) -> Option<Unknown> {
        match self.presence {
            Presence::Unknown(unknown) => Some(unknown),
            _ => None,
        }
    }

    /// Whether this stands for columns whose names are unknown.
    pub fn is_unknown(&self) -> bool {
        self.unknown().is_some()
    }

    /// Whether `*` gives it.
    pub fn is_listed(&self) -> bool {
        !matches!(self.presence, Presence::Invisible | Presence::System)
    }

    /// This column, after some of the unknown columns that it may stand for were taken away.
    pub fn disordered(mut self) -> Self {
        if let Presence::Unknown(unknown) = &mut self.presence {
            unknown.in_order = false;
        }
        self
    }
}

/// A list of columns that can be searched by name.
#[derive(Debug, Default)]
pub struct QueryColumns {
    list: Vec<QueryColumn>,
    index: RefCell<NameIndex>,
}

/// Positions by name, for the first `covered` columns. It is filled only when a long list is searched.
#[derive(Debug, Default)]
struct NameIndex {
    covered: usize,
    /// The key `None` has the runs of unknown columns.
    positions: HashMap<Option<Symbol>, SmallVec<[u32; 2]>>,
}

/// Up to this length, scanning a list is quicker than indexing it.
const SCAN_LIMIT: usize = 256;

impl QueryColumns {
    /// The known columns named `key`, from position `from` on.
    pub fn named(&self, key: Symbol, from: usize) -> SmallVec<[QueryColumn; 2]> {
        let mut rest = &self.list[from..];
        if rest.len() > SCAN_LIMIT {
            return self.look_up(Some(key), from);
        }
        let mut found = SmallVec::new();
        while let Some(position) = rest.iter().position(|column| column.name.key == key) {
            if !rest[position].is_unknown() {
                found.push(rest[position]);
            }
            rest = &rest[position + 1..];
        }
        found
    }

    /// The runs of unknown columns, from position `from` on.
    pub fn unknown(&self, from: usize) -> SmallVec<[QueryColumn; 2]> {
        let rest = &self.list[from..];
        if rest.len() > SCAN_LIMIT {
            return self.look_up(None, from);
        }
        let unknown = rest.iter().filter(|column| column.is_unknown());
        unknown.copied().collect()
    }

    /// Appends columns.
    pub fn extend(&mut self, columns: impl IntoIterator<Item = QueryColumn>) {
        self.list.extend(columns);
    }

    /// Removes and returns the columns from position `from` on.
    pub fn split_off(&mut self, from: usize) -> Vec<QueryColumn> {
        if self.index.get_mut().covered > from {
            self.index = RefCell::default();
        }
        self.list.split_off(from)
    }

    fn look_up(&self, key: Option<Symbol>, from: usize) -> SmallVec<[QueryColumn; 2]> {
        let key_of = |column: &QueryColumn| (!column.is_unknown()).then_some(column.name.key);
        let mut index = self.index.borrow_mut();
        for (position, column) in self.list.iter().enumerate().skip(index.covered) {
            index
                .positions
                .entry(key_of(column))
                .or_default()
                .push(position as u32);
        }
        index.covered = self.list.len();
        let positions = index
            .positions
            .get(&key)
            .map_or(&[][..], |positions| positions);
        let first = positions.partition_point(|&position| (position as usize) < from);
        positions[first..]
            .iter()
            .map(|&position| self.list[position as usize])
            .collect()
    }
}

impl From<Vec<QueryColumn>> for QueryColumns {
    fn from(list: Vec<QueryColumn>) -> Self {
        Self {
            list,
            index: RefCell::default(),
        }
    }
}

impl Deref for QueryColumns {
    type Target = [QueryColumn];

    fn deref(&self) -> &[QueryColumn] {
        &self.list
    }
}
