//! Statements that the caller has already parsed with sqlparser.

use sqlparser::ast::Statement;

use crate::{Analyzer, Lineage, Session};

impl Analyzer {
    /// Analyses a statement that [`sqlparser`] has parsed, or that was built or rewritten as its tree.
    ///
    /// This prints the statement and analyses that text, so:
    /// - Spans are places in `statement.to_string()`, and not in the text that was first parsed.
    /// - Transformations, and the columns that MySQL names by their text, are spelled as sqlparser prints them.
    /// - What sqlparser has dropped or misread stays so. If you have the text, [`Analyzer::analyze`] is more exact,
    ///   and faster.
    ///
    /// The text is read in this analyzer's dialect, whichever dialect sqlparser was given.
    ///
    /// ```
    /// use sql_lineage::sqlparser::{dialect::PostgreSqlDialect, parser::Parser};
    /// use sql_lineage::{Analyzer, Dialect};
    ///
    /// let statements = Parser::parse_sql(&PostgreSqlDialect {}, "SELECT sum(amount) AS total FROM orders")?;
    /// let lineage = Analyzer::new(Dialect::Postgres).analyze_parsed(&statements[0]);
    /// assert_eq!(lineage[0].edges[0].to_string(), "#0 total <- public.orders.amount [aggregation]");
    /// # Ok::<(), sql_lineage::sqlparser::parser::ParserError>(())
    /// ```
    pub fn analyze_parsed(&self, statement: &Statement) -> Lineage {
        self.analyze(&statement.to_string())
    }
}

impl Session {
    /// As [`Analyzer::analyze_parsed`], and later calls see the statement's DDL.
    ///
    /// Each call is a script of its own, so a search path or a temporary table that it sets up ends with it.
    ///
    /// ```
    /// use sql_lineage::sqlparser::{dialect::MySqlDialect, parser::Parser};
    /// use sql_lineage::{Analyzer, Dialect};
    ///
    /// let statements = Parser::parse_sql(&MySqlDialect {}, "CREATE TABLE t (a int); SELECT * FROM t")?;
    /// let mut session = Analyzer::new(Dialect::MySql).session();
    /// session.analyze_parsed(&statements[0]);
    /// assert_eq!(session.analyze_parsed(&statements[1])[0].columns, ["a".into()]);
    /// # Ok::<(), sql_lineage::sqlparser::parser::ParserError>(())
    /// ```
    pub fn analyze_parsed(&mut self, statement: &Statement) -> Lineage {
        self.analyze(&statement.to_string())
    }
}
