//! The user's rules on which paths no agent may read or edit.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

/// What a rule forbids. What can't be read can't be edited either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Forbids {
    /// Opening, searching and listing.
    Reading,
    /// Creating, changing and removing.
    Editing,
}

/// Forbids the paths that match a pattern, and all below them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathRule {
    /// What it forbids.
    pub forbids: Forbids,
    /// The absolute path at which the pattern starts, taken literally.
    pub base: PathBuf,
    /// A glob in which only `**` crosses a slash. When it is empty, `base` itself is meant.
    pub pattern: String,
    /// The rule as the user wrote it, and where.
    pub source: String,
}

impl PathRule {
    /// The same rule for `copy`, a copy of the directory `original`, if it reaches into that.
    pub fn moved(&self, original: &Path, copy: &Path) -> Vec<Self> {
        let at = |base: PathBuf, pattern: String| Self { base, pattern, ..self.clone() };
        if let Ok(rest) = self.base.strip_prefix(original) {
            return vec![at(copy.iter().chain(rest).collect(), self.pattern.clone())];
        }
        let Ok(between) = original.strip_prefix(&self.base) else { return Vec::new() };
        // What is left of the pattern after each way in which its start can match `between`.
        let parts: Vec<_> = self.pattern.split('/').collect();
        let rest = |taken: usize| {
            let start = parts[..taken].join("/");
            let is_open = parts[taken - 1] == "**";
            let fits = matcher([start.as_str()]).is_match(between)
                || (is_open && matcher([parts[..taken - 1].join("/").as_str()]).is_match(between));
            fits.then(|| at(copy.to_owned(), parts[taken - usize::from(is_open)..].join("/")))
        };
        (1..=parts.len()).filter_map(rest).collect()
    }
}

/// Rules, ready to be matched in any letter case.
#[derive(Clone, Debug, Default)]
pub struct PathRules(Vec<(PathRule, GlobSet)>);

impl PathRules {
    /// The first rule that keeps a child from reading the absolute `path`.
    pub fn hiding(&self, path: &Path) -> Option<&PathRule> {
        self.matching(path).find(|rule| rule.forbids == Forbids::Reading)
    }

    /// The first rule that keeps a child from changing the absolute `path`.
    pub fn guarding(&self, path: &Path) -> Option<&PathRule> {
        self.matching(path).next()
    }

    fn matching(&self, path: &Path) -> impl Iterator<Item = &PathRule> {
        let matches = move |(rule, glob): &&(PathRule, GlobSet)| {
            path.strip_prefix(&rule.base).is_ok_and(|rest| {
                rule.pattern.is_empty()
                    || rest
                        .ancestors()
                        .any(|part| !part.as_os_str().is_empty() && glob.is_match(part))
            })
        };
        self.0.iter().filter(matches).map(|(rule, _)| rule)
    }

    /// Every rule.
    pub fn iter(&self) -> impl Iterator<Item = &PathRule> {
        self.0.iter().map(|(rule, _)| rule)
    }
}

impl FromIterator<PathRule> for PathRules {
    fn from_iter<I: IntoIterator<Item = PathRule>>(rules: I) -> Self {
        let mut all = Self::default();
        all.extend(rules);
        all
    }
}

impl Extend<PathRule> for PathRules {
    fn extend<I: IntoIterator<Item = PathRule>>(&mut self, rules: I) {
        for rule in rules {
            if self.iter().any(|known| *known == rule) {
                continue;
            }
            // `app/[id]/key` may well be meant as it is written.
            let literal = rule
                .pattern
                .replace('[', r"\[")
                .replace(']', r"\]")
                .replace('{', r"\{")
                .replace('}', r"\}");
            let glob = matcher([rule.pattern.as_str(), &literal]);
            self.0.push((rule, glob));
        }
    }
}

/// A pattern that is no glob stands for itself.
fn matcher<'a>(patterns: impl IntoIterator<Item = &'a str>) -> GlobSet {
    let glob = |pattern: &str| {
        GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build()
    };
    let mut patterns: Vec<_> = patterns.into_iter().filter(|pattern| !pattern.is_empty()).collect();
    patterns.dedup();
    let mut set = GlobSetBuilder::new();
    for glob in patterns
        .into_iter()
        .flat_map(|pattern| glob(pattern).or_else(|_| glob(&globset::escape(pattern))))
    {
        set.add(glob);
    }
    // Only a pattern of many megabytes fails to compile, and it then forbids everything.
    set.build().or_else(|_| GlobSet::new(glob("**"))).unwrap_or_default()
}
