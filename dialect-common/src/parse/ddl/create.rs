//! CREATE TABLE, CREATE VIEW, CREATE INDEX and CREATE SCHEMA.

use lineage_core::result::ObjectKind;
use lineage_core::schema::{IfExists, PartitionBound, TableModel};

use crate::lex::TokenKind;
use crate::parse::{Parsed, Parser};
use crate::syntax::{
    Content, CreateRelation, Ddl, Element, ForeignSource, Ident, IndexDef, LikeOptions, Name,
    Partitioning, PeriodDef, Statement,
};

/// The words at which the options of a table or view may say something that matters.
const SIGNIFICANT: &[&str] = &[
    "as",
    "select",
    "with",
    "table",
    "values",
    "like",
    "key",
    "order",
    "distributed",
    "partition",
    "on",
    "server",
    "connection",
    "union",
    "replace",
    "ignore",
    "create",
    "grant",
    "(",
];

/// What may follow the query of a table or view.
const ENDINGS: &[&str] = &[
    "with data",
    "with no data",
    "with check option",
    "with cascaded check option",
    "with local check option",
];

impl Parser<'_, '_> {
    /// IF NOT EXISTS, if it comes next, or else what a CREATE with or without OR REPLACE does.
    pub fn if_not_exists(&mut self, or_replace: bool) -> IfExists {
        match self.eat_all("if not exists") {
            true => IfExists::Skip,
            false if or_replace => IfExists::Replace,
            false => IfExists::Refuse,
        }
    }

    /// CREATE TABLE or CREATE VIEW, from its name on.
    pub fn create_relation(
        &mut self,
        object: ObjectKind,
        is_temporary: bool,
        or_replace: bool,
    ) -> Parsed<Statement> {
        let mut create = self.create_head(object, is_temporary, or_replace)?;
        create.elements = self.elements()?;
        self.create_tail(&mut create)?;
        Ok(Ddl::CreateRelation(create).into())
    }

    /// `[IF NOT EXISTS] name`, after the keywords that say what is created.
    pub fn create_head(
        &mut self,
        object: ObjectKind,
        is_temporary: bool,
        or_replace: bool,
    ) -> Parsed<CreateRelation> {
        let if_exists = self.if_not_exists(or_replace);
        Ok(CreateRelation {
            if_exists,
            ..CreateRelation::new(object, self.name()?, is_temporary)
        })
    }

    /// The list of columns and constraints, if there is one.
    pub fn elements(&mut self) -> Parsed<Vec<Element>> {
        if self.peek() != "(" || self.source().holds_query(self.place()) {
            return Ok(Vec::new());
        }
        Ok(self.group(Self::element)?.into_iter().flatten().collect())
    }

    /// The options of a table or view, which define no column, and then its query if it has one.
    pub fn create_tail(&mut self, create: &mut CreateRelation) -> Parsed<()> {
        loop {
            self.skip_until(SIGNIFICANT)?;
            match self.peek() {
                // CREATE SCHEMA puts nothing between its elements.
                "" | ")" | "create" | "grant" => break,
                "like" => {
                    self.advance();
                    create
                        .elements
                        .push(Element::Like(self.name()?, self.like_options()));
                }
                "with" if self.eat_all("with system versioning") => create.is_versioned = true,
                "replace" | "ignore" => {
                    self.advance();
                    create.drops_duplicates = true;
                }
                "key" | "order" => self.leading_key(create)?,
                "distributed" if self.eat_all("distributed by") => {
                    create.distribution_key = self.distribution_key()?
                }
                "partition" if self.ahead(1) == "by" => {
                    create.partitioning = Some(self.partitioning()?)
                }
                "on" if self.eat_all("on commit drop") => create.drops_on_commit = true,
                "server" if self.kind_ahead(1) != TokenKind::Symbol => {
                    self.advance();
                    create.foreign = Some(ForeignSource {
                        server: self.label()?,
                        options: self.foreign_options()?,
                    });
                }
                "connection" => {
                    self.advance();
                    self.eat("=");
                    create.connection = (self.kind() == TokenKind::String).then(|| self.advance());
                }
                "union" if self.is_at_merged_tables() => {
                    create.merged_tables = self.merged_tables()?
                }
                _ if self.eat("as") || self.is_at_defining_query() => {
                    create.content = Content::Query(self.query()?.into());
                    ENDINGS.iter().any(|ending| self.eat_all(ending));
                    break;
                }
                _ => self.skip(),
            }
        }
        if matches!(create.content, Content::Empty) && create.object != ObjectKind::Table {
            return self.expected("`AS`");
        }
        Ok(())
    }

