//! Finds one definition by name, reading no more than it has to.

use agent_def::Definition;

use crate::entry::{self, Entry};
use crate::kind::{Detail, Kind};
use crate::place::Place;
use crate::{Finding, Roots, Severity};

/// The answer to a lookup.
#[derive(Clone, Debug, PartialEq)]
pub struct Found<T = Definition> {
    /// The winner.
    pub entry: Entry<T>,
    /// The bad files that were passed on the way. Any of them may have been meant to win.
    pub skipped: Vec<Finding>,
    /// What was forgiven in the winner's file.
    pub warnings: Vec<Finding>,
}

/// A name is first taken as `SOURCE:NAME` or `PLUGIN:NAME`, and then as it stands.
pub(crate) fn find<K: Kind>(roots: &Roots, name: &str) -> Option<Found<K>> {
    let bundled = |name, skipped| {
        let entry = Entry::bundled(K::bundled(name, Detail::Full)?);
        Some(Found { entry, skipped, warnings: Vec::new() })
    };
    if let Some(found) = name.strip_prefix("bundled:").and_then(|name| bundled(name, Vec::new())) {
        return Some(found);
    }
    let mut passed = Vec::new();
    let places = Place::all::<K>(roots, &mut passed);
    let qualified = places.iter().filter_map(|place| Some((place, place.unqualified(name)?, true)));
    for (place, name, is_qualified) in qualified.chain(places.iter().map(|at| (at, name, false))) {
        let may_name_folders = is_qualified && place.plugin.is_some();
        if let Some((entry, warnings)) = search(place, name, may_name_folders, &mut passed) {
            return Some(Found { entry, skipped: errors(passed), warnings });
        }
    }
    bundled(name, errors(passed))
}

fn search<K: Kind>(
    place: &Place,
    name: &str,
    may_name_folders: bool,
    passed: &mut Vec<Finding>,
) -> Option<(Entry<K>, Vec<Finding>)> {
    let mut buffer = Vec::new();
    for file in place.candidates::<K>(passed) {
        let before = passed.len();
        let Some(found) = entry::load::<K>(&file, place.source, Detail::Full, &mut buffer, passed)
        else {
            continue;
        };
        let warnings = passed.split_off(before);
        let inside = name.strip_prefix(&file.namespace).filter(|_| may_name_folders);
        if found.name() == name || inside == Some(found.name()) {
            return Some((Entry::new(found, place, file.path), warnings));
        }
    }
    None
}

fn errors(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| finding.severity == Severity::Error);
    findings
}
