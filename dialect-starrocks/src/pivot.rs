//! PIVOT, which the server rewrites to a GROUP BY of the other columns and aggregates over CASE.

use std::collections::HashSet;

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{Alias, Ident, OwnTable, Spanned, TableKind, TableRef};
use dialect_common::{Parsed, Parser, Walker};
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::refresh::Operator;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::span::Tokens;
use lineage_core::trace::Step;

#[derive(Debug)]
struct Pivot {
    from: Vec<TableRef>,
    aggregates: Vec<Labelled>,
    keys: Spanned,
    values: Vec<Labelled>,
}

type Labelled = (Spanned, Option<Ident>);

pub(crate) fn after_from(parser: &mut Parser, from: Vec<TableRef>) -> Parsed<Vec<TableRef>> {
    let place = parser.place();
    if !parser.eat_all("pivot (") {
        return Ok(from);
    }
    let labelled = |parser: &mut Parser| Ok((parser.spanned()?, parser.item_alias()?));
    let aggregates = parser.list(labelled)?;
    parser.expect("for")?;
    let start = parser.place();
    let keys = Spanned {
        expr: parser.tighter_than(sqlparser::dialect::Precedence::Between)?,
        tokens: parser.since(start),
    };
    parser.expect("in")?;
    let values = parser.group(labelled)?;
    parser.close()?;
    Ok(vec![TableRef {
        kind: TableKind::Own(Box::new(Pivot {
            from,
            aggregates,
            keys,
            values,
        })),
        alias: Alias::default(),
        place,
    }])
}

impl OwnTable for Pivot {
    fn walk(&self, walker: &mut Walker) -> QueryRelation {
        walker.within_query(|walker| {
            walker.from(&self.from);
            let mut columns = self.groups(walker);
            let groups = walker.compared(Step::keywords(Op::Pivot), &columns);
            walker.rows().decide(EdgeKind::GroupBy, groups);
            let folded: Vec<_> = self
                .aggregates
                .iter()
                .map(|(aggregate, _)| walker.value(aggregate))
                .collect();
            let keys = walker.value(&self.keys);
            walker.pass(Operator::Unmergeable, self.keys.tokens.start);
            if !walker.analysis.afford(self.values.len() * folded.len()) {
                return columns;
            }
            for value in &self.values {
                for (aggregate, &node) in self.aggregates.iter().zip(&folded) {
                    let node =
                        walker.computed(Some(Step::new(Op::Pivot, value.0.tokens)), |walker| {
                            walker.take_in(node, EdgeKind::Aggregation);
                            walker.take_in(keys, EdgeKind::Conditional);
                        });
                    let mut name = label(walker, value);
                    if folded.len() > 1 {
                        name = format!("{name}_{}", label(walker, aggregate));
                    }
                    columns.push(QueryColumn::local(
                        walker.analysis.column_label(&name),
                        node,
                    ));
                }
            }
            columns
        })
    }
}

impl Pivot {
    /// The columns that the clause does not name.
    fn groups(&self, walker: &mut Walker) -> Vec<QueryColumn> {
        let source = walker.source;
        let runs = self
            .aggregates
            .iter()
            .map(|(aggregate, _)| aggregate.tokens)
            .chain([self.keys.tokens]);
        let is_column = |&place: &Ident| {
            matches!(source.kind(place), TokenKind::Word | TokenKind::QuotedName)
                && !matches!(source.word(place + 1), "(" | ".")
        };
        let used: HashSet<_> = runs
            .flat_map(|Tokens { start, end }| start..end)
            .filter(is_column)
            .map(|place| walker.label(place).key)
            .collect();
        let unused = walker
            .visible_columns()
            .iter()
            .filter(|column| column.is_listed() && !used.contains(&column.name.key));
        unused.map(|column| column.disordered()).collect()
    }
}

fn label(walker: &Walker, (value, alias): &Labelled) -> String {
    match alias {
        Some(alias) => walker.source.identifier(*alias).into(),
        None => walker.source.rendered(value.tokens),
    }
}
