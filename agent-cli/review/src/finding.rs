//! A defect as one reviewer reported it, and as the whole panel sees it.

use serde::{Deserialize, Serialize};

/// What one reviewer said of one defect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// The member of the panel.
    pub reviewer: String,
    /// The defect, in one line.
    pub title: String,
    /// What triggers it, and what then goes wrong.
    pub body: String,
    /// From 0, the worst, to 3. One that can't be read is `None`, and counts as the worst.
    pub priority: Option<u8>,
    /// That it is real, from 0 to 1.
    pub confidence: Option<f64>,
    /// From the repository's root once it is anchored, and otherwise as the reviewer wrote it.
    pub file_path: Option<String>,
    /// The first line, counted from 1.
    pub line_start: Option<u32>,
    /// The last line.
    pub line_end: Option<u32>,
    /// The code at that place.
    pub quote: Option<String>,
    /// Whether that file has those lines.
    pub anchored: bool,
}

/// One entry of a review: every report on the same lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    /// That of its worst report, as are the next six fields.
    pub title: String,
    /// See [`Report::body`].
    pub body: String,
    /// See [`Report::priority`].
    pub priority: Option<u8>,
    /// See [`Report::confidence`].
    pub confidence: Option<f64>,
    /// See [`Report::file_path`].
    pub file_path: Option<String>,
    /// See [`Report::line_start`].
    pub line_start: Option<u32>,
    /// See [`Report::line_end`].
    pub line_end: Option<u32>,
    /// Whether that file has those lines.
    pub anchored: bool,
    /// The reviewers who reported it.
    pub found_by: Vec<String>,
    /// What a second look made of it, if one settled anything.
    pub recheck: Option<Recheck>,
    /// Who took that look.
    pub rechecked_by: Option<String>,
    /// What they said.
    pub recheck_reason: Option<String>,
    /// Every report, whole, the worst first.
    pub reports: Vec<Report>,
}

/// The result of a second look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recheck {
    /// It is real.
    Confirmed,
    /// Code that really stands in the tree rules it out, so it doesn't count.
    Refuted,
}

impl Finding {
    /// Whether it counts.
    pub fn stands(&self) -> bool {
        self.recheck != Some(Recheck::Refuted)
    }

    /// `path:first-last`, as far as those are known.
    pub fn place(&self) -> String {
        let path = self.file_path.as_deref().unwrap_or("(no file)");
        match (self.line_start, self.line_end) {
            (Some(start), Some(end)) if end > start => format!("{path}:{start}-{end}"),
            (Some(start), _) => format!("{path}:{start}"),
            (None, _) => path.to_owned(),
        }
    }
}
