//! ALTER TABLE, and the ALTER of views and materialized views that shares its actions.

use lineage_core::result::ObjectKind;
use lineage_core::schema::ObjectClass;

use crate::parse::{Parsed, Parser};
use crate::syntax::{
    AlterAction, AlterRelation, Ddl, Element, FieldPosition, Ident, ReplicaIdentityDef, Statement,
};

/// The words at which what is left of an action may end.
const ACTION_ENDS: &[&str] = &[
    ",",
    "partition",
    "remove",
    "add",
    "drop",
    "rename",
    "alter",
    "modify",
    "change",
];

impl Parser<'_, '_> {
    /// From `[IF EXISTS] [ONLY] name` on.
    pub fn alter_relation(&mut self, object: ObjectKind) -> Parsed<Statement> {
        let if_exists = self.eat_all("if exists");
        let (name, options) = self.named_table()?;
        self.skip_wait();
        let mut actions = Vec::new();
        while !self.is_at_end() {
            if self.is_at_table_part() {
                actions.extend(self.partition_action()?);
                self.skip_until(&[])?;
                break;
            }
            self.alter_action(&mut actions)?;
            // A change of partitioning follows the last action with no comma.
            if !self.eat(",") && !self.is_at_table_part() {
                break;
            }
        }
        Ok(Ddl::AlterRelation(AlterRelation {
            object,
            name,
            if_exists,
            only: options.is_only,
            actions,
        })
        .into())
    }

    /// Whether the action at hand is on partitions, rollups or the like. Those have commas of their own, so none follows.
    fn is_at_table_part(&self) -> bool {
        let is_part = |part: &&str| self.phrase_end(self.place() + 1, part).is_some();
        let names_part =
            self.peek() != "exchange" && self.grammar().table_parts.iter().any(is_part);
        names_part
            || ["order by", "partition by", "remove partitioning"]
                .iter()
                .any(|phrase| self.is_at(phrase))
    }

    fn partition_action(&mut self) -> Parsed<Option<AlterAction>> {
        if self.is_at("partition by") {
            return Ok(Some(AlterAction::SetPartitioning(Some(
                self.partitioning()?,
            ))));
        }
        if self.eat_all("remove partitioning") {
            return Ok(Some(AlterAction::SetPartitioning(None)));
        }
        if self.ahead(2) == "(" && self.eat_all("order by") {
            let columns = self.key_columns()?;
            // `ORDER BY (a) FROM rollup` leaves the table alone.
            return Ok((self.peek() != "from").then_some(AlterAction::SetSortKey(columns)));
        }
        // It moves the rows to a new table.
        if self.is_at("convert partition") {
            return Ok(Some(AlterAction::NotModelled(self.advance())));
        }
        let mut dropped = Vec::new();
        if self.eat_all("drop partition") || self.eat_all("reorganize partition") {
            self.eat_all("if exists");
            if self.is_at_ident() {
                dropped = self.list(Self::label)?;
            }
            self.eat("into");
        } else if !self.eat_all("add partition") {
            self.advance();
            return Ok(None);
        }
        Ok(Some(AlterAction::ChangePartitions {
            dropped,
            added: self.partition_names(),
        }))
    }

    fn alter_action(&mut self, actions: &mut Vec<AlterAction>) -> Parsed<()> {
        let verb = self.peek();
        if self.grammar().periods
            && self.eat_any_phrase(&[
                "add system versioning",
                "drop system versioning",
                "with system versioning",
            ])
        {
            actions.push(AlterAction::SetVersioned(verb != "drop"));
            return self.end_of_action();
        }
        if self.eat("add") {
            return self.add_action(actions);
        }
        if self.eat_any(&["drop", "rename", "alter", "modify", "change"]) {
            let is_on_column =
                self.eat("column") || !(self.is_at_constraint() || self.is_at_period());
            actions.extend(if is_on_column {
                self.column_action(verb)?
            } else {
                self.constraint_action(verb)?
            });
            return self.end_of_action();
        }
        let place = self.place();
        let action = if self.eat_all("set schema") {
            Some(AlterAction::SetSchema(self.ident()?))
        } else if self.eat_all("swap with") {
            Some(AlterAction::Swap(self.name()?))
        } else if self.eat("inherit") || self.eat_all("no inherit") {
            Some(AlterAction::Inherit(self.name()?, verb == "inherit"))
        } else if self.eat_all("attach partition") {
            Some(AlterAction::Attach(self.name()?, self.partition_bound()))
        } else if self.eat_all("detach partition") {
            Some(AlterAction::Detach(self.name()?))
        } else if self.eat_all("cluster on") {
            Some(AlterAction::NamePart(ObjectClass::Index, self.label()?))
        } else if self.eat_all("distributed by") {
            Some(AlterAction::SetDistributionKey(self.distribution_key()?))
        } else if self.eat_any(&["enable", "disable"]) {
            self.switched_part()?
        } else if self.eat_all("validate constraint") {
            Some(AlterAction::NamePart(
                ObjectClass::Constraint,
                self.label()?,
            ))
        } else if self.eat_all("replica identity") {
            Some(AlterAction::SetReplicaIdentity(self.replica_identity()?))
        } else if self.eat_any_phrase(&["exchange partition", "convert table"]) {
            Some(AlterAction::NotModelled(place))
        } else if self.grammar().inert_alterations.contains(&verb) {
            self.table_options()?
        } else {
            return self.expected("an action of ALTER");
        };
        actions.extend(action);
        self.end_of_action()
    }

