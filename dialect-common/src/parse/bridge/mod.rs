//! The bridge to sqlparser. No other module of the parser names it.
//!
//! # Why there is a bridge
//!
//! sqlparser's whole-statement parser cannot serve lineage as it is. It refuses about 7% of our PostgreSQL corpus and
//! 37% of the StarRocks one, it misreads some statements without a word, and it has no hook for a clause or a table.
//! Its spans cannot give an expression's text either: that of `CAST(a AS int)` covers only `a`. Its expression parser
//! does have hooks, so that is the part that we use.
//!
//! # Who does what
//!
//! sqlparser holds the position in the statement, and reads:
//! - the precedence and nesting of infix operators, and which operator a symbol is;
//! - IS tests, BETWEEN, LIKE, ILIKE, SIMILAR TO, REGEXP, OVERLAPS and AT TIME ZONE;
//! - the frame of a CASE.
//!
//! We read the rest. These are jobs that sqlparser could do in part, with the reason that it does not:
//!
//! | job | why it is ours |
//! | --- | --- |
//! | tokens | Scripts hold DELIMITER, psql's commands and COPY data, and its tokenizer allocates for each word. |
//! | operands | It first tries each as a data type and formats the error. Calls have many forms that it lacks. |
//! | AND and OR | An edge shows the text of one conjunct, which needs the conjunct's tokens. |
//! | IN, ANY and ALL | It would read their subqueries with its own query parser. |
//! | data types, `::` | A type is found by looking ahead, and it lacks forms such as `t.a%TYPE`. |
//! | which words are operators | Its table serves all dialects, and would take the alias in `SELECT a div` for one. |
//!
//! # How an expression crosses
//!
//! For `a + f(b) > 1`:
//! 1. [`tokens`] has given sqlparser the statement's tokens, one for each of ours.
//! 2. [`expression`] reads `a`, sees an operator, and starts sqlparser's loop.
//! 3. The loop asks [`hooks`] for each operand. We read it, keep it in [`operands`], and hand back a placeholder.
//! 4. sqlparser returns `(#0 + #1) > #2`, and [`lower`] makes our tree of that and the operands.

mod expression;
mod hooks;
mod lower;
mod operands;
mod tokens;

pub(crate) use hooks::Hooks;
pub(super) use tokens::Cursor;
