//! Lays compiled SQL out on the lines of its template, so that a line in a result is a line of the source file.

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use hashbrown::HashSet;
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// The tokens of `compiled` without its comments. What a macro gives is on the line that calls it.
///
/// The first `inlined_lines` are from other files, and go on the first line.
pub(super) fn lay_out(
    compiled: &str,
    inlined_lines: usize,
    template: &str,
    rules: &Lexical,
) -> String {
    let inlined = compiled.split_inclusive('\n').take(inlined_lines);
    let own = &compiled[inlined.map(str::len).sum()..];
    let mut places = vec![0; inlined_lines];
    places.extend(template_lines(own, template));
    let mut out = String::with_capacity(compiled.len());
    let (mut line_in, mut line_out, mut end) = (0, 0, 0);
    let mut follows_string = false;
    for (kind, range) in Lexer::new(compiled, rules) {
        let (gap, token) = (&compiled[end..range.start], &compiled[range.clone()]);
        let breaks = gap.matches('\n').count();
        line_in += breaks;
        let mut new_lines = places[line_in].saturating_sub(line_out);
        // Two strings are one only if a line ends between them.
        if follows_string && kind == TokenKind::String && breaks > 0 {
            new_lines = new_lines.max(1);
        }
        let indent = gap.rsplit('\n').next().unwrap_or_default().chars().count();
        let is_joined = breaks > 0 && new_lines == 0;
        if !gap.is_empty() || end == 0 {
            out += &"\n".repeat(new_lines);
            out += &" ".repeat(if is_joined { 1 } else { indent });
            line_out += new_lines;
        }
        out += token;
        let breaks_within = token.matches('\n').count();
        line_in += breaks_within;
        line_out += breaks_within;
        end = range.end;
        follows_string = kind == TokenKind::String;
    }
    out
}

/// The tokens of `sql` on one line, without its comments.
pub(super) fn on_one_line(sql: &str, rules: &Lexical) -> String {
    lay_out(sql, 0, "", rules)
}

/// For each line of `compiled`, the line of `template` that it came from. Both count from 0.
fn template_lines(compiled: &str, template: &str) -> Vec<usize> {
    let (ours, mut theirs) = (filled_lines(compiled), filled_lines(template));
    // A line that is one tag, such as `{% endif %}`, gives no SQL.
    theirs.retain(|(_, text)| !(text.rfind("{%") == Some(0) && text.ends_with("%}")));
    let written: HashSet<&str> = theirs.iter().map(|&(_, text)| text).collect();
    // Leaving out the lines that can match none keeps the comparison short where a macro gives thousands.
    let candidates: Vec<usize> = (0..ours.len())
        .filter(|&index| written.contains(ours[index].1))
        .collect();
    let our_texts: Vec<&str> = candidates.iter().map(|&index| ours[index].1).collect();
    let their_texts: Vec<&str> = theirs.iter().map(|&(_, text)| text).collect();
    let mut matches = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &our_texts, &their_texts) {
        if let DiffOp::Equal { .. } = step {
            let indexes = step.old_range().map(|index| candidates[index]);
            matches.extend(indexes.zip(step.new_range()));
        }
    }
    matches.push((ours.len(), theirs.len()));
    let mut places = vec![0; compiled.matches('\n').count() + 1];
    let mut start = 0;
    for (our_match, their_match) in matches {
        // `config()` gives no SQL, so the lines before a match are counted back from it.
        let free = their_match.saturating_sub(first_free(&places, &ours[..start], &theirs));
        for index in start..ours.len().min(our_match + 1) {
            let back = (our_match - index).min(free);
            let theirs = theirs.get(their_match - back).or(theirs.last());
            places[ours[index].0] = theirs.map_or(0, |&(line, _)| line);
        }
        start = our_match + 1;
    }
    places
}

/// The index in `theirs` of the first line after those that the `placed` lines have.
fn first_free(places: &[usize], placed: &[(usize, &str)], theirs: &[(usize, &str)]) -> usize {
    placed.last().map_or(0, |&(ours, _)| {
        theirs.partition_point(|&(line, _)| line <= places[ours])
    })
}

/// The lines that are not blank, with their numbers and without the space around them.
fn filled_lines(text: &str) -> Vec<(usize, &str)> {
    let lines = text.split('\n').map(str::trim).enumerate();
    lines.filter(|(_, line)| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::{lay_out, template_lines};

    #[test]
    fn an_inlined_model_takes_no_line_of_the_model_that_uses_it() {
        let template = "-- Totals\nselect\na\nfrom {{ ref('e') }}";
        let compiled = "with e as (\nselect\na\nfrom t\n) -- Totals\nselect\na\nfrom e";
        let rules = &crate::Dialect::Postgres.implementation().rules().lexical;
        let expected = "with e as ( select a from t )\nselect\na\nfrom e";
        assert_eq!(lay_out(compiled, 4, template, rules), expected);
    }

    #[test]
    fn a_line_keeps_its_place_among_macros_and_tags() {
        let template = "{{ config() }}\nselect\n{{ both() }}\nfrom {{ this }}\n{% if x %}\nwhere a\n{% endif %}";
        let compiled = "select\na,\nb\nfrom t\nwhere a";
        assert_eq!(template_lines(compiled, template), [1, 2, 2, 3, 5]);
    }
}
