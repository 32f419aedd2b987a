//! Select and RETURNING lists: their stars, and the names of their columns.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use lineage_core::analysis::MentionKind;
use lineage_core::columns::QueryColumn;
use lineage_core::diagnostics::Category;
use lineage_core::refresh::PlacedTerm;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::AliasRule;
use lineage_core::symbol::Symbol;
use lineage_core::trace::{NodeId, Step};

use super::table_function::ReturnedColumns;
use crate::syntax::{Expr, Item, Name, Spanned};
use crate::walk::Walker;
use crate::walk::typing::Fields;

/// The columns of a select list.
#[derive(Default)]
pub(crate) struct Outputs {
    pub columns: Vec<QueryColumn>,
    /// The positions of those that hold an aggregate or a window, ascending.
    folded: Vec<usize>,
    /// The logged term of each, if refresh classes are asked for.
    pub terms: Vec<PlacedTerm>,
    /// The positions of those that win over others of the same name. In MySQL's `SELECT a, b + 1 AS a ... ORDER BY a`,
    /// that is the computed one.
    preferred: Vec<usize>,
    /// The positions of those that repeat an earlier item, ascending. `SELECT a + 1 AS b, a + 1 AS b` has one b.
    repeated: Vec<usize>,
}

impl Outputs {
    /// The columns that could be grouped by.
    pub fn unfolded(&self) -> Vec<QueryColumn> {
        let positions = self.columns.iter().enumerate();
        positions
            .filter(|(position, _)| self.folded.binary_search(position).is_err())
            .map(|(_, &column)| column)
            .collect()
    }

    /// The columns, as ORDER BY finds them by name.
    pub fn as_aliases(&self) -> Vec<QueryColumn> {
        let mut winners: HashMap<Symbol, usize> = HashMap::new();
        for &position in &self.preferred {
            let name = self.columns[position].name.key;
            winners.entry(name).or_insert(position);
        }
        let mut aliases = Vec::with_capacity(self.columns.len());
        for (position, &column) in self.columns.iter().enumerate() {
            let winner = winners.get(&column.name.key);
            if winner.is_none_or(|&winner| winner == position)
                && self.repeated.binary_search(&position).is_err()
            {
                aliases.push(column);
            }
        }
        aliases
    }

    pub fn into_columns(self) -> Vec<QueryColumn> {
        self.columns
            .into_iter()
            .map(QueryColumn::as_output)
            .collect()
    }
}

