//! Takes the literals out of SQL that has no comments.

use super::field_names::holds_string;
use crate::rules::NameRules;

/// `sql` with `?` for each string.
pub(super) fn without_strings(sql: &str, rules: NameRules) -> String {
    // Quotes make a name only where they keep its case. Elsewhere `"a"` may be a string.
    let double_quotes_string = rules.ignore_column_case;
    let mut shown = String::new();
    let mut rest = sql;
    while let Some(start) = rest.find(['\'', '"', '`', '$']) {
        shown += &rest[..start];
        rest = &rest[start..];
        let is_in_word = shown.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let quote = match dollar_tag(rest).filter(|_| !is_in_word) {
            Some(tag) => tag,
            None => &rest[..1],
        };
        let is_name = quote == "`" || (quote == "\"" && !double_quotes_string);
        let length = match quote {
            "$" => 1,
            _ if is_name => rest[1..].find(quote).map_or(rest.len(), |end| end + 2),
            _ => quoted_length(rest, quote),
        };
        let name = rest[..length].trim_matches('`');
        if quote == "`" && holds_string(name) {
            shown += &format!("`{}`", without_strings(name, rules));
        } else if is_name || quote == "$" {
            shown += &rest[..length];
        } else if !shown.ends_with('?') {
            // Otherwise it is the second half of `'it''s'`.
            shown.push('?');
        }
        rest = &rest[length..];
    }
    shown + rest
}

/// `sql` with `?` for each string, number and parameter, and one for a list of them, as in `a IN (?)`.
pub(super) fn without_literals(sql: &str, rules: NameRules) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '?');
    let mut shown = String::new();
    let sql = without_strings(sql, rules);
    for piece in sql.split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        if word.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '$' | '?')) {
            let unsigned = shown.strip_suffix('-').unwrap_or(&shown);
            shown.truncate(unsigned.strip_suffix("?, ").unwrap_or(unsigned).len());
            shown.push('?');
        } else {
            shown += word;
        }
        shown += &piece[word.len()..];
    }
    shown
}

/// The `$$` or `$tag$` that starts `text`.
fn dollar_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('$')?;
    let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    rest[length..].starts_with('$').then(|| &text[..length + 2])
}

/// The length of what starts `text` and stands between two `quote`s.
fn quoted_length(text: &str, quote: &str) -> usize {
    let inside = &text[quote.len()..];
    let end = match inside.find(quote) {
        // Whether `\'` ends the string depends on the server's settings, so all up to the last quote goes.
        Some(end) if inside[..end].ends_with('\\') => {
            inside.rfind(['\'', '"', '$']).map(|at| at + 1)
        }
        end => end.map(|end| end + quote.len()),
    };
    quote.len() + end.unwrap_or(inside.len())
}

#[cfg(test)]
mod tests {
    use super::{NameRules, without_literals, without_strings};

    #[test]
    fn every_kind_of_string_goes() {
        let sql = r#""It's" = 'it''s' OR a$b = $t$x$$y$t$ OR c > $1 + 2"#;
        assert_eq!(
            without_strings(sql, NameRules::default()),
            r#""It's" = ? OR a$b = ? OR c > $1 + 2"#
        );
        assert_eq!(
            without_strings(
                r#"`a"b` = "x" OR c = 'y\'z'"#,
                NameRules {
                    ignore_column_case: true,
                    ..NameRules::default()
                }
            ),
            r#"`a"b` = ? OR c = ?"#
        );
    }

    #[test]
    fn a_backslash_in_a_name_shows_no_string() {
        let shown = without_strings(r#""a\" = 'x' OR b = 'y'"#, NameRules::default());
        assert_eq!(shown, r#""a\" = ? OR b = ?"#);
    }

    #[test]
    fn a_list_of_literals_is_one() {
        let shown = without_literals(
            "t1.a2 IN (1.5, -2, 'x', $1) AND b - 3 > ?",
            NameRules::default(),
        );
        assert_eq!(shown, "t1.a2 IN (?) AND b - ? > ?");
    }
}
