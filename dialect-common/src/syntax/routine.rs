//! Statements that define code: functions, procedures, triggers, rules, policies and events.

use lineage_core::result::StatementKind;
use lineage_core::schema::{IfExists, Mode, RowEvent, Timing};
use lineage_core::span::{TokenIndex, Tokens};

use super::{DataType, Ident, Name, Spanned};

#[derive(Debug)]
pub struct CreateRoutine {
    /// An operator's last part is its symbol.
    pub name: Name,
    pub if_exists: IfExists,
    pub definition: RoutineDef,
}

impl CreateRoutine {
    pub(super) fn kind(&self) -> StatementKind {
        match &self.definition {
            RoutineDef::Function(function) if function.is_procedure => {
                StatementKind::CreateProcedure
            }
            RoutineDef::Function(_) => StatementKind::CreateFunction,
            RoutineDef::Aggregate(_) => StatementKind::CreateAggregate,
            RoutineDef::Trigger(_) => StatementKind::CreateTrigger,
            RoutineDef::Rule(_) => StatementKind::CreateRule,
            RoutineDef::Event(_) => StatementKind::CreateEvent,
            RoutineDef::Policy(policy) if policy.is_alteration => StatementKind::Alter,
            RoutineDef::Policy(_) | RoutineDef::Operator(_) => StatementKind::Create,
        }
    }
}

#[derive(Debug)]
pub enum RoutineDef {
    Function(FunctionDef),
    Aggregate(AggregateDef),
    Operator(OperatorDef),
    Trigger(TriggerDef),
    Rule(RuleDef),
    Policy(PolicyDef),
    Event(BodyDef),
}

/// The text of a body, which is read when the routine is defined.
#[derive(Clone, Copy, Debug)]
pub struct BodyDef {
    pub language: Language,
    pub text: BodyText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Plain statements, of which the last gives the result.
    Sql,
    /// PL/pgSQL, or MySQL's stored programs.
    Procedural,
    /// C, or a function that is built in.
    Native,
    /// The one of this name, which is not read.
    Other(Ident),
}

#[derive(Clone, Copy, Debug)]
pub enum BodyText {
    InString(TokenIndex),
    Inline(Tokens),
}

/// A function or a procedure.
#[derive(Debug, Default)]
pub struct FunctionDef {
    pub is_procedure: bool,
    /// The columns of RETURNS TABLE are the last ones, as OUT parameters.
    pub parameters: Vec<ParameterDef>,
    pub returns: Option<DataType>,
    pub returns_set: bool,
    /// One in a shared library has none.
    pub body: Option<BodyDef>,
    /// `SET search_path TO a, b`.
    pub search_path: Option<Vec<String>>,
}

/// `[mode] [name] type [DEFAULT value]`.
#[derive(Debug)]
pub struct ParameterDef {
    pub name: Option<Ident>,
    pub mode: Mode,
    pub data_type: DataType,
    pub default: Option<Spanned>,
}

#[derive(Debug, Default)]
pub struct AggregateDef {
    pub parameters: Vec<ParameterDef>,
    /// SFUNC, which takes the state and the arguments of one row.
    pub step: Option<Name>,
    /// FINALFUNC, which makes the result of the last state.
    pub finish: Option<Name>,
    /// STYPE.
    pub state: Option<DataType>,
}

#[derive(Debug)]
pub struct OperatorDef {
    /// A prefix operator has one.
    pub operands: Vec<ParameterDef>,
    pub function: Name,
}

#[derive(Debug)]
pub struct TriggerDef {
    pub table: Name,
    pub timing: Timing,
    pub events: Vec<RowEvent>,
    /// `UPDATE OF a, b`.
    pub columns: Vec<Ident>,
    pub is_per_row: bool,
    /// WHEN.
    pub condition: Option<Spanned>,
    /// `REFERENCING OLD TABLE AS name`.
    pub old_table: Option<Ident>,
    pub new_table: Option<Ident>,
    /// `EXECUTE FUNCTION name (arguments)`. MySQL's trigger has a body instead.
    pub function: Option<(Name, Vec<TokenIndex>)>,
    pub body: Option<BodyDef>,
    /// `PRECEDES name`, or with false `FOLLOWS name`.
    pub neighbour: Option<(bool, Ident)>,
}

#[derive(Debug)]
pub struct RuleDef {
    pub table: Name,
    /// A rule on SELECT has none.
    pub event: Option<RowEvent>,
    pub condition: Option<Spanned>,
    pub is_instead: bool,
    pub actions: BodyDef,
}

#[derive(Debug)]
pub struct PolicyDef {
    pub table: Name,
    /// ALTER POLICY, which keeps the conditions that it does not give.
    pub is_alteration: bool,
    /// The word after FOR.
    pub command: Option<Ident>,
    pub using: Option<Spanned>,
    pub with_check: Option<Spanned>,
}
