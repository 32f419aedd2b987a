//! DROP.

use lineage_core::result::ObjectKind;
use lineage_core::schema::ObjectClass;

use crate::lex::TokenKind;
use crate::parse::{Parsed, Parser};
use crate::syntax::{Ddl, DropObjects, Name, ObjectName, Statement};

impl Parser<'_, '_> {
    /// DROP of tables, views, schemas or indexes.
    pub fn drop_relations(&mut self) -> Parsed<Statement> {
        self.expect("drop")?;
        let only_temporary = self.eat("temporary");
        self.eat("foreign");
        let (class, relation_kind) = match self.peek() {
            "table" | "tables" => (ObjectClass::Relation, Some(ObjectKind::Table)),
            "view" => (ObjectClass::Relation, Some(ObjectKind::View)),
            "materialized" if self.eat("materialized") && self.peek() == "view" => {
                (ObjectClass::Relation, Some(ObjectKind::MaterializedView))
            }
            "schema" | "database" => (ObjectClass::Namespace, None),
            "index" => (ObjectClass::Index, None),
            _ => return self.expected("a kind of object"),
        };
        self.advance();
        let mut drop = self.drop_list(|parser| {
            let name = parser.object_name()?;
            Ok(ObjectName {
                table: parser.after("on", Self::name)?,
                ..ObjectName::new(class, name)
            })
        })?;
        drop.relation_kind = relation_kind;
        drop.only_temporary = only_temporary;
        if !self.grammar().drop_takes_cascade {
            drop.cascades = class == ObjectClass::Namespace;
        }
        if class == ObjectClass::Index {
            self.skip_until(&[])?;
        }
        Ok(Ddl::Drop(drop).into())
    }

    /// `[IF EXISTS] object, ... [CASCADE]`, where `object` reads each.
    pub fn drop_list(
        &mut self,
        object: impl FnMut(&mut Self) -> Parsed<ObjectName>,
    ) -> Parsed<DropObjects> {
        let is_concurrent = !matches!(self.ahead(1), "" | ",") && self.eat("concurrently");
        let if_exists = self.eat_all("if exists");
        let objects = self.list(object)?;
        self.skip_wait();
        let cascades = self.eat("cascade");
        self.eat_any(&["restrict", "force"]);
        Ok(DropObjects {
            objects,
            relation_kind: None,
            if_exists,
            cascades,
            only_temporary: false,
            is_concurrent,
        })
    }

    /// The name of a routine, an index or the like, which may be a reserved word.
    pub fn object_name(&mut self) -> Parsed<Name> {
        if matches!(self.kind(), TokenKind::Word | TokenKind::QuotedName) {
            Ok(self.dotted())
        } else {
            self.name()
        }
    }
}
