//! An answer that passes or fails, in each of the formats for a review.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use crate::annotation::{self, Annotation};
use crate::markdown::code;
use crate::{Verdict, style};

/// The formats of an answer that is for a review.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ReviewFormat {
    /// For people
    #[default]
    Text,
    /// One JSON document
    Json,
    /// For a comment on a pull request
    Markdown,
    /// Annotations, in GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// What the formats need of an answer.
pub trait Review: Serialize {
    /// The heading for the related places of its annotations.
    const RELATED: &str;

    fn passes(&self) -> bool;
    /// The verdict, as a heading.
    fn title(&self) -> &'static str;
    /// The verdict in a sentence or two, which hold no text of the user's.
    fn summary(&self) -> String;
    fn annotations(&self) -> Vec<Annotation<'_>>;
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;
}

pub fn print(answer: &impl Review, format: ReviewFormat) -> Result<Verdict> {
    match format {
        ReviewFormat::Text => style::show(|out| answer.write_text(out))?,
        ReviewFormat::Json => style::print_json(answer)?,
        ReviewFormat::Markdown => style::print(&markdown(answer))?,
        ReviewFormat::Sarif => style::print(&annotation::sarif(&answer.annotations()))?,
        ReviewFormat::Github => {
            let commands = annotation::github(&answer.annotations());
            style::print(&format!("{commands}{}\n", answer.summary()))?
        }
    }
    Ok(Verdict::failing_if(!answer.passes()))
}

fn markdown<R: Review>(answer: &R) -> String {
    let mut page = format!("### {}\n\n{}\n", answer.title(), answer.summary());
    let annotations = answer.annotations();
    if !annotations.is_empty() {
        page += &format!(
            "\n| Verdict | Where | What | {} |\n| --- | --- | --- | --- |\n",
            R::RELATED
        );
    }
    for annotation in annotations {
        let mut verdict = annotation.rule.id.to_owned();
        verdict.extend(
            annotation
                .reason
                .map(|reason| format!(", accepted: {}", code(reason))),
        );
        page += &format!(
            "| {verdict} | {} | {} | {} |\n",
            annotation.site.map(code).unwrap_or_default(),
            code(&annotation.message),
            annotation.related.map(code).unwrap_or_default(),
        );
    }
    page
}
