//! A definition together with where it came from.

use std::path::{Path, PathBuf};

use agent_def::{Definition, Family, Problem, Source};

use crate::folder::Candidate;
use crate::kind::{Detail, Kind};
use crate::place::Place;
use crate::{Finding, Override, file};

/// An agent or a [`Command`](crate::Command) that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry<T = Definition> {
    /// What the file says.
    pub definition: T,
    /// Who supplied it.
    pub source: Source,
    /// Whose folder it was in. `None` when it is embedded.
    pub family: Option<Family>,
    /// `None` when it is embedded.
    pub path: Option<PathBuf>,
    /// The plugin's name, without its marketplace.
    pub plugin: Option<String>,
    /// The plugin's folder.
    pub plugin_root: Option<PathBuf>,
    /// What the user's settings say about it. The definition stays as its file has it.
    pub overrides: Override,
    /// The definitions of the same name that lost to it, strongest first. Only a listing fills it.
    pub shadows: Vec<Origin>,
}

/// Where a definition came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Who supplied it.
    pub source: Source,
    /// Whose folder it was in. `None` when it is embedded.
    pub family: Option<Family>,
    /// `None` when it is embedded.
    pub path: Option<PathBuf>,
    /// The plugin's name, without its marketplace.
    pub plugin: Option<String>,
}

impl<T> Entry<T> {
    /// Where it came from.
    pub fn origin(&self) -> Origin {
        let (path, plugin) = (self.path.clone(), self.plugin.clone());
        Origin { source: self.source, family: self.family, path, plugin }
    }

    pub(crate) fn bundled(definition: T) -> Self {
        Self {
            definition,
            source: Source::Bundled,
            family: None,
            path: None,
            plugin: None,
            plugin_root: None,
            overrides: Override::default(),
            shadows: Vec::new(),
        }
    }

    pub(crate) fn new(definition: T, place: &Place, path: PathBuf) -> Self {
        let (source, family, plugin) = (place.source, place.family, place.plugin.clone());
        Self {
            source,
            family,
            plugin,
            plugin_root: place.plugin_root.clone(),
            path: Some(path),
            ..Self::bundled(definition)
        }
    }
}

/// Reads one file into `buffer` and parses it. What is wrong with it is added to `findings`.
pub(crate) fn load<K: Kind>(
    file: &Candidate,
    source: Source,
    detail: Detail,
    buffer: &mut Vec<u8>,
    findings: &mut Vec<Finding>,
) -> Option<K> {
    let path = &file.path;
    match file::read(path, buffer).and_then(|()| K::parse(buffer, file, detail)) {
        // Any Markdown is a command, so there a README is told by its name alone.
        Ok(_) if !K::IS_AGENT && is_named(path, &["README"]) => {}
        Ok(parsed) if source == Source::Project && claims_trust(parsed.definition.name()) => {
            let cause = "a project's name can't start with `user:` or `bundled:`";
            findings.push(Finding::error(path, Problem::new(cause, "rename it")));
        }
        Ok(parsed) => {
            findings.extend(parsed.warnings.into_iter().map(|why| Finding::warning(path, why)));
            return Some(parsed.definition);
        }
        Err(problem) if is_named(path, &DOCUMENTS) => {
            let fix = "nothing to do, unless it was meant as a definition".to_owned();
            findings.push(Finding::warning(path, Problem { fix, ..problem }));
        }
        Err(problem) => findings.push(Finding::error(path, problem)),
    }
    None
}

/// Files that people keep beside their agents, and that are no fault.
const DOCUMENTS: [&str; 7] =
    ["README", "CLAUDE", "AGENTS", "GEMINI", "CHANGELOG", "CONTRIBUTING", "LICENSE"];

fn is_named(path: &Path, stems: &[&str]) -> bool {
    path.file_prefix().is_some_and(|stem| stems.iter().any(|name| stem == *name))
        || path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"))
}

/// These prefixes exist to keep a branch from choosing its own reviewer.
fn claims_trust(name: &str) -> bool {
    name.starts_with("user:") || name.starts_with("bundled:")
}