    /// Options such as `ENGINE = MERGE UNION = (a, b)`, which need no commas between them. Only that list matters.
    fn table_options(&mut self) -> Parsed<Option<AlterAction>> {
        if !self.is_at_merged_tables() {
            self.advance();
            self.skip_until(&[ACTION_ENDS, &["union"]].concat())?;
        }
        if !self.is_at_merged_tables() {
            return Ok(None);
        }
        Ok(Some(AlterAction::SetMergedTables(self.merged_tables()?)))
    }

    /// What follows ENABLE or DISABLE, if that is one trigger or rule.
    fn switched_part(&mut self) -> Parsed<Option<AlterAction>> {
        self.eat_any(&["always", "replica"]);
        let class = match self.peek() {
            "trigger" if !matches!(self.ahead(1), "all" | "user") => ObjectClass::Trigger,
            "rule" => ObjectClass::Rule,
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(AlterAction::NamePart(class, self.label()?)))
    }

    /// Passes over an action's options. A verb among them starts another action, so a comma is missing.
    fn end_of_action(&mut self) -> Parsed<()> {
        loop {
            self.skip_until(ACTION_ENDS)?;
            if matches!(self.peek(), "," | "" | ")")
                || self.is_at("partition by")
                || self.is_at("remove partitioning")
            {
                return Ok(());
            }
            // The verb may be a name at the action's end.
            let is_verb = !matches!(self.peek(), "partition" | "remove");
            if is_verb && !matches!(self.ahead(1), "," | "" | "partition") {
                return self.expected("`,`");
            }
            self.advance();
        }
    }

    fn add_action(&mut self, actions: &mut Vec<AlterAction>) -> Parsed<()> {
        self.eat("column");
        let if_not_exists = self.eat_all("if not exists");
        let elements = if self.peek() == "(" {
            self.elements()?
        } else {
            self.element()?.into_iter().collect()
        };
        for element in elements {
            match element {
                Element::Column(column) => actions.push(AlterAction::AddColumn {
                    column,
                    if_not_exists,
                }),
                Element::Constraint(constraint) => {
                    actions.push(AlterAction::AddConstraint(constraint))
                }
                Element::Period(period) => actions.push(AlterAction::AddPeriod(period)),
                _ => return self.expected("a column or a constraint before this"),
            }
        }
        self.end_of_action()
    }

    fn constraint_action(&mut self, verb: &str) -> Parsed<Option<AlterAction>> {
        if self.eat_all("primary key") {
            return Ok((verb == "drop").then_some(AlterAction::DropPrimaryKey));
        }
        let class = if self.eat_any(&["index", "key"]) {
            ObjectClass::Index
        } else if self.eat_any(&["constraint", "check"]) || self.eat_all("foreign key") {
            ObjectClass::Constraint
        } else {
            return Ok(None);
        };
        let if_exists = self.eat_all("if exists");
        let name = self.label()?;
        Ok(match verb {
            "drop" => Some(AlterAction::DropPart {
                class,
                name,
                if_exists,
                cascades: self.eat("cascade"),
            }),
            "rename" => {
                self.expect("to")?;
                Some(AlterAction::RenamePart {
                    class,
                    name,
                    to: self.label()?,
                })
            }
            _ if class == ObjectClass::Index => {
                Some(AlterAction::SetIndexInvisible(name, self.eat("invisible")))
            }
            _ => Some(AlterAction::NamePart(class, name)),
        })
    }

