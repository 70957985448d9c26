//! Why a lookup found nothing, and what might have been meant.

use std::fmt;

use agent_def::excerpt;

use crate::kind::Kind;
use crate::{Catalog, Finding};

/// The message lists names until it has used this many bytes on them.
const LISTED_BYTES: usize = 600;
const NAME_LENGTH: usize = 80;

/// A name that leads to nothing. It displays as `Unknown agent "NAME". Available: a, b`, and then a
/// line for each hint.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Miss {
    noun: &'static str,
    /// What was asked for.
    pub name: String,
    /// Every name that would have worked, sorted.
    pub available: Vec<String>,
    /// The closest of them, if any is close.
    pub nearest: Option<String>,
    /// Why a definition that seems to be there is not.
    pub reason: Option<Box<Reason>>,
}

/// Why a name that someone had cause to try leads to nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The user's settings switch off the agent of this name.
    Disabled(String),
    /// A file of that name could not be used.
    Skipped(Finding),
}

impl Miss {
    pub(crate) fn new<K: Kind>(name: &str, catalog: Catalog<K>, disabled: Option<String>) -> Self {
        let available: Vec<String> =
            catalog.entries.iter().map(|entry| entry.definition.name().to_owned()).collect();
        let bare = name.rsplit(':').next().unwrap_or(name);
        let is_named = |found: &Finding| found.path.file_stem().is_some_and(|stem| stem == bare);
        let skipped = || catalog.skipped.into_iter().find(is_named).map(Reason::Skipped);
        let reason = disabled.map(Reason::Disabled).or_else(skipped).map(Box::new);
        let nearest = nearest(name, &available).or_else(|| nearest(bare, &available));
        Self { noun: K::NOUN, name: name.to_owned(), available, nearest, reason }
    }
}

fn nearest(name: &str, available: &[String]) -> Option<String> {
    let key = |name: &str| excerpt(name, NAME_LENGTH).to_lowercase().replace(['_', ' '], "-");
    let wanted = key(name);
    let scored = available.iter().filter_map(|candidate| {
        let other = key(candidate);
        let distance = strsim::osa_distance(&wanted, &other);
        let is_close = distance <= wanted.chars().count().div_ceil(3);
        let is_part = wanted.len() >= 4 && other.contains(&wanted);
        (is_close || is_part).then_some((distance, candidate))
    });
    scored.min().map(|(_, candidate)| candidate.clone())
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |name: &str| excerpt(name, NAME_LENGTH);
        write!(f, "Unknown {} \"{}\". Available: ", self.noun, short(&self.name))?;
        let mut used = 0;
        for (index, name) in self.available.iter().enumerate() {
            if used > LISTED_BYTES {
                write!(f, " and {} more", self.available.len() - index)?;
                break;
            }
            let name = short(name);
            write!(f, "{}{name}", if index == 0 { "" } else { ", " })?;
            used += name.len() + 2;
        }
        if self.available.is_empty() {
            f.write_str("none")?;
        }
        match (self.reason.as_deref(), &self.nearest) {
            (Some(Reason::Disabled(name)), _) => {
                write!(f, "\nIt is disabled: remove `disabled` under [agents.{}].", short(name))
            }
            (Some(Reason::Skipped(file)), _) => write!(f, "\nIts file was skipped: {file}"),
            (None, Some(nearest)) => write!(f, "\nDid you mean \"{}\"?", short(nearest)),
            (None, None) => Ok(()),
        }
    }
}
