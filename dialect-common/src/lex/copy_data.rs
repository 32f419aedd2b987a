//! The lines of data that follow `COPY ... FROM stdin` in a dump, up to a line that is `\.`.

use memchr::memmem;

/// Text this long after `COPY ... FROM stdin` is taken for data before its end is in sight.
const SURELY_DATA: usize = 1 << 20;

/// Whether the text that comes next is data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum CopyData {
    #[default]
    None,
    /// A COPY was read, and it is not yet known whether a `\.` follows it.
    MayFollow,
    Inside,
    /// The rest of the script has no `\.`, so no COPY in it has data. This is so in a query log.
    NeverEnds,
}

impl CopyData {
    /// Takes note of a `COPY ... FROM stdin`.
    pub fn expect(&mut self) {
        if *self == Self::None {
            *self = Self::MayFollow;
        }
    }

    /// Whether more text must be seen before a statement can start.
    pub fn may_continue(self) -> bool {
        matches!(self, Self::MayFollow | Self::Inside)
    }

    /// At the end of the script, whether that is within data. It says so once.
    pub fn take_cut_off(&mut self) -> bool {
        let is_cut_off = *self == Self::Inside;
        if is_cut_off {
            *self = Self::NeverEnds;
        }
        is_cut_off
    }

    /// How many bytes of data start `text`. Unless `is_last`, more text will follow.
    pub fn skip(&mut self, text: &str, is_last: bool) -> usize {
        if !self.may_continue() {
            return 0;
        }
        if let Some(end) = end_of_data(text.as_bytes()) {
            *self = Self::None;
            return end;
        }
        if *self == Self::Inside
            || (!is_last && text.len() > SURELY_DATA)
            || (is_last && starts_with_row(text))
        {
            *self = Self::Inside;
            return text.len();
        }
        if is_last {
            *self = Self::NeverEnds;
        }
        0
    }
}

/// Where the first `\.` that has a line to itself ends.
fn end_of_data(bytes: &[u8]) -> Option<usize> {
    let is_break = |byte: Option<&u8>| matches!(byte, None | Some(b'\n' | b'\r'));
    let start = memmem::find_iter(bytes, b"\\.")
        .find(|&at| is_break(bytes[..at].last()) && is_break(bytes.get(at + 2)))?;
    Some(start + 2)
}

/// Whether the line after the COPY's own has a tab between two values, as a dump's rows do and SQL seldom does.
fn starts_with_row(text: &str) -> bool {
    let after_copy = text
        .trim_start_matches([' ', '\t'])
        .trim_start_matches(['\r', '\n']);
    let line = after_copy.split(['\r', '\n']).next().unwrap_or_default();
    line.trim().contains('\t')
        && !line.starts_with(['\t', ' '])
        && !line.starts_with("--")
        && !line.trim_end().ends_with(';')
}
