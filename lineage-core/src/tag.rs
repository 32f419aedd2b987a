//! The tags in a column's comment.

/// The tags in `comment`, in lower case and sorted: `pii` for `Where we write to. @PII`, and none for `ann@example.com`.
pub fn tags_in(comment: &str) -> Vec<String> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tags = Vec::new();
    for (at, _) in comment.match_indices('@') {
        let rest = &comment[at + 1..];
        if comment[..at].ends_with(is_in_word) || !rest.starts_with(char::is_alphabetic) {
            continue;
        }
        let end = rest.find(|c| !is_in_word(c) && !"-:.".contains(c));
        let tag = rest[..end.unwrap_or(rest.len())].trim_end_matches(|c| !is_in_word(c));
        tags.push(tag.to_lowercase());
    }
    tags.sort();
    tags.dedup();
    tags
}

#[test]
fn a_tag_starts_a_word_and_leaves_punctuation_out() {
    let comment = "Like ann@example.com (@PII). @gdpr:contact, @pii. 3 @ 5 @1";
    assert_eq!(tags_in(comment), ["gdpr:contact", "pii"]);
}
