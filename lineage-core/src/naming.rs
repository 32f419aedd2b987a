//! How a name as written becomes a full name.

use crate::name::RelationName;

/// A dialect's rules for the names of relations and columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Naming {
    /// Column names and aliases are compared without case.
    pub ignore_column_case: bool,
    /// So are the names of relations, their aliases and CTEs.
    pub ignore_table_case: bool,
    /// So are the fields of structs. A path does not say which of its keys are JSON's, so all are.
    pub ignore_field_case: bool,
    /// A schema whose name and tables ignore case whatever `ignore_table_case` says.
    pub caseless_schema: Option<&'static str>,
    /// Schemas that are searched before the search path, unless it names them.
    pub implicit_schemas: &'static [&'static str],
    /// The schema of temporary tables. Without one, they hide the permanent table of the same name.
    pub temporary_schema: Option<&'static str>,
    /// What the first part of `a.b.c` means.
    pub catalogs: Catalogs,
    /// Columns that every table has and that `*` leaves out.
    pub system_columns: &'static [&'static str],
}

/// What stands above schemas. Full names leave out the home catalog, and keep any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Catalogs {
    /// Nothing does, so the first of three parts is left out.
    #[default]
    None,
    /// Catalogs, of which the one with this name is home.
    HomeIs(&'static str),
    /// Databases, of which the caller's is home, or else the first that the input names.
    Databases,
}

/// Where names that are not qualified are looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchPath {
    /// The current catalog or database, in dialects that have several.
    pub catalog: Option<String>,
    /// The schemas in order, or the current database.
    pub schemas: Vec<String>,
}

/// All that it takes to spell a name in full.
#[derive(Clone, Copy, Debug)]
pub struct NameContext<'a> {
    /// The dialect's rules.
    pub naming: &'a Naming,
    /// The path in force.
    pub path: &'a SearchPath,
    /// The database that full names leave out, under [`Catalogs::Databases`].
    pub home_database: Option<&'a str>,
}

impl NameContext<'_> {
    /// The full names that `written` can mean, in the order in which they are tried.
    pub fn candidates(&self, written: &[&str]) -> Vec<RelationName> {
        self.candidates_where(written, |_| true)
    }

    /// As [`NameContext::candidates`], with only those implicit schemas that `may_hold` the name.
    pub(crate) fn candidates_where(
        &self,
        written: &[&str],
        may_hold: impl Fn(&str) -> bool,
    ) -> Vec<RelationName> {
        let &[name] = written else {
            return vec![self.qualify(written)];
        };
        let schemas = &self.path.schemas;
        let mut candidates = Vec::with_capacity(self.naming.implicit_schemas.len() + schemas.len());
        for &schema in self.naming.implicit_schemas {
            if may_hold(schema) && !schemas.iter().any(|listed| listed == schema) {
                candidates.push(self.qualify(&[schema, name]));
            }
        }
        for schema in schemas {
            candidates.push(self.qualify(&[schema, name]));
        }
        if schemas.is_empty() {
            candidates.push(self.qualify(written));
        }
        candidates
    }

    /// The name under which `written` is created, and which it takes if nothing is known of it.
    pub fn full_name(&self, written: &[&str]) -> RelationName {
        match (written, self.path.schemas.first()) {
            ([name], Some(schema)) => self.qualify(&[schema, name]),
            _ => self.qualify(written),
        }
    }

    /// The full name of the schema, or of MySQL's database, `written`.
    pub fn namespace(&self, written: &[&str]) -> RelationName {
        let (catalog, schema) = match written {
            [catalog, schema] => (Some(*catalog), std::slice::from_ref(schema)),
            _ => (self.path.catalog.as_deref(), written),
        };
        self.within(catalog, schema)
    }

    fn qualify(&self, written: &[&str]) -> RelationName {
        match written {
            [catalog, rest @ ..] if rest.len() >= 2 => self.within(Some(catalog), rest),
            [_, _] => self.within(self.path.catalog.as_deref(), written),
            _ => self.within(None, written),
        }
    }

    fn within(&self, catalog: Option<&str>, rest: &[&str]) -> RelationName {
        let is_away = |catalog: &&str| match self.naming.catalogs {
            Catalogs::None => false,
            Catalogs::HomeIs(home) => *catalog != home,
            Catalogs::Databases => Some(*catalog) != self.home_database,
        };
        let parts = catalog.filter(is_away).into_iter();
        let name: RelationName = parts.chain(rest.iter().copied()).collect();
        if self.naming.ignores_case(&name) {
            return name.to_lowercase();
        }
        name
    }
}

impl Naming {
    /// Whether `name` is compared without case.
    pub fn ignores_case(&self, name: &RelationName) -> bool {
        let schemas = name.namespace().last().zip(self.caseless_schema);
        self.ignore_table_case || schemas.is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    /// Whether two spellings name one column.
    pub fn same_column(&self, a: &str, b: &str) -> bool {
        let lower = |name| str::chars(name).flat_map(char::to_lowercase);
        a == b || (self.ignore_column_case && lower(a).eq(lower(b)))
    }

    /// Whether `name` is in the schema of temporary tables.
    pub fn is_temporary(&self, name: &RelationName) -> bool {
        let schema = name.namespace().last().map(String::as_str);
        schema.is_some() && schema == self.temporary_schema
    }

    /// The spelling that the name of a relation is compared by.
    pub fn key(&self, name: &RelationName) -> RelationName {
        if self.ignores_case(name) {
            name.to_lowercase()
        } else {
            name.clone()
        }
    }
}
