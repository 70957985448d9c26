//! Everything that is wrong with agent files, for a person or for CI.

use std::fs;
use std::iter;
use std::path::{Path, PathBuf};

use agent_def::{Definition, Family, Format, Problem, Source};

use crate::kind::{Detail, Kind};
use crate::place::Place;
use crate::roots::family_folder;
use crate::{Entry, Finding, Roots, catalog, file, find_skill};

/// The problems of every agent file that a search from `roots` meets, by path and line.
pub fn check(roots: &Roots) -> Vec<Finding> {
    let mut findings = Vec::new();
    let places = Place::all::<Definition>(roots, &mut findings);
    findings_in(&places, Some(roots), findings)
}

/// The problems of these files and folders, by path and line. For a project's directory or a
/// family's folder in it, such as `.claude`, only the agents there are checked.
/// Skills are looked for only with `roots`.
pub fn check_paths(paths: &[PathBuf], roots: Option<&Roots>) -> Vec<Finding> {
    let (mut findings, mut places) = (Vec::new(), Vec::new());
    let mut loose = place(None, Vec::new());
    for path in paths {
        match fs::metadata(path) {
            Err(error) => findings.push(Finding::error(path, file::unreadable(&error))),
            Ok(found) if !found.is_dir() && Format::from_path(path).is_none() => {
                let problem = Problem::new("not an agent file", "name a .md or .toml file");
                findings.push(Finding::error(path, problem));
            }
            Ok(_) => match families(path) {
                families if families.is_empty() => match family_around(path) {
                    Some(family) => places.push(place(Some(family), vec![path.clone()])),
                    None => loose.paths.push(path.clone()),
                },
                families => places.extend(families),
            },
        }
    }
    places.push(loose);
    findings_in(&places, roots, findings)
}

/// The agents of the family folders that `path` holds, is, or is the `agents` of.
fn families(path: &Path) -> Vec<Place> {
    let in_family = |family| {
        let name = family_folder(Path::new(""), family);
        let folder = match path.parent() {
            Some(parent) if path.ends_with(name.join("agents")) => parent.to_owned(),
            _ if path.ends_with(&name) => path.to_owned(),
            _ => path.join(name),
        };
        let agents =
            Vec::from_iter(Definition::folders(family).iter().map(|name| folder.join(name)));
        let has_roles = family == Family::Codex && folder.join("config.toml").exists();
        (agents.iter().any(|dir| dir.is_dir()) || has_roles).then(|| Place {
            roles: has_roles.then_some((folder, None)),
            ..place(Some(family), agents)
        })
    };
    Family::ALL.into_iter().filter_map(in_family).collect()
}

/// The family in whose folder a single file or a sub-folder lies.
fn family_around(path: &Path) -> Option<Family> {
    let path = std::path::absolute(path).ok()?;
    let is_its = |dir: &Path, family| {
        Definition::folders(family)
            .iter()
            .any(|name| dir.ends_with(family_folder(Path::new(""), family).join(name)))
    };
    path.ancestors().find_map(|dir| Family::ALL.into_iter().find(|&family| is_its(dir, family)))
}

fn place(family: Option<Family>, paths: Vec<PathBuf>) -> Place {
    Place { source: Source::Project, family, plugin: None, plugin_root: None, paths, roles: None }
}

/// What the agent asks for and a run of it won't get.
fn unmet_needs(entry: &Entry, roots: Option<&Roots>) -> Vec<Finding> {
    let Definition { unsupported, skills, .. } = &entry.definition;
    let find = |name: &String| find_skill(roots?, entry.plugin_root.as_deref(), name).err();
    let problems =
        unsupported.iter().map(|what| what.problem()).chain(skills.iter().filter_map(find));
    problems.filter_map(|problem| Some(Finding::warning(entry.path.as_ref()?, problem))).collect()
}

fn findings_in(
    places: &[Place],
    roots: Option<&Roots>,
    mut findings: Vec<Finding>,
) -> Vec<Finding> {
    for place in places.chunks(1) {
        let entries = catalog::merge(place, iter::empty(), Detail::Summary, &mut findings);
        findings.extend(entries.iter().flat_map(|entry| unmet_needs(entry, roots)));
    }
    findings.sort_by(|a, b| (&a.path, a.problem.line).cmp(&(&b.path, b.problem.line)));
    findings.dedup();
    findings
}