    /// CREATE INDEX, from the word after INDEX on.
    pub fn create_index(&mut self, is_unique: bool, or_replace: bool) -> Parsed<Statement> {
        let is_full_text = self.source().word(self.place() - 2) == "fulltext";
        let is_concurrent = self.eat("concurrently");
        let if_exists = self.if_not_exists(or_replace);
        let name = if self.peek() == "on" {
            None
        } else {
            Some(self.label()?)
        };
        self.skip_until(&["on"])?;
        self.expect("on")?;
        let only = self.peek() == "only";
        let table = self.relation_name()?;
        let mut index = IndexDef {
            only,
            is_unique,
            is_concurrent,
            is_full_text,
            ..IndexDef::default()
        };
        self.index_body(&mut index, &["create", "grant"])?;
        Ok(Ddl::CreateIndex {
            name,
            if_exists,
            table,
            index,
        }
        .into())
    }

    /// CREATE DATABASE or CREATE SCHEMA where the two are one, from the word after those on.
    pub fn create_database(&mut self, or_replace: bool) -> Parsed<Statement> {
        let if_exists = self.if_not_exists(or_replace);
        let name = self.name()?;
        self.skip_until(&[])?;
        Ok(Ddl::CreateSchema {
            name,
            if_exists,
            elements: Vec::new(),
        }
        .into())
    }

    /// `PARTITION BY RANGE (a) (PARTITION p VALUES ...)`, or StarRocks' `PARTITION BY date_trunc('day', a)`.
    pub(super) fn partitioning(&mut self) -> Parsed<Partitioning> {
        self.expect("partition by")?;
        self.eat("linear");
        if self.grammar().periods && self.eat("system_time") {
            let key = self.since(self.place());
            self.skip_until(&["(", "as", "select", ","])?;
            return Ok(Partitioning {
                key,
                names: self.partition_names(),
            });
        }
        if matches!(self.ahead(1), "(" | "columns" | "algorithm") {
            self.eat_any(&["range", "list", "hash", "key"]);
            self.eat("columns");
        }
        if self.eat_all("algorithm =") {
            self.advance();
        }
        let start = self.place();
        loop {
            if self.peek() != "(" {
                self.advance();
            }
            self.skip_group();
            if !self.eat(",") {
                break;
            }
        }
        let key = self.since(start);
        while matches!(self.peek(), "partitions" | "subpartitions") {
            self.advance_by(2);
        }
        Ok(Partitioning {
            key,
            names: self.partition_names(),
        })
    }

    /// `FOR VALUES ...` or DEFAULT, if that comes next and has plain constants.
    pub fn partition_bound(&mut self) -> Option<PartitionBound> {
        let start = self.place();
        if self.eat_all("for values") {
            while self.ahead(1) == "(" && self.eat_any(&["from", "to", "in", "with"]) {
                self.skip();
                if self.peek() != "to" {
                    break;
                }
            }
        } else if !self.eat("default") {
            return None;
        }
        PartitionBound::parse(self.source().typed_run(self.since(start)))
    }

    /// The columns after DISTRIBUTED BY. RANDOM has none.
    pub(super) fn distribution_key(&mut self) -> Parsed<Vec<Ident>> {
        Ok(self.after("hash", Self::key_columns)?.unwrap_or_default())
    }

    /// The names in `(PARTITION a VALUES ..., PARTITION b VALUES ...)`, if that comes next.
    pub(super) fn partition_names(&mut self) -> Vec<Ident> {
        if !self.is_at("( partition") {
            return Vec::new();
        }
        let (source, open) = (self.source(), self.place());
        self.skip();
        let starts_partition =
            |place: &Ident| matches!(source.word(place - 1), "partition" | "subpartition");
        (open + 1..source.closing(open))
            .filter(starts_partition)
            .collect()
    }

