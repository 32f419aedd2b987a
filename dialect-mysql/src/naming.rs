//! The names that the server gives to select items with no alias.

use std::collections::HashSet;

use dialect_common::lex::TokenKind;
use dialect_common::source::Source;
use dialect_common::syntax::{Expr, Spanned};

const LONGEST_ITEM_NAME: usize = 255;
const LONGEST_COLUMN_NAME: usize = 64;

/// A string is named by its value, and anything else by its text as typed.
pub(crate) fn column_name(value: &Spanned, source: &Source) -> String {
    let name = match value.expr {
        Expr::Literal(place) if source.mask_of(place).is_some() => source
            .mask_of(place)
            .unwrap_or_default()
            .trim_matches(['\'', '"'])
            .into(),
        Expr::Literal(place)
            if source.kind(place) == TokenKind::String
                && !source.word(place).starts_with(['x', 'b']) =>
        {
            source.string(place).trim_start().into()
        }
        Expr::Literal(place) => source.typed(place).to_owned(),
        Expr::Null => "NULL".to_owned(),
        _ => source.item_text(value.tokens),
    };
    name.chars()
        .take_while(|&c| c != '\0')
        .take(LONGEST_ITEM_NAME)
        .collect()
}

/// A view's column is `Name_exp_N` if its text is no valid name, and `Name_exp_` and its name if that is taken.
pub(crate) fn mend_view_columns(names: &mut [String]) {
    let mut taken = HashSet::new();
    for (index, name) in names.iter_mut().enumerate() {
        if name.is_empty() || name.ends_with(' ') || name.chars().count() > LONGEST_COLUMN_NAME {
            *name = format!("Name_exp_{}", index + 1);
        }
        if !taken.insert(name.to_lowercase()) {
            let first = format!("Name_exp_{name}");
            *name = if taken.contains(&first.to_lowercase()) {
                format!("Name_exp_{index}_{name}")
            } else {
                first
            };
            taken.insert(name.to_lowercase());
        }
    }
}
