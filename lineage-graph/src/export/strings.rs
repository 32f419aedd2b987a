//! Takes the strings out of a step's text.

/// `sql` with `?` for each string. `"a"` is one if `double_quotes_string`, and else a name.
pub(super) fn without_strings(sql: &str, double_quotes_string: bool) -> String {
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
            _ => quoted_length(rest, quote),
        };
        if is_name || quote == "$" {
            shown += &rest[..length];
        } else if !shown.ends_with('?') {
            // Otherwise it is the second half of `'it''s'`.
            shown.push('?');
        }
        rest = &rest[length..];
    }
    shown + rest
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
    use super::without_strings;

    #[test]
    fn every_kind_of_string_goes() {
        let sql = r#""It's" = 'it''s' OR a$b = $t$x$$y$t$ OR c > $1 + 2"#;
        assert_eq!(
            without_strings(sql, false),
            r#""It's" = ? OR a$b = ? OR c > $1 + 2"#
        );
        assert_eq!(
            without_strings(r#"`a"b` = "x" OR c = 'y\'z'"#, true),
            r#"`a"b` = ? OR c = ?"#
        );
    }
}