impl Walker<'_> {
    /// Walks a select list from left to right. Where the dialect allows it, an item sees the aliases before it, or even
    /// those after it, which are forward nodes until their items are walked.
    pub(crate) fn items(&mut self, items: &[Item]) -> Outputs {
        let rule = self.rules.resolution.aliases_in_select;
        self.scope.set_alias_rule(rule);
        if rule == AliasRule::AfterColumns {
            for alias in items.iter().filter_map(|item| item.alias) {
                let key = self.label(alias).key;
                let node = self.analysis.trace.forward();
                self.frame().later_aliases.insert(key, node);
            }
        }
        let mut outputs = Outputs {
            columns: Vec::with_capacity(items.len()),
            ..Outputs::default()
        };
        let mut first_of_alias = HashMap::new();
        for item in items {
            if !item.excluded.is_empty() {
                outputs.columns.extend(self.star_without(item));
            } else if !self.expand_if_star(&item.value, &mut outputs.columns) {
                self.frame().item_folds = false;
                let column = self.item(item);
                if self.frame().item_folds {
                    outputs.folded.push(outputs.columns.len());
                }
                if self.rules.resolution.computed_item_wins
                    && !matches!(item.value.expr, Expr::Name(_))
                {
                    outputs.preferred.push(outputs.columns.len());
                }
                let tokens = item.value.tokens;
                let first = item.alias.map_or(tokens, |_| {
                    *first_of_alias.entry(column.name.key).or_insert(tokens)
                });
                if first != tokens && self.source.typed_run(first) == self.source.typed_run(tokens)
                {
                    outputs.repeated.push(outputs.columns.len());
                } else if rule != AliasRule::Hidden && item.alias.is_some() {
                    self.scope.add_aliases([column]);
                }
                outputs.columns.push(column);
            }
            self.log_outputs(
                &outputs.columns,
                &mut outputs.terms,
                item.value.tokens.start,
            );
        }
        outputs
    }

    /// If `value` is `*`, `t.*` or `(x).*`, adds the columns that it stands for, and returns true.
    pub(crate) fn expand_if_star(
        &mut self,
        value: &Spanned,
        columns: &mut Vec<QueryColumn>,
    ) -> bool {
        match &value.expr {
            Expr::Star(name) => columns.extend(self.expand_star(*name)),
            Expr::Field(row, None) => columns.extend(self.expand_fields(row, value)),
            _ => return false,
        }
        true
    }

    /// The columns of `*` or `t.*`.
    pub(crate) fn expand_star(&mut self, qualifier: Name) -> Vec<QueryColumn> {
        if qualifier.parts == 0 {
            return self
                .analysis
                .expand_star(self.scope.columns(), qualifier.first);
        }
        match self.qualified_columns(qualifier) {
            Some(columns) => self.analysis.expand_star(&columns, qualifier.first),
            None => vec![self.analysis.unknown_columns(NodeId::CONSTANT, None)],
        }
    }

    /// The column of an item that is no `*`.
    fn item(&mut self, item: &Item) -> QueryColumn {
        let alias = item.alias.map(|alias| self.label(alias));
        let forward = alias.and_then(|alias| self.frame().later_aliases.remove(&alias.key));
        let mut column = match (&item.value.expr, alias) {
            (Expr::Name(name), _) => {
                let column = self.named_value(*name, &item.value);
                match alias {
                    None => column,
                    // `SELECT a AS A` still names the stored column a.
                    Some(name) if name.key == column.name.key => QueryColumn { name, ..column },
                    Some(name) => QueryColumn::local(name, column.value),
                }
            }
            (_, Some(alias)) => QueryColumn::local(alias, self.value(&item.value)),
            (_, None) => {
                self.subquery_column = None;
                let value = self.value(&item.value);
                let subquery = self
                    .subquery_column
                    .map(|name| self.analysis.trace.symbols.get(name));
                let name = self.dialect.item_name(item, self.source, subquery);
                self.analysis.afford(name.len() / 16);
                QueryColumn::local(self.analysis.column_label(&name), value)
            }
        };
        column.value = self.note_type(column.value, &item.value.expr);
        if let Some(forward) = forward {
            self.analysis.trace.bind(forward, column.value);
        }
        column.with_term(self.take_term(&item.value).map(|placed| placed.term))
    }

    /// `* EXCLUDE (a, b)`.
    fn star_without(&mut self, item: &Item) -> Vec<QueryColumn> {
        let columns = match item.value.expr {
            Expr::Star(qualifier) if qualifier.parts > 0 => self.qualified_columns(qualifier),
            _ => Some(Rc::new(self.scope.columns().to_vec().into())),
        };
        let Some(columns) = columns else {
            return vec![self.analysis.unknown_columns(NodeId::CONSTANT, None)];
        };
        let mut excluded: HashSet<Symbol> = HashSet::new();
        for &ident in &item.excluded {
            let label = self.label(ident);
            excluded.insert(label.key);
            let known = columns.named(label.key, 0);
            for leaf in known.iter().filter_map(|column| column.stored) {
                self.analysis.refer(leaf, MentionKind::Name, ident);
            }
            if known.is_empty() && self.column_among(&columns, ident).is_none() {
                self.lacks_column("the `*`", ident);
            }
        }
        let kept = columns
            .iter()
            .filter(|column| column.is_unknown() || !excluded.contains(&column.name.key));
        self.analysis.expand_star(
            &kept.map(|column| column.disordered()).collect::<Vec<_>>(),
            item.value.tokens.start,
        )
    }

    /// `(row).*`, which is all of `value`.
    fn expand_fields(&mut self, row: &Expr, value: &Spanned) -> Vec<QueryColumn> {
        if let Some(columns) = self.as_whole_row(row) {
            return self.analysis.expand_star(&columns, value.tokens.start);
        }
        if let Some(columns) = self.told_apart(row) {
            return columns
                .iter()
                .map(|&column| column.with_term(self.field_term(column.name)))
                .collect();
        }
        let mark = self.term_mark();
        let step = Step::new(Op::Expression, value.tokens);
        let node = self.computed(Some(step), |walker| {
            walker.gather_with_fields(row, EdgeKind::Identity)
        });
        self.log_compound(&value.expr, mark);
        let row_type = self.type_of(row);
        let fields = match self.fields_of_type(&row_type) {
            Fields::Known(fields) => self.named_columns(fields.iter().map(|field| &*field.name)),
            Fields::None | Fields::Unknown => self.returned_columns(row),
        };
        if let ReturnedColumns::Named(names) = fields {
            let mut columns = Vec::with_capacity(names.len());
            for name in names {
                let column = self.field_column(node, &row_type, name);
                columns.push(column.with_term(self.field_term(name)));
            }
            return columns;
        }
        let message = "the fields that this `*` stands for are unknown";
        self.analysis.diagnose(
            Category::Unresolved,
            None,
            message.into(),
            value.tokens.start,
        );
        let fields = self.analysis.unknown_columns(node, None);
        vec![fields.with_term(self.field_term(fields.name))]
    }
}
