//! What a dialect says about itself. Shared code asks for a rule, and never which dialect it serves.

use lineage_core::catalog::Column;
use lineage_core::join::MergeOrder;
use lineage_core::naming::Naming;
pub use lineage_core::refresh::FunctionTraits;
use lineage_core::result::StatementKind;
use lineage_core::schema::SchemaRules;
use lineage_core::scope::AliasRule;
use lineage_core::span::TokenIndex;

use crate::Restrictions;
use crate::body::{Block, BodyReader, Read};
use crate::fields::{FieldUse, PathSyntax};
use crate::lex::Lexical;
use crate::parse::{CallSyntax, Parsed, Parser, Phrases, WordOperator};
use crate::source::{ParseError, Source};
use crate::syntax::{
    Conflict, DataType, Destination, Expr, Insert, Item, Statement, TableKind, TableOptions,
    TableRef,
};

/// A dialect of SQL. The hooks that read syntax consume nothing unless they recognise it.
pub trait Dialect: Send + Sync + 'static {
    fn rules(&self) -> &'static Rules;

    /// What its server alone refuses.
    fn restrictions(&self) -> &'static dyn Restrictions;

    /// The kind of a statement that cannot carry lineage, from its first words alone.
    fn skips(&self, head: &[&str]) -> Option<StatementKind>;

    /// The error of a statement that its server has shown only the start of.
    fn cut_off(&self, _source: &Source) -> Option<ParseError> {
        None
    }

    /// The SQL that `source` stands for, if that is a server's rendering of a statement and not quite SQL.
    fn respelled(&self, _source: &Source) -> Option<String> {
        None
    }

    /// Reads one statement. The caller checks that nothing follows it.
    fn statement(&self, parser: &mut Parser) -> Parsed<Statement>;

    /// Reads the body of a routine in the dialect's procedural language.
    fn body(&self, reader: &mut BodyReader) -> Read<Block> {
        reader.expected("no routine in this dialect")
    }

    /// What the built-in trigger function `name` does with these `arguments`, as such a body.
    fn built_in_trigger(&self, _name: &str, _arguments: &[String]) -> Option<String> {
        None
    }

    /// What the function `qualifier.name` does with a string of SQL or the name of a table among its arguments.
    fn string_use(&self, _qualifier: &str, _name: &str, _arguments: usize) -> Option<StringUse> {
        None
    }

    /// The function `name` of a common extension, if it is an aggregate or returns rows.
    fn extension_function(&self, _name: &str, _arguments: usize) -> Option<Function> {
        None
    }

    /// Whether `word` needs quotes to be a name.
    fn is_reserved(&self, word: &str) -> bool;

    /// Whether a column's type can start with `word`. Any can, where users define types.
    fn can_start_type(&self, _word: &str) -> bool {
        true
    }

    /// Whether the word at hand, though it may be a name elsewhere, starts a clause here and so is no alias.
    fn starts_clause(&self, _parser: &Parser) -> bool {
        false
    }

    /// Whether `word` can name a select item with no AS before it.
    fn is_bare_label(&self, word: &str) -> bool {
        !self.is_reserved(word)
    }

    /// Whether `word` is a function that takes no parentheses, such as `current_date`.
    fn is_niladic(&self, word: &str) -> bool;

    /// Whether `word` starts a built-in type that has no fields.
    fn is_scalar_type(&self, _word: &str) -> bool {
        true
    }

    /// The server's own spelling of the type `written`, unless it may be one that a user has defined.
    fn built_in_type(&self, source: &Source, written: DataType) -> Option<String> {
        Some(source.plain_type_spelling(written.tokens))
    }

    /// The keywords among the arguments of the function `name`, such as `USING` in `CHAR(a USING utf8)`.
    fn call_syntax(&self, _name: &str) -> Option<&'static CallSyntax> {
        None
    }

    /// An operand that is this dialect's own.
    fn operand(&self, _parser: &mut Parser) -> Parsed<Option<Expr>> {
        Ok(None)
    }

    /// The operator at `place`, if it is made of words that are this dialect's own.
    fn operator(&self, _source: &Source, _place: TokenIndex) -> Option<WordOperator> {
        None
    }

    /// Hints and options after `keyword`, which was just read: SELECT, INSERT, UPDATE, DELETE, JOIN and the like.
    /// Returns the expressions among them.
    fn options_after(&self, _keyword: &str, _parser: &mut Parser) -> Parsed<Vec<Expr>> {
        Ok(Vec::new())
    }

    /// An item of FROM that is this dialect's own.
    fn table(&self, _parser: &mut Parser) -> Parsed<Option<TableKind>> {
        Ok(None)
    }

    /// Partitions, index hints and the like, before or after a table's alias.
    fn table_options(&self, _parser: &mut Parser) -> Parsed<TableOptions> {
        Ok(TableOptions::default())
    }

    /// A clause that follows the whole FROM list and reshapes it.
    fn after_from(&self, _parser: &mut Parser, from: Vec<TableRef>) -> Parsed<Vec<TableRef>> {
        Ok(from)
    }

    /// What follows the INTO of a SELECT.
    fn destination(&self, parser: &mut Parser) -> Parsed<Destination>;

    /// Clauses between an INSERT's table and its rows, before or after the column list.
    fn insert_options(&self, _parser: &mut Parser, _insert: &mut Insert) -> Parsed<()> {
        Ok(())
    }

    /// The clause that makes an INSERT an upsert.
    fn conflict(&self, _parser: &mut Parser) -> Parsed<Option<Conflict>> {
        Ok(None)
    }

    /// The built-in function `name`, if it is more than a scalar function of its arguments or can stand in FROM.
    fn function(&self, name: &str) -> Option<Function>;

    /// What the built-in function `name` does with the fields of its arguments, unless it mixes them.
    fn field_use(&self, name: &str) -> Option<FieldUse>;

    /// What the built-in function `name` depends on and how it merges, where [`FunctionTraits::standard`] is silent.
    fn function_traits(&self, name: &str, arguments: usize) -> Option<FunctionTraits>;

    /// The name of a select item that has no alias and is no column. `subquery` names a scalar subquery's column.
    fn item_name(&self, item: &Item, source: &Source, subquery: Option<&str>) -> String;

    /// The type of the built-in function `name` whose first argument has the type `first`, where no signatures say.
    fn result_type(&self, _name: &str, _first: Option<&str>) -> Option<String> {
        None
    }

    /// The positions of the columns that a materialized view with no ORDER BY is sorted by.
    fn default_sort_key(&self, _columns: &[&Column]) -> Vec<usize> {
        Vec::new()
    }

    /// Changes the names that a view or derived table cannot have.
    fn mend_view_columns(&self, _names: &mut [String]) {}
}

