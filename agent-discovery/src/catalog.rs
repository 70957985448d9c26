//! The merge: every definition is read, and the first of each name wins.

use std::collections::HashSet;

use agent_def::{Definition, Problem, excerpt};

use rayon::prelude::*;
use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::entry::{self, Entry};
use crate::finding::shown;
use crate::folder::Candidate;
use crate::kind::{Detail, Kind};
use crate::place::Place;
use crate::{Finding, Roots, Severity};

/// A thread costs about as much as reading twenty files.
const FILES_PER_THREAD: usize = 200;

/// Everything that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Catalog<T = Definition> {
    /// The winners, in byte order of their names.
    pub entries: Vec<Entry<T>>,
    /// The winners that the user's settings switch off.
    pub disabled: Vec<Entry<T>>,
    /// The files that could not be used.
    pub skipped: Vec<Finding>,
    /// What was forgiven in the others.
    pub warnings: Vec<Finding>,
}

pub(crate) fn list<K: Kind>(roots: &Roots, detail: Detail) -> Catalog<K> {
    let mut findings = Vec::new();
    let places = Place::all::<K>(roots, &mut findings);
    let bundled = K::BUNDLED.iter().filter_map(|name| K::bundled(name, detail));
    let entries = merge(&places, bundled, detail, &mut findings);
    let (skipped, warnings) = findings.into_iter().partition(|at| at.severity == Severity::Error);
    Catalog { entries, disabled: Vec::new(), skipped, warnings }
}

pub(crate) fn merge<K: Kind>(
    places: &[Place],
    bundled: impl Iterator<Item = K>,
    detail: Detail,
    findings: &mut Vec<Finding>,
) -> Vec<Entry<K>> {
    let mut entries: Vec<Entry<K>> = Vec::new();
    let mut plugin_names = HashSet::new();
    for place in places {
        let files = place.candidates::<K>(findings);
        let loaded = load_all::<K>(&files, place, detail, findings);
        entries.reserve(files.len() + K::BUNDLED.len());
        for (file, definition) in files.into_iter().zip(loaded.into_iter().flatten()) {
            let Some(definition) = definition else { continue };
            if let Some(plugin) = &place.plugin {
                plugin_names.insert(format!("{plugin}:{}{}", file.namespace, definition.name()));
                plugin_names.insert(format!("{plugin}:{}", definition.name()));
            }
            entries.push(Entry::new(definition, place, file.path));
        }
    }
    entries.extend(bundled.map(Entry::bundled));
    drop_unreachable(&mut entries, plugin_names, findings);
    // The sort is stable, so among equal names the strongest stays first.
    if !entries.is_sorted_by(|a, b| a.definition.name() <= b.definition.name()) {
        entries.sort_by_cached_key(|entry| entry.definition.name().to_owned());
    }
    entries.dedup_by(|loser, winner| {
        let is_shadowed = loser.definition.name() == winner.definition.name();
        if is_shadowed {
            findings.extend(clash(loser, winner));
            winner.shadows.push(loser.origin());
        }
        is_shadowed
    });
    entries
}

/// The definitions of `files`, in order and in batches. Every thread has ended on return.
fn load_all<K: Kind>(
    files: &[Candidate],
    place: &Place,
    detail: Detail,
    findings: &mut Vec<Finding>,
) -> Vec<Vec<Option<K>>> {
    let load = |files: &[Candidate]| {
        let (mut buffer, mut findings) = (Vec::new(), Vec::new());
        let load = |file| entry::load(file, place.source, detail, &mut buffer, &mut findings);
        (files.iter().map(load).collect::<Vec<Option<K>>>(), findings)
    };
    let alone = || vec![load(files)];
    let together = || files.par_chunks(FILES_PER_THREAD).map(load).collect();
    let batches = match files.len() / FILES_PER_THREAD {
        0 | 1 => alone(),
        _ => ThreadPoolBuilder::new()
            .build_scoped(ThreadBuilder::run, |pool| pool.install(together))
            .unwrap_or_else(|_| alone()),
    };
    let (definitions, found): (Vec<_>, Vec<_>) = batches.into_iter().unzip();
    findings.extend(found.into_iter().flatten());
    definitions
}

/// A lookup reads `a:b` as `b` from source or plugin `a` first. A definition that is literally
/// named so could then be listed but never run.
fn drop_unreachable<K: Kind>(
    entries: &mut Vec<Entry<K>>,
    mut taken: HashSet<String>,
    findings: &mut Vec<Finding>,
) {
    if !entries.iter().any(|entry| entry.definition.name().contains(':')) {
        return;
    }
    taken.retain(|name| !["project:", "user:", "bundled:"].iter().any(|at| name.starts_with(at)));
    let others = entries.iter().filter(|entry| entry.plugin.is_none());
    taken
        .extend(others.map(|entry| format!("{}:{}", entry.source.name(), entry.definition.name())));
    entries.retain(|entry| {
        let name = entry.definition.name();
        let Some(path) = entry.path.as_ref().filter(|_| taken.contains(name)) else { return true };
        let cause = format!("the name `{}` already stands for another source's", excerpt(name, 80));
        findings.push(Finding::error(path, Problem::new(cause, "rename it")));
        false
    });
}

/// Shadowing another source is the point. Shadowing a neighbour is a mistake.
fn clash<K: Kind>(loser: &Entry<K>, winner: &Entry<K>) -> Option<Finding> {
    let is_neighbour = (loser.source, loser.family, &loser.plugin)
        == (winner.source, winner.family, &winner.plugin);
    let (path, winning_path) = (loser.path.as_ref()?, winner.path.as_ref()?);
    is_neighbour.then(|| {
        let name = excerpt(loser.definition.name(), 80);
        let cause = format!("the name `{name}` is taken by {}", shown(winning_path));
        Finding::warning(path, Problem::new(cause, "rename one of them"))
    })
}
