use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::workspace;

/// The `src` of each crate that is shipped.
pub(crate) fn source_dirs() -> Vec<PathBuf> {
    let manifest = fs::read_to_string(workspace().join("Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    let members = manifest["workspace"]["members"].as_array().unwrap().iter();
    let shipped = members.filter_map(toml::Value::as_str).filter(|member| *member != "fixtures");
    shipped.map(|member| workspace().join(member).join("src")).collect()
}

pub(crate) fn rust_files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The packages that `name` depends on, down to `depth`, when it is shipped.
fn dependencies(name: &str, depth: &str) -> BTreeSet<String> {
    let tree =
        ["tree", "--locked", "--edges=normal", "--prefix=none", "--depth", depth, "-p", name];
    let output = Command::new(env!("CARGO")).args(tree).current_dir(workspace()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = String::from_utf8(output.stdout).unwrap();
    lines.lines().skip(1).filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

#[test]
fn each_crate_uses_only_those_below_it_and_no_library_needs_a_runtime() {
    for (name, below) in [
        ("agent-def", ""),
        ("agent-discovery", "agent-def"),
        ("agent-policy", "agent-def"),
        ("agent-admission", ""),
        ("depute-sandbox", ""),
        ("depute-worktree", ""),
        ("depute-targets", "agent-policy"),
        ("depute-review", ""),
        (
            "agent-exec",
            "agent-admission agent-policy depute-sandbox depute-targets depute-worktree",
        ),
        (
            "depute",
            "agent-admission agent-def agent-discovery agent-exec agent-policy depute-review depute-targets depute-worktree",
        ),
        ("agent-cli", "depute"),
        ("fixtures", "agent-admission agent-def agent-discovery agent-exec agent-policy depute"),
    ] {
        let mut own = dependencies(name, "1");
        own.retain(|other| {
            other.starts_with("agent-") || other.starts_with("depute") || other == "fixtures"
        });
        assert_eq!(Vec::from_iter(own).join(" "), below, "{name}");
        assert_eq!(dependencies(name, "99").contains("tokio"), name == "agent-cli", "{name}");
    }
}

#[test]
fn no_crate_holds_over_a_quarter_of_the_source() {
    let lines_of = |file: PathBuf| fs::read_to_string(file).unwrap().lines().count();
    let size = |dir: PathBuf| (rust_files(&dir).into_iter().map(lines_of).sum::<usize>(), dir);
    let sizes: Vec<_> = source_dirs().into_iter().map(size).collect();
    let total: usize = sizes.iter().map(|(lines, _)| lines).sum();
    let (most, dir) = sizes.iter().max().unwrap();
    assert!(4 * most <= total, "{} has {most} of {total} lines", dir.display());
}
