//! The compact text form of a result, for snapshots. Changing it breaks users' snapshots.

use std::fmt::{self, Display, Formatter};

use super::{Action, Change, ColumnPosition, Edge, Endpoint, Statement};
use crate::name::{Printable, Quoted};

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ({})", self.kind, self.status)?;
        list(
            f,
            "columns",
            self.columns.iter().map(|name| ResultColumn(name)),
        )?;
        list(f, "reads", &self.reads)?;
        list(f, "writes", &self.writes)?;
        list(
            f,
            "references",
            self.references.iter().map(|reference| &reference.endpoint),
        )?;
        for change in &self.changes {
            writeln!(f, "  {change}")?;
        }
        for edge in &self.edges {
            write!(f, "  {edge}")?;
            for (index, step) in self.via(edge).enumerate() {
                write!(
                    f,
                    "{} {}",
                    if index == 0 { ":" } else { " <-" },
                    Printable(&step.sql)
                )?;
            }
            writeln!(f)?;
        }
        for input in self.refresh.iter().flat_map(|refresh| &refresh.inputs) {
            writeln!(f, "  refresh from {}: {}", input.relation, input.class)?;
        }
        for hazard in self
            .refresh
            .iter()
            .flat_map(|refresh| &refresh.nondeterminism)
        {
            writeln!(f, "  not deterministic: {}", Printable(&hazard.message))?;
        }
        for diagnostic in &self.diagnostics {
            writeln!(
                f,
                "  ! {}: {}",
                diagnostic.category,
                Printable(&diagnostic.message)
            )?;
        }
        if self.diagnostics_omitted > 0 {
            writeln!(f, "  ! and {} more", self.diagnostics_omitted)?;
        }
        Ok(())
    }
}

impl Display for Edge {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} <- {} [{}", self.target, self.source, self.kind)?;
        let flags = [
            (self.ambiguous, "ambiguous"),
            (self.assumed, "assumed"),
            (self.more_paths, "more_paths"),
        ];
        for (_, flag) in flags.iter().filter(|(set, _)| *set) {
            write!(f, ", {flag}")?;
        }
        for path in &self.without {
            write!(f, ", without {path}")?;
        }
        f.write_str("]")
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.relation, &self.column) {
            (None, None) => f.write_str("(rows)"),
            (None, Some(column)) => write!(
                f,
                "#{} {}",
                self.position.unwrap_or(0),
                ResultColumn(column)
            ),
            (Some(relation), Some(column)) => write!(f, "{relation}.{}", Quoted(column)),
            (Some(relation), None) => match (self.wildcard, self.ordinal) {
                (true, Some(ordinal)) => write!(f, "{relation}.*[{ordinal}]"),
                (true, None) => write!(f, "{relation}.*"),
                (false, _) => write!(f, "{relation}(rows)"),
            },
        }?;
        self.path.fmt(f)
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let relation = &self.relation;
        match &self.action {
            Action::Create { object, columns } => {
                let temporary = if self.temporary { "temporary " } else { "" };
                let names = columns.as_ref().map_or_else(
                    || vec!["?".to_owned()],
                    |columns| {
                        columns
                            .iter()
                            .map(|column| Quoted(&column.name).to_string())
                            .collect()
                    },
                );
                write!(
                    f,
                    "create {temporary}{object} {relation} ({})",
                    names.join(", ")
                )
            }
            Action::Inherit { parent, .. } => write!(f, "attach {relation} to {parent}"),
            Action::Disinherit { parent } => write!(f, "detach {relation} from {parent}"),
            Action::Drop => write!(f, "drop {relation}"),
            Action::DropDependent => write!(f, "drop {relation} by cascade"),
            Action::Rename { to } => write!(f, "rename {relation} to {to}"),
            Action::Swap { with } => write!(f, "swap {relation} with {with}"),
            Action::AddColumn { column } => write!(f, "add {relation}.{}", Quoted(&column.name)),
            Action::DropColumn { column } => write!(f, "drop {relation}.{}", Quoted(column)),
            Action::RenameColumn { column, to } => {
                write!(f, "rename {relation}.{} to {}", Quoted(column), Quoted(to))
            }
            Action::TagColumn { column, tags } => {
                write!(f, "tag {relation}.{} [{}]", Quoted(column), tags.join(", "))
            }
            Action::MapColumn { column, to } => {
                write!(f, "map {relation}.{} to {}", Quoted(column), Quoted(to))
            }
            Action::RenameField { field, to } => {
                write!(
                    f,
                    "rename field {relation}.{} to {}",
                    Quoted(field),
                    Quoted(to)
                )
            }
            Action::RetypeColumn { column } => write!(f, "retype {relation}.{}", Quoted(column)),
            Action::MoveColumn {
                column,
                position: ColumnPosition::First,
            } => {
                write!(f, "move {relation}.{} first", Quoted(column))
            }
            Action::MoveColumn {
                column,
                position: ColumnPosition::After(other),
            } => {
                write!(
                    f,
                    "move {relation}.{} after {}",
                    Quoted(column),
                    Quoted(other)
                )
            }
            Action::MarkColumn {
                column,
                generated,
                invisible,
            } => {
                write!(f, "mark {relation}.{}", Quoted(column))?;
                [
                    (generated, " generated", " stored"),
                    (invisible, " invisible", " visible"),
                ]
                .into_iter()
                .filter_map(|(flag, yes, no)| flag.map(|set| if set { yes } else { no }))
                .try_for_each(|word| f.write_str(word))
            }
            Action::DropConstraint { name } => {
                write!(f, "drop constraint {} of {relation}", Quoted(name))
            }
            Action::CreateRoutine { signature } => {
                write!(f, "create {} {relation}", signature.kind)
            }
            Action::DropRoutine { signature } => write!(f, "drop {} {relation}", signature.kind),
            Action::Forget => write!(f, "forget the columns of {relation}"),
            Action::Undo => write!(f, "undo a change to {relation}"),
            Action::DropSchema => write!(f, "drop schema {relation}"),
            Action::RenameSchema { to } => write!(f, "rename schema {relation} to {to}"),
        }
    }
}

struct ResultColumn<'a>(&'a str);

impl Display for ResultColumn<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0 == "*" {
            f.write_str("*")
        } else {
            Quoted(self.0).fmt(f)
        }
    }
}

fn list(
    f: &mut Formatter<'_>,
    title: &str,
    items: impl IntoIterator<Item = impl Display>,
) -> fmt::Result {
    let mut items = items.into_iter();
    let Some(first) = items.next() else {
        return Ok(());
    };
    write!(f, "  {title}: {first}")?;
    items.try_for_each(|item| write!(f, ", {item}"))?;
    writeln!(f)
}
