//! Standard output, and the colours that it has on a terminal.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Paint(Style);

pub const HEADING: Paint = Paint(Style::new().bold());
pub const TARGET: Paint = Paint(AnsiColor::Cyan.on_default().bold());
pub const SOURCE: Paint = Paint(AnsiColor::Green.on_default());
pub const FAINT: Paint = Paint(Style::new().dimmed());
pub const WARNING: Paint = Paint(AnsiColor::Yellow.on_default().bold());
pub const ERROR: Paint = Paint(AnsiColor::Red.on_default().bold());

impl Paint {
    pub fn paint<T: Display>(self, text: T) -> Painted<T> {
        Painted(self.0, text)
    }
}

pub struct Painted<T>(Style, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        self.1.fmt(f)?;
        write!(f, "{:#}", self.0)
    }
}

/// Buffered standard output for text, which loses its colours unless it is a terminal.
pub fn for_people() -> impl Write {
    BufWriter::new(anstream::stdout())
}

/// Buffered standard output that is left as it is written.
pub fn for_programs() -> impl Write {
    BufWriter::with_capacity(1 << 16, io::stdout())
}

/// Writes `value` as one line of JSON.
pub fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// `1 statement`, `2 statements`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Prints the text that `write` writes, in colour on a terminal.
pub fn show(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = for_people();
    unless_closed(write(&mut out).and_then(|()| out.flush()))
}

pub fn print(text: &str) -> anyhow::Result<()> {
    unless_closed(io::stdout().write_all(text.as_bytes()))
}

/// Prints what `write` writes, as it is written.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = for_programs();
    unless_closed(write(&mut out).and_then(|()| out.flush()))
}

/// Prints an answer as one JSON document, with the version of its format.
pub fn print_json(answer: &impl Serialize) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format_version: u32,
        #[serde(flatten)]
        answer: T,
    }
    let mut out = for_programs();
    let versioned = Versioned {
        format_version: sql_lineage::FORMAT_VERSION,
        answer,
    };
    unless_closed(json_line(&mut out, &versioned).and_then(|()| out.flush()))
}

/// `written`, but a closed pipe is no error: `lineage ... | head` keeps its exit status.
pub fn unless_closed(written: Result<(), impl Into<anyhow::Error>>) -> anyhow::Result<()> {
    let Err(error) = written.map_err(Into::into) else {
        return Ok(());
    };
    match error.downcast_ref::<io::Error>() {
        Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

/// Says something on standard error.
pub fn note(text: impl Display) {
    // Nothing is left to tell if standard error is closed.
    _ = writeln!(anstream::stderr(), "{}: {text}", FAINT.paint("note"));
}
