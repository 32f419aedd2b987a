//! The name of a select item that has no alias, which is its expression as the server prints it.

use dialect_common::source::Source;
use dialect_common::syntax::{Call, Chain, Expr, InfixKind, Spanned};
use lineage_core::span::Tokens;

/// A deeper expression keeps the spelling that results have.
const MAX_DEPTH: usize = 32;

/// `x + (y * 2)` for `x+y*2`. Forms that this does not print may be spelled otherwise by the server.
pub(crate) fn column_name(value: &Spanned, source: &Source) -> String {
    printed(&value.expr, source, 0).unwrap_or_else(|| source.rendered(value.tokens))
}

fn printed(expr: &Expr, source: &Source, depth: usize) -> Option<String> {
    match expr {
        _ if depth == MAX_DEPTH => None,
        Expr::Name(name) => Some(source.rendered(name.tokens())),
        &Expr::Literal(start) => Some(source.rendered(Tokens {
            start,
            end: start + 1,
        })),
        Expr::Chain(chain) => printed_chain(chain, source, depth + 1),
        Expr::Call(call) => printed_call(call, source, depth + 1),
        _ => None,
    }
}

/// Each operand that is more than a column or a constant is in parentheses: `((sum(a)) + b) - 1`.
fn printed_chain(chain: &Chain, source: &Source, depth: usize) -> Option<String> {
    let operand = |expr: &Expr| match expr {
        Expr::Name(_) | Expr::Literal(_) => printed(expr, source, depth),
        _ => Some(format!("({})", printed(expr, source, depth)?)),
    };
    let mut text = "(".repeat(chain.rest.len() - 1) + &operand(&chain.first)?;
    for (index, (operator, right)) in chain.rest.iter().enumerate() {
        let symbol = match operator.kind {
            InfixKind::NotEqual => "!=".into(),
            InfixKind::JsonGet | InfixKind::JsonGetText | InfixKind::Other => return None,
            _ => source.rendered(operator.tokens),
        };
        let close = if index == 0 { "" } else { ")" };
        text.push_str(&format!("{close} {symbol} {}", operand(right)?));
    }
    Some(text)
}

fn printed_call(call: &Call, source: &Source, depth: usize) -> Option<String> {
    let function = source.word(call.callee.place()?);
    if call.over.is_some() || call.filter.is_some() {
        return None;
    }
    let has_operator = call
        .args
        .iter()
        .any(|argument| matches!(argument, Expr::Chain(_)));
    if !has_operator || call.has_aggregate_syntax || source.word(call.tokens.start + 1) != "(" {
        return Some(source.rendered(call.tokens));
    }
    let arguments = call
        .args
        .iter()
        .map(|argument| printed(argument, source, depth));
    Some(format!(
        "{function}({})",
        arguments.collect::<Option<Vec<_>>>()?.join(", ")
    ))
}