    pub(super) fn is_at_merged_tables(&self) -> bool {
        self.is_at("union (") || self.is_at("union = (")
    }

    /// A MERGE table's `UNION [=] (a, b)`.
    pub(super) fn merged_tables(&mut self) -> Parsed<Vec<Name>> {
        self.advance();
        self.eat("=");
        self.group(Self::name)
    }

    /// `OPTIONS (name 'value', ...)`, if that comes next.
    pub(super) fn foreign_options(&mut self) -> Parsed<Vec<(Ident, Ident)>> {
        let option = |parser: &mut Self| {
            let name = parser.label()?;
            parser.string()?;
            Ok((name, name + 1))
        };
        Ok(self
            .after("options", |parser| parser.group(option))?
            .unwrap_or_default())
    }

    /// A column or a constraint. One that the schema does not hold is `None`.
    pub(super) fn element(&mut self) -> Parsed<Option<Element>> {
        if self.eat("like") {
            return Ok(Some(Element::Like(self.name()?, self.like_options())));
        }
        if self.is_at_period() {
            self.advance();
            self.eat_all("if not exists");
            self.expect("for")?;
            let (name, columns) = (self.label()?, self.key_columns()?);
            return Ok(Some(Element::Period(PeriodDef { name, columns })));
        }
        if self.is_at_constraint() {
            return Ok(self.table_constraint()?.map(Element::Constraint));
        }
        Ok(Some(Element::Column(self.column_def()?)))
    }

    /// Tells `PERIOD FOR p` from a column that is named `period`.
    pub(super) fn is_at_period(&self) -> bool {
        self.grammar().periods && self.peek() == "period" && matches!(self.ahead(1), "for" | "if")
    }

    /// `INCLUDING ALL EXCLUDING INDEXES`. Where there are no such options, LIKE copies everything.
    fn like_options(&mut self) -> LikeOptions {
        let mut options = LikeOptions::all(!self.grammar().like_takes_options);
        options.partitioning = !self.grammar().like_takes_options;
        while let sense @ ("including" | "excluding") = self.peek() {
            let is_on = sense == "including";
            match self.ahead(1) {
                "all" => options = LikeOptions::all(is_on),
                "generated" => options.generated = is_on,
                "defaults" => options.defaults = is_on,
                "identity" => options.identity = is_on,
                "indexes" => options.indexes = is_on,
                "constraints" => options.constraints = is_on,
                _ => {}
            }
            self.advance_by(2);
        }
        options
    }

    /// MySQL needs no AS before the query, so its first word must be told from those of options.
    fn is_at_defining_query(&self) -> bool {
        match self.peek() {
            "select" | "table" => true,
            "with" => {
                self.ahead(1) == "recursive"
                    || (self.kind_ahead(1) != TokenKind::Symbol
                        && matches!(self.ahead(2), "as" | "("))
            }
            "values" => self.ahead(1) == "row",
            "(" => self.source().holds_query(self.place()),
            _ => false,
        }
    }

    /// `AGGREGATE KEY (k)` and its kin, or a materialized view's `ORDER BY (k)`.
    fn leading_key(&mut self, create: &mut CreateRelation) -> Parsed<()> {
        let model = self.source().word(self.advance() - 1);
        create.merges_rows |= matches!(model, "primary" | "unique" | "aggregate");
        create.has_aggregate_key |= model == "aggregate";
        let is_order = self.eat("by");
        let is_key = if is_order {
            create.object == ObjectKind::MaterializedView
        } else {
            create.merges_rows || model == "duplicate"
        };
        if is_key {
            create.leading_key = self.key_columns()?;
        } else if is_order {
            create.sort_key = self.key_columns()?;
        }
        match model {
            "primary" => create.model = Some(TableModel::Primary),
            "unique" => create.model = Some(TableModel::Replacing),
            "aggregate" if create.columns().any(|column| column.replaces) => {
                create.model = Some(TableModel::Replacing)
            }
            _ => {}
        }
        Ok(())
    }
}
