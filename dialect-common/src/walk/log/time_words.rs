//! Strings such as `'today'`, which change with the clock if they are read as dates.

/// The types that no string is read as a date for. Any other may be a date, or a domain, range or row with one.
#[rustfmt::skip]
pub(super) const DATELESS_TYPES: &[&str] = &[
    "bigint", "bool", "boolean", "bpchar", "bytea", "char", "character", "citext", "decimal", "double", "float", "int",
    "integer", "json", "jsonb", "name", "numeric", "real", "regclass", "smallint", "text", "tsquery", "tsvector",
    "varchar",
];

/// The functions that are casts to a date or a time, as `date(a)` is.
pub(super) const DATE_CASTS: &[&str] = &["date", "time", "timestamp", "timestamptz", "timetz"];

/// The words that a date can have besides a time word and a time zone.
#[rustfmt::skip]
const DATE_WORDS: &[&str] = &[
    "ad", "allballs", "am", "at", "bc", "dst", "on", "pm", "t", "mon", "monday", "tue", "tues", "tuesday", "wed",
    "wednesday", "weds", "thu", "thur", "thurs", "thursday", "fri", "friday", "sat", "saturday", "sun", "sunday",
];

/// The one of `time_words` in `text`, if that could be a date, or an array, range or row with a date in it.
///
/// ```text
/// 'today'   '10:00 pm tomorrow Europe/Paris'   '[2020-01-01,today)'    could
/// 'call me today'   'now_playing'                                      could not
/// ```
pub(super) fn find_time_word(text: &str, time_words: &[&'static str]) -> Option<&'static str> {
    if time_words.is_empty() {
        return None;
    }
    let find = |words: &[&'static str], word: &str| {
        let mut words = words.iter().copied();
        words.find(|known| known.eq_ignore_ascii_case(word))
    };
    for element in text.split(',') {
        let mut found = None;
        let mut other_words = 0;
        // The name of a time zone may have any of these signs within it.
        let signs = ['/', '_', '-'];
        let words = element.split(|c: char| !c.is_alphabetic() && !signs.contains(&c));
        for word in words.map(|word| word.trim_matches(signs)) {
            if let Some(time_word) = find(time_words, word) {
                found = found.or(Some(time_word));
            } else if !word.is_empty() && find(DATE_WORDS, word).is_none() {
                other_words += 1;
            }
        }
        if found.is_some() && other_words <= 1 {
            return found;
        }
    }
    None
}
