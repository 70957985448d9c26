use std::collections::BTreeSet;
use std::process::Command;

use crate::workspace;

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
            "agent-def agent-discovery agent-exec agent-policy depute-review depute-targets depute-worktree",
        ),
        (
            "agent-cli",
            "agent-admission agent-def agent-discovery agent-exec agent-policy depute depute-review depute-worktree",
        ),
        ("fixtures", "agent-admission agent-def agent-discovery agent-exec agent-policy"),
    ] {
        let mut own = dependencies(name, "1");
        own.retain(|other| {
            other.starts_with("agent-") || other.starts_with("depute") || other == "fixtures"
        });
        assert_eq!(Vec::from_iter(own).join(" "), below, "{name}");
        assert_eq!(dependencies(name, "99").contains("tokio"), name == "agent-cli", "{name}");
    }
}
