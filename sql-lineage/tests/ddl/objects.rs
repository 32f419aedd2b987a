//! A schema's objects, in the form in which the servers' own are listed.

use std::collections::BTreeSet;

use lineage_core::schema::{Constraint, Definition, Key, ObjectId, Schema, TypeDefinition};
use sql_lineage::{Column, ObjectKind};

/// One object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub kind: String,
    /// The full name of the table or type that it is a part of, if there is one.
    pub owner: String,
    pub name: String,
    pub detail: String,
}

pub type Objects = BTreeSet<Item>;

pub fn of(schema: &Schema) -> Objects {
    let mut objects = Objects::new();
    for (id, object) in schema.objects() {
        // MySQL lists a view's columns as its tables now are, and none while it is broken.
        let is_listed = !object.is_view() || schema.rules().views_hold_objects;
        let columns = object.columns().filter(|_| is_listed).cloned();
        for (position, column) in columns.unwrap_or_default().iter().enumerate() {
            objects.insert(Item {
                kind: "column".into(),
                owner: object.name.to_string(),
                name: column.name.clone(),
                detail: format!("{}{}", position + 1, column_detail(column)),
            });
        }
        if let Some((kind, detail)) = describe(schema, id) {
            let owner = object.owner.filter(|_| kind != "sequence");
            objects.insert(Item {
                kind: kind.into(),
                owner: owner.map_or(String::new(), |owner| schema[owner].name.to_string()),
                name: match owner {
                    Some(_) if kind == "published" => detail.clone(),
                    Some(_) => object.name.table().into(),
                    None => object.name.to_string(),
                },
                detail,
            });
        }
    }
    objects
}

/// What only one side has, if anything.
pub fn difference(ours: &Objects, theirs: &Objects) -> Option<String> {
    let mut text = String::new();
    for (side, own, other) in [("we have", ours, theirs), ("the server has", theirs, ours)] {
        for item in own.difference(other) {
            text += &format!(
                "only {side} {} {} {} ({}); ",
                item.kind, item.owner, item.name, item.detail
            );
        }
    }
    (!text.is_empty()).then_some(text)
}

fn column_detail(column: &Column) -> String {
    let mut detail = format!(
        " {}",
        column
            .data_type
            .as_ref()
            .map_or("?", |known| known.as_str())
    );
    for (flag, is_set) in [
        (" required", column.not_null),
        (" default", column.has_default),
        (" generated", column.generated),
        (" invisible", column.invisible),
    ] {
        if is_set {
            detail += flag;
        }
    }
    detail
}

/// The kind of an object and what else is compared of it, unless the servers' lists leave it out.
fn describe(schema: &Schema, id: ObjectId) -> Option<(&'static str, String)> {
    let names = |ids: &[ObjectId]| {
        let names: Vec<&str> = ids.iter().map(|&id| schema[id].name.table()).collect();
        names.join(",")
    };
    let object = &schema[id];
    Some(match &object.definition {
        Definition::Namespace { .. } => ("schema", String::new()),
        Definition::Relation(relation) => match relation.kind? {
            ObjectKind::Table => ("table", names(&relation.parents)),
            ObjectKind::View => ("view", String::new()),
            ObjectKind::MaterializedView => ("matview", String::new()),
        },
        Definition::Index(index) => {
            let is_key = index.key.is_some() && schema.rules().indexes_are_relations;
            let sort = match index.key {
                Some(Key::Primary) => "primary",
                _ if index.is_unique => "unique",
                _ => "plain",
            };
            let kind = if is_key { "key" } else { "index" };
            (kind, format!("{sort} {}", names(&index.columns)))
        }
        Definition::Constraint(Constraint::Check) => ("check", String::new()),
        Definition::Constraint(Constraint::ForeignKey(key)) => {
            let table = &schema[key.referenced_table].name;
            ("foreign", format!("{} {table}", names(&key.columns)))
        }
        Definition::Sequence => ("sequence", names(object.owner.as_slice())),
        Definition::Type(TypeDefinition::Enum(labels)) => ("enum", labels.join(",")),
        Definition::Type(TypeDefinition::Domain(base)) => ("domain", base.to_string()),
        Definition::Type(_) => ("composite", String::new()),
        Definition::Routine(routine) => (object.noun(), routine.signature_text().join(", ")),
        Definition::PublishedTable { .. } => {
            let table = object.dependencies.first()?.on;
            ("published", schema[table].name.to_string())
        }
        Definition::Trigger(_)
        | Definition::Rule(_)
        | Definition::Policy { .. }
        | Definition::Event
        | Definition::Publication(_) => (object.noun(), String::new()),
        _ => return None,
    })
}
