//! A review for a person or for a program. In each format, what a model or a branch wrote stays text.

mod github;
mod markdown;
mod sarif;
mod text;
mod wording;

use std::str::FromStr;

use serde_json::Value;

use crate::Review;
use crate::markup::is_control;

/// A way to write a review out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// For a terminal. The last line is the verdict.
    #[default]
    Text,
    /// For a comment or a job's summary.
    Markdown,
    /// The [`Review`] itself.
    Json,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// Annotations for GitHub Actions.
    Github,
}

impl Format {
    /// The word for each.
    pub const NAMES: [&str; 5] = ["text", "markdown", "json", "sarif", "github"];

    /// The review in this format.
    pub fn render(self, review: &Review) -> String {
        match self {
            Self::Text => text::render(review),
            Self::Markdown => markdown::render(review),
            Self::Json => Self::json_text(&serde_json::json!(review)),
            Self::Sarif => Self::json_text(&sarif::log(review)),
            Self::Github => github::render(review),
        }
    }

    /// JSON in which neither a terminal nor a CI runner finds a command. Its values are unchanged.
    pub fn json_text(value: &Value) -> String {
        let mut text = String::new();
        for c in format!("{value:#}\n").chars() {
            match is_control(c) || (c == '#' && text.ends_with('#')) {
                true => text += &format!("\\u{:04x}", c as u32),
                false => text.push(c),
            }
        }
        text
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = [Self::Text, Self::Markdown, Self::Json, Self::Sarif, Self::Github];
        let found = all.into_iter().find(|format| Self::NAMES[*format as usize] == name);
        found.ok_or_else(|| format!("the formats are {}", Self::NAMES.join(", ")))
    }
}