/// A dialect's differences that are plain data.
#[derive(Debug)]
pub struct Rules {
    pub lexical: Lexical,
    pub naming: Naming,
    pub schema: SchemaRules,
    pub grammar: Grammar,
    pub resolution: Resolution,
    pub routines: RoutineRules,
}

/// How routines and triggers run.
#[derive(Debug)]
pub struct RoutineRules {
    /// A body looks for bare names in the routine's own schema. Otherwise it uses its caller's search path.
    pub run_in_own_schema: bool,
    /// A trigger returns the row to write, and has TG_OP and its like. Otherwise it changes NEW in place.
    pub triggers_return_rows: bool,
    /// Triggers fire in the order of their names. Otherwise in that of their creation.
    pub triggers_fire_by_name: bool,
    /// A trigger may write to the table that it is on, itself or through others.
    pub triggers_change_own_table: bool,
    /// The writes of ON UPDATE and ON DELETE fire triggers.
    pub key_actions_fire_triggers: bool,
}

/// What a function does with a string among its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringUse {
    /// It runs a query or reads a table, which is not followed.
    Unread,
    /// It has the SQL of the argument at this index run later: `cron.schedule`.
    Schedules(usize),
    /// It looks the name up in this table of the server's, to tell whether there is such an object: `to_regclass`.
    Probes([&'static str; 2]),
    /// It gives its second argument to the setting that its first names: `set_config`.
    WritesSetting,
    /// It gives the value of the setting that it names.
    ReadsSetting,
    /// It ends the job that its argument names.
    Unschedules,
    /// It turns the rows of a query into columns: `crosstab`.
    Pivots,
    /// It looks a value up by its key in the table that its first argument names: `dict_mapping`.
    LooksUp,
    /// A name as its first argument is a sequence's, and no column: MariaDB's `NEXTVAL(s)`.
    NamesSequence,
}

/// Which of the optional forms of standard SQL a dialect has, where accepting them all would misread a statement.
#[derive(Debug)]
pub struct Grammar {
    /// Unquoted names fold to lower case, and all names are cut to this many bytes.
    pub folds_names_to: Option<usize>,
    /// `point '(1, 2)'`. Otherwise only DATE, TIME and TIMESTAMP lead a literal, and `a 'b'` is an alias.
    pub any_type_leads_literal: bool,
    /// `'a' 'b'` is one string. Otherwise the second is an alias.
    pub joins_strings: bool,
    /// `ARRAY<INT>`.
    pub generic_types: bool,
    /// Words that may follow a type, such as `UNSIGNED`.
    pub type_attributes: Phrases,
    /// Words that may follow a column's type, besides the standard ones.
    pub column_attributes: Phrases,
    /// Those that say how the column's values merge when rows have the same key.
    pub column_aggregates: &'static [&'static str],
    /// Words that start a constraint or index where a column could stand, in CREATE and ALTER TABLE.
    pub constraint_words: &'static [&'static str],
    /// `LIKE t INCLUDING ALL`. Without such options, LIKE keeps columns generated.
    pub like_takes_options: bool,
    /// `DROP TABLE t CASCADE` drops what depends on t. Otherwise the word means nothing.
    pub drop_takes_cascade: bool,
    /// The parts of a table other than columns, which ALTER TABLE names after its verb: `DROP PARTITION p`.
    pub table_parts: &'static [&'static str],
    /// The first words of ALTER TABLE actions that leave the columns alone.
    pub inert_alterations: &'static [&'static str],
    /// `a || b` is OR, and `a && b` is AND.
    pub logical_symbols: bool,
    /// `VALUES(a)` is the value that an upsert proposes for a, so rows outside INSERT need ROW.
    pub values_function: bool,
    /// `PERIOD FOR p (a, b)`, and the system versioning of a table.
    pub periods: bool,
    /// `SELECT FROM t`.
    pub empty_select_list: bool,
    /// `a JOIN b` with no ON, and `a CROSS JOIN b ON ...`.
    pub optional_join_condition: bool,
    /// `LEFT SEMI JOIN`, `RIGHT ANTI JOIN`, `ASOF JOIN`.
    pub semi_joins: bool,
    /// `* EXCLUDE (a)` and `* EXCEPT (a)`.
    pub star_exclusions: bool,
    /// `UPDATE a, b SET b.x = ...` and `DELETE a FROM a JOIN b`. Otherwise `SET b.x` is a field of column b.
    pub multi_table_writes: bool,
    /// JSON_TABLE lists the columns of a NESTED PATH after all those of its parent.
    pub nested_json_columns_last: bool,
}

