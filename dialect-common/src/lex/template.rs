//! The templates that a tool fills in before a server sees the SQL: `${a}`, `#{a}`, `{{ a }}` and `{% if a %}`.

use std::ops::Range;

use memchr::memchr2_iter;

/// The first words within `{{ }}` that stand for more than a value or a name: Go's actions, and Metabase's snippets.
const SHAPING_WORDS: &[&str] = &[
    "if", "else", "end", "range", "with", "template", "block", "define", "include", "snippet",
];

/// What only dbt fills in.
const DBT_CALLS: &[&str] = &["ref", "source", "config"];

/// A template, with its brackets.
#[derive(Clone, Copy)]
pub(crate) struct Template<'t>(pub &'t str);

impl<'t> Template<'t> {
    /// A quick test that `text` passes if a template starts it.
    #[inline]
    pub fn may_start(text: &str) -> bool {
        text.starts_with(['$', '#', '{'])
    }

    /// The one that starts `text`.
    pub fn starting(text: &'t str) -> Option<Self> {
        let bytes = text.as_bytes();
        let opening = bytes.get(..2)?;
        let closing: &[u8] = match opening {
            b"${" | b"#{" => b"}",
            b"{{" => b"}}",
            b"{%" => b"%}",
            b"{#" => b"#}",
            _ => return None,
        };
        for at in memchr2_iter(b'{', b'}', &bytes[2..]) {
            let so_far = &bytes[2..at + 3];
            if so_far.ends_with(closing) {
                return Some(Self(&text[..at + 3]));
            }
            // Templates do not nest, and stopping here keeps the work linear.
            if so_far.ends_with(opening) || bytes[at + 2..].starts_with(opening) {
                break;
            }
        }
        None
    }

    /// Each one in `text` that a caller can give a value for, with its bytes.
    pub fn all_in(text: &'t str) -> impl Iterator<Item = (Range<usize>, Self)> {
        let mut reached = 0;
        memchr2_iter(b'$', b'{', text.as_bytes()).filter_map(move |at| {
            // The `{{` of `${{a}}` lies within the template before it.
            let template = Self::starting(&text[at..]).filter(|_| at >= reached)?;
            reached = at + template.0.len();
            Some((at..reached, template))
        })
    }

    /// The `a` of `{{- a }}`, and of Go's `{{ .a }}`.
    pub fn name(self) -> &'t str {
        let closing = if self.0.starts_with('{') { 2 } else { 1 };
        let inside = self.0.get(2..self.0.len() - closing).unwrap_or_default();
        let inside = inside.trim_matches(|c: char| c == '-' || c.is_whitespace());
        inside.trim_start_matches('.')
    }

    /// Jinja's `{# #}`, or Go's `{{/* */}}`.
    pub fn is_comment(self) -> bool {
        self.0.starts_with("{#") || (self.0.starts_with("{{") && self.name().starts_with("/*"))
    }

    /// Whether it may stand for anything, where others stand for a value or a name.
    pub fn may_change_shape(self) -> bool {
        let (word, rest) = self.first_word();
        // Metabase's variables may be called `end` or `range`, and are written with no spaces. Go's `{{end}}` has
        // an action before it that does count.
        let is_action = SHAPING_WORDS.contains(&word) && rest.starts_with([' ', ':']);
        self.0.starts_with("{%") || (self.0.starts_with("{{") && is_action) || self.is_of_dbt()
    }

    pub fn is_of_dbt(self) -> bool {
        let is_this = self.0.starts_with("{{") && self.name() == "this";
        is_this || self.calls().any(|name| DBT_CALLS.contains(&name))
    }

    /// The macros and functions that it calls: `utils.star` and `ref` in `{{ utils.star(ref('t')) }}`.
    pub fn calls(self) -> impl Iterator<Item = &'t str> {
        let code = if self.0.starts_with("{{") {
            self.name()
        } else {
            ""
        };
        let mut open_quote = None;
        code.char_indices()
            .filter_map(move |(at, c)| {
                match (open_quote, c) {
                    (None, '(') => return code[..at].trim_end().rsplit(|c| !is_in_name(c)).next(),
                    (None, '\'' | '"') => open_quote = Some(c),
                    (Some(quote), _) if quote == c => open_quote = None,
                    _ => {}
                }
                None
            })
            .filter(|name| !name.is_empty())
    }

    pub fn may_hold_literal(self) -> bool {
        self.0.contains(['\'', '"', '('])
    }

    /// It as a message shows it when its arguments may be secret: `{% if ... %}`.
    pub fn abridged(self, filler: &str) -> String {
        let (word, rest) = self.first_word();
        let closing = if self.0.starts_with('{') { 2 } else { 1 };
        match rest {
            "" => self.0.into(),
            _ => format!(
                "{} {word} {filler} {}",
                &self.0[..2],
                &self.0[self.0.len() - closing..]
            ),
        }
    }

    fn first_word(self) -> (&'t str, &'t str) {
        let name = self.name();
        let length = name.find(|c| !is_in_name(c));
        name.split_at(length.unwrap_or(name.len()))
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_.".contains(c)
}