    fn column_action(&mut self, verb: &str) -> Parsed<Option<AlterAction>> {
        let if_exists = self.eat_all("if exists");
        Ok(Some(match verb {
            // StarRocks' `DROP COLUMN a FROM rollup` leaves the table alone.
            "drop" if self.ahead(1) == "from" => return Ok(None),
            "drop" => AlterAction::DropColumn {
                column: self.ident()?,
                if_exists,
                cascades: self.eat("cascade"),
            },
            // StarRocks changes a struct's type field by field.
            "modify" if matches!((self.ahead(1), self.ahead(2)), ("add" | "drop", "field")) => {
                self.edit_field()?
            }
            "modify" => AlterAction::Redefine(self.place(), self.column_def()?),
            "change" => AlterAction::Redefine(self.ident()?, self.column_def()?),
            "alter" => {
                let column = self.ident()?;
                return self.alter_column(column);
            }
            _ if self.ahead(1) == "to" => {
                let old = self.ident()?;
                self.advance();
                AlterAction::RenameColumn(old, self.ident()?)
            }
            _ => {
                self.eat_any(&["to", "as"]);
                AlterAction::Rename(self.name()?)
            }
        }))
    }

    /// `s ADD FIELD items.[*].price int FIRST` or `s DROP FIELD a`.
    fn edit_field(&mut self) -> Parsed<AlterAction> {
        let column = self.ident()?;
        let adds = self.peek() == "add";
        self.advance_by(2);
        let mut path = Vec::new();
        loop {
            if !self.eat_all("[ * ]") {
                path.push(self.ident()?);
            }
            if !self.eat(".") {
                break;
            }
        }
        let mut added = None;
        if adds {
            let data_type = self.data_type()?;
            let position = match self.after("after", Self::ident)? {
                Some(other) => FieldPosition::After(other),
                None if self.eat("first") => FieldPosition::First,
                None => FieldPosition::Last,
            };
            added = Some((data_type, position));
        }
        Ok(AlterAction::EditField {
            column,
            path,
            added,
        })
    }

    /// What follows `ALTER COLUMN column`.
    fn alter_column(&mut self, column: Ident) -> Parsed<Option<AlterAction>> {
        let is_set = self.peek() == "set";
        Ok(Some(if self.eat("type") || self.eat_all("set data type") {
            let to = self.data_type()?;
            self.after("collate", Self::name)?;
            AlterAction::Retype {
                column,
                to,
                using: self.after("using", Self::spanned)?,
            }
        } else if self.eat_all("set expression as") {
            AlterAction::Generate(column, self.generation()?)
        } else if self.eat_all("drop expression") {
            AlterAction::DropExpression {
                column,
                if_exists: self.eat_all("if exists"),
            }
        } else if self.eat_all("set default") {
            AlterAction::SetDefault(column, Some(self.spanned()?))
        } else if self.eat_all("drop default") {
            AlterAction::SetDefault(column, None)
        } else if self.eat_all("set not null") || self.eat_all("drop not null") {
            AlterAction::SetNotNull(column, is_set)
        } else if self.eat_all("add generated") {
            AlterAction::AddIdentity(column, self.eat("always"))
        } else if self.eat_all("set generated") {
            AlterAction::SetGeneratedAlways(column, self.eat("always"))
        } else if self.eat_all("drop identity") {
            AlterAction::DropIdentity {
                column,
                if_exists: self.eat_all("if exists"),
            }
        } else if self.eat_all("set invisible") {
            AlterAction::SetInvisible(column, true)
        } else if self.eat_all("set visible") {
            AlterAction::SetInvisible(column, false)
        } else if let Some(option) = self.column_name_option() {
            let is_dropped = self.source().word(option - 1) == "drop";
            AlterAction::SetRemoteColumn(column, (!is_dropped).then_some(option + 1))
        } else {
            AlterAction::NamePart(ObjectClass::Column, column)
        }))
    }

    /// The place of `column_name` in the `OPTIONS (...)` at hand.
    fn column_name_option(&self) -> Option<Ident> {
        let (source, open) = (self.source(), self.place() + 1);
        let mut options = (open..source.closing(open)).filter(|_| self.peek() == "options");
        options.find(|&place| source.word(place).trim_matches('"') == "column_name")
    }

    fn replica_identity(&mut self) -> Parsed<ReplicaIdentityDef> {
        Ok(if self.eat_all("using index") {
            ReplicaIdentityDef::Index(self.label()?)
        } else if self.eat("full") {
            ReplicaIdentityDef::Full
        } else if self.eat("nothing") {
            ReplicaIdentityDef::Nothing
        } else {
            self.expect("default")?;
            ReplicaIdentityDef::Default
        })
    }
}
