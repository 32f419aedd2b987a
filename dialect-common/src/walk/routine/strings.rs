//! Functions that take a query or the name of a table as a string.

use std::sync::Arc;

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::name::RelationName;
use lineage_core::result::EdgeKind;
use lineage_core::schema::{Definition, IfExists, Object, ObjectClass};
use lineage_core::trace::{Input, NodeId, Part, Storage, Stored};

use super::call::Returned;
use crate::dialect::StringUse;
use crate::syntax::{BodyDef, BodyText, Call, Callee, Expr, Language, Name};
use crate::walk::Walker;

impl Walker<'_> {
    /// Follows the SQL among the arguments of `call`, if it is of such a function, or reports that it does not.
    ///
    /// Returns the rows of a crosstab with `width` columns. For any other call, the arguments are yet to be walked.
    pub(crate) fn follow_strings(&mut self, call: &Call, width: usize) -> Option<Returned> {
        let Callee::Written(name) = call.callee else {
            return None;
        };
        match self.string_use(name, call)? {
            string_use @ (StringUse::Unread | StringUse::LooksUp) => {
                let found = (string_use == StringUse::LooksUp)
                    .then(|| self.look_up(call))
                    .flatten();
                if found.is_none() {
                    let what = format!("what `{}` names in a string", self.source.shown(name));
                    self.not_modelled(&what, name.first);
                }
                found
            }
            StringUse::Schedules(index) => {
                let named = call
                    .arg_names
                    .iter()
                    .find(|&&(_, name)| self.source.word(name) == "command");
                let command = call.args.get(named.map_or(index, |&(index, _)| index))?;
                self.schedules_code = true;
                self.rows_of_string(command, name);
                self.schedules_code = false;
                self.create_job(call, command);
                None
            }
            // A check must know that the catalog decides a branch, in which a missing name is then no fault.
            StringUse::Probes(table) if self.session.has_journal() => {
                let table = self.analysis.trace.relation(&Stored {
                    name: table.into(),
                    storage: Storage::Permanent,
                });
                let rows = self.analysis.trace.leaf(table, Part::Rows);
                self.add_input(rows, EdgeKind::Conditional);
                None
            }
            StringUse::Probes(_) => None,
            StringUse::WritesSetting => self
                .write_setting(call)
                .map(|value| self.returned_value(value)),
            StringUse::ReadsSetting => self
                .read_setting(call)
                .map(|value| self.returned_value(value)),
            StringUse::Unschedules => {
                self.drop_job(call);
                None
            }
            StringUse::NamesSequence => {
                let [Expr::Name(_), rest @ ..] = &call.args[..] else {
                    return None;
                };
                let value = self.computed(None, |walker| {
                    walker.gather_all(rest, EdgeKind::Transformation)
                });
                Some(self.returned_value(value))
            }
            StringUse::Pivots => Some(self.crosstab(call, name, width)),
        }
    }

    /// What the function `name` does with a string among the arguments of `call`, if anything.
    pub(crate) fn string_use(&self, name: Name, call: &Call) -> Option<StringUse> {
        let qualifier = if name.parts > 1 {
            self.source.word(name.part(name.parts - 2))
        } else {
            ""
        };
        self.dialect
            .string_use(qualifier, self.source.word(name.last()), call.args.len())
    }

    /// Keeps the job that `call` schedules as an event, so that a check can try its `command` again.
    fn create_job(&mut self, call: &Call, command: &Expr) {
        let &Expr::Literal(place) = command else {
            return;
        };
        // A job that has a name replaces any other of that name.
        let name = self.job_name(call).filter(|_| call.args.len() > 2);
        let name = name.unwrap_or_else(|| {
            [
                "cron".into(),
                format!("job {}", self.session.schema.all_objects().count()),
            ]
            .into()
        });
        let code = self.routine_code(Some(&BodyDef {
            language: Language::Sql,
            text: BodyText::InString(place),
        }));
        let job = Object {
            code: Some(Arc::new(code)),
            ..Object::new(name, Definition::Event)
        };
        let refusals = self.analysis.refusals.len();
        self.create(job, IfExists::Replace, place);
        // The extension has made the schema.
        self.analysis.refusals.truncate(refusals);
    }

    fn drop_job(&mut self, call: &Call) {
        let job = self
            .job_name(call)
            .and_then(|name| self.session.schema.find(ObjectClass::Event, None, &name));
        self.drop_parts(Vec::from_iter(job), call.tokens.start);
    }

    fn job_name(&self, call: &Call) -> Option<RelationName> {
        let named = call
            .arg_names
            .iter()
            .find(|&&(_, name)| self.source.word(name) == "job_name");
        match call.args.get(named.map_or(0, |&(index, _)| index))? {
            &Expr::Literal(place) => Some(["cron".into(), self.text_of(place)].into()),
            _ => None,
        }
    }

    /// The first column names the row, the last but one picks the output column, and the last has the values. With a
    /// query for the categories, any between them are copied.
    fn crosstab(&mut self, call: &Call, name: Name, width: usize) -> Returned {
        let mut queries = call.args.iter().filter(|argument| !matches!(argument, &&Expr::Literal(place) if self.source.word(place).parse::<u32>().is_ok()));
        let source = queries.next();
        let categories = queries.next();
        let source = source.map_or_else(
            || QueryRelation::constant(Vec::new()),
            |source| self.rows_of_string(source, name),
        );
        let mut picks = Vec::new();
        if let Some(categories) = categories {
            let categories = self.rows_of_string(categories, name);
            picks.extend(
                categories
                    .columns
                    .iter()
                    .map(|column| Input::new(column.value, EdgeKind::Conditional)),
            );
            picks.push(Input::influences_of(categories.rows));
        }
        let mut columns: Vec<QueryColumn> = Vec::new();
        match &source.columns[..] {
            [copied @ .., category, value]
                if !source.columns.iter().any(QueryColumn::is_unknown) =>
            {
                columns.extend_from_slice(copied);
                picks.extend([
                    Input::new(category.value, EdgeKind::Conditional),
                    Input::new(value.value, EdgeKind::Identity),
                ]);
            }
            all => picks.extend(
                all.iter()
                    .map(|column| Input::new(column.value, EdgeKind::Transformation)),
            ),
        }
        let value = self.analysis.trace.value(None, picks);
        let pivoted = self.analysis.unnamed_column(value);
        columns.resize(width.max(columns.len() + 1), pivoted);
        Returned {
            relation: source.with_columns(columns),
            is_row: true,
            ..self.returned_value(NodeId::CONSTANT)
        }
    }

    fn rows_of_string(&mut self, text: &Expr, function: Name) -> QueryRelation {
        let texts = self.texts_of(text);
        self.run_texts(&texts, Vec::new(), function.first)
    }
}