/// How names resolve, and how values meet their columns.
#[derive(Debug)]
pub struct Resolution {
    pub aliases_in_select: AliasRule,
    pub aliases_in_group_by: AliasRule,
    /// A column that GROUP BY names comes before any alias.
    pub aliases_in_having: AliasRule,
    /// Within an expression. A bare name in ORDER BY always prefers the select list.
    pub aliases_in_order_by: AliasRule,
    /// The ORDER BY of a UNION may qualify an output: `SELECT t.a FROM t UNION ... ORDER BY t.a`.
    pub qualifies_outputs: bool,
    /// In `SELECT a, b + 1 AS a ... ORDER BY a`, the name means the computed item. Otherwise it is ambiguous.
    pub computed_item_wins: bool,
    pub merge_order: MergeOrder,
    /// A relation's name is a value: `row_to_json(t)`.
    pub whole_rows: bool,
    /// The functions whose first argument is taken for a row, if it could also be an unknown column.
    pub row_functions: &'static [&'static str],
    /// Under RECURSIVE, a CTE can read one that comes after it.
    pub ctes_see_later_ones: bool,
    /// `ALTER TABLE s.t RENAME TO u` gives s.u. Otherwise u is in the current database.
    pub renames_within_schema: bool,
    /// `s.f` can be field f of column s.
    pub bare_field_access: bool,
    /// What follows `->` and `->>`.
    pub after_arrow: PathSyntax,
    /// Unless it says `strict`, the JSON path `$.a` also finds the a of each element of an array.
    pub lax_json_paths: bool,
    /// `||` joins documents, and `-` and `#-` remove their keys.
    pub operators_edit_documents: bool,
    /// The fields of `ROW(a, b)` are named by this word and their numbers.
    pub row_field_prefix: &'static str,
    /// A scalar table function's alias also names its column.
    pub alias_names_scalar: bool,
    /// The columns of VALUES are this prefix with a number that counts from this.
    pub values_columns: (&'static str, usize),
    /// A column list may be shorter than the query, and an INSERT with no list may fill only the first columns.
    pub short_lists: bool,
    /// An INSERT with no column list gives no value to generated columns.
    pub insert_skips_generated: bool,
    /// In `SET a = b, c = a`, c gets the new a.
    pub assigns_left_to_right: bool,
    /// `CREATE TABLE t (b INT) SELECT a, b` matches by name. Otherwise the list renames by position.
    pub create_matches_by_name: bool,
    /// Key columns stand first and generated ones last, wherever they are added. A materialized view's key is its
    /// ORDER BY.
    pub keys_lead: bool,
    /// RETURNING sees the target under these names too.
    pub returning_names: &'static [&'static str],
    /// `SELECT a, b FROM t GROUP BY a` may be valid though a does not decide b.
    pub groups_loosely: bool,
    /// The words that, in a string that is read as a date, are relative to the present.
    pub time_words: &'static [&'static str],
}

/// What a built-in function does with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub class: FunctionClass,
    pub columns: FunctionColumns,
}

impl Function {
    pub const SCALAR: Self = Self {
        class: FunctionClass::Scalar,
        columns: FunctionColumns::One,
    };
    pub const AGGREGATE: Self = Self {
        class: FunctionClass::Aggregate,
        ..Self::SCALAR
    };
    pub const CHOICE: Self = Self {
        class: FunctionClass::Choice,
        ..Self::SCALAR
    };

    pub const fn rows(columns: FunctionColumns) -> Self {
        Self {
            class: FunctionClass::SetReturning,
            columns,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionClass {
    Scalar,
    Aggregate,
    /// Its first argument picks among the others, as in `IF(a, b, c)`.
    Choice,
    SetReturning,
}

/// The columns of a function in FROM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionColumns {
    /// One, named after the function.
    One,
    /// One for each argument, as `unnest(a, b)` has.
    PerArgument,
    /// These names, with a space between them.
    Named(&'static str),
    /// Those of the first argument's type, as `json_populate_record(NULL::t, ...)` has.
    OfFirstArgument,
    /// Only a column list at the call can say.
    Unknown,
}
