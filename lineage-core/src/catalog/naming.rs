//! How a name as written becomes a full name.

use crate::name::RelationName;

/// A dialect's rules for the names of relations and columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Naming {
    /// Column names and aliases are compared without case.
    pub ignore_column_case: bool,
    /// So are the names of relations, their aliases and CTEs.
    pub ignore_table_case: bool,
    /// A view holds on to what it reads: it follows a rename, and CASCADE drops it. Otherwise it holds only names.
    pub views_hold_objects: bool,
    /// A schema whose name and tables ignore case whatever `ignore_table_case` says.
    pub caseless_schema: Option<&'static str>,
    /// Schemas that are searched before the search path, unless it names them.
    pub implicit_schemas: &'static [&'static str],
    /// The schema of temporary tables. Without one, they hide the permanent table of the same name.
    pub temporary_schema: Option<&'static str>,
    /// The catalog that full names leave out. Without one, the first of three parts is always left out.
    pub default_catalog: Option<&'static str>,
    /// Columns that every table has and that `*` leaves out.
    pub system_columns: &'static [&'static str],
}

/// Where names that are not qualified are looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchPath {
    /// The current catalog, in dialects that have several.
    pub catalog: Option<String>,
    /// The schemas in order, or the current database.
    pub schemas: Vec<String>,
}

impl Naming {
    /// The full names that `written` can mean, in the order in which they are tried.
    pub(super) fn candidates<'a>(
        &'a self,
        path: &'a SearchPath,
        written: &'a [&'a str],
    ) -> impl Iterator<Item = RelationName> + 'a {
        let implicit = self
            .implicit_schemas
            .iter()
            .copied()
            .filter(|&schema| !path.schemas.iter().any(|s| s == schema));
        let searched = implicit
            .chain(path.schemas.iter().map(String::as_str))
            .filter(move |_| written.len() == 1);
        let as_written =
            (written.len() != 1 || path.schemas.is_empty()).then(|| self.full_name(path, written));
        searched
            .map(move |schema| self.full_name(path, &[schema, written[0]]))
            .chain(as_written)
    }

    /// The name under which `written` is created, and which it takes if nothing is known of it.
    pub fn home(&self, path: &SearchPath, written: &[&str]) -> RelationName {
        match (written, path.schemas.first()) {
            ([table], Some(schema)) => self.full_name(path, &[schema, table]),
            _ => self.full_name(path, written),
        }
    }

    /// The full name of the schema or database `written`.
    pub fn schema(&self, path: &SearchPath, written: &[&str]) -> RelationName {
        self.full_name(path, &[written, &[""]].concat())
            .namespace()
            .iter()
            .cloned()
            .collect()
    }

    /// Whether `name` is compared without case.
    pub fn ignores_case(&self, name: &RelationName) -> bool {
        let schema = name.namespace().last();
        self.ignore_table_case
            || schema
                .zip(self.caseless_schema)
                .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    /// Whether two spellings name one column.
    pub fn same_column(&self, a: &str, b: &str) -> bool {
        let lower = |name| str::chars(name).flat_map(char::to_lowercase);
        a == b || (self.ignore_column_case && lower(a).eq(lower(b)))
    }

    /// The spelling of `name` that definitions are stored under.
    pub(super) fn key(&self, name: &RelationName) -> RelationName {
        if self.ignores_case(name) {
            name.to_lowercase()
        } else {
            name.clone()
        }
    }

    fn full_name(&self, path: &SearchPath, written: &[&str]) -> RelationName {
        let (catalog, rest) = match written {
            [catalog, rest @ ..] if rest.len() >= 2 => (Some(*catalog), rest),
            [_, _] => (path.catalog.as_deref(), written),
            _ => (None, written),
        };
        let catalog = catalog.filter(|&catalog| {
            self.default_catalog
                .is_some_and(|default| default != catalog)
        });
        self.key(&catalog.into_iter().chain(rest.iter().copied()).collect())
    }
}
