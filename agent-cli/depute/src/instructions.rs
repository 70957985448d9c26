//! The instruction files that a run is sent.

use std::path::Path;
use std::time::Instant;

use agent_discovery::Instructions;
use agent_exec::Privacy;
use agent_policy::Grant;

/// The user's own for the run's vendor, then the project's: what each is called, and its text.
/// No link or import in the project leads to a file that the child could not open itself.
pub(crate) fn of(
    grant: &Grant,
    privacy: &Privacy,
    deadline: Option<Instant>,
    notes: &mut Vec<String>,
) -> Vec<(String, String)> {
    let mut instructions = Instructions::new(&std::env::home_dir().unwrap_or_default());
    let personal =
        depute_targets::vendor(grant.target()).map(|vendor| vendor.personal_instructions());
    for path in personal.unwrap_or_default() {
        instructions.add(&path, &|_, _| None);
        instructions.add_rules(&path, &|_, _| None);
    }

    let root = privacy.root();
    let objection = |path: &Path, content: &[u8]| {
        let is_inside =
            path.starts_with(root) || grant.add_dirs().iter().any(|dir| path.starts_with(dir));
        if is_inside {
            privacy.objection(path, content, deadline)
        } else {
            Some("it leads out of the project".to_owned())
        }
    };
    instructions.add_project(root, grant.cwd(), &objection);

    let name = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    notes.extend(
        instructions
            .skipped
            .iter()
            .map(|(path, why)| format!("the instructions in {} are not sent: {why}", name(path))),
    );
    instructions.files.iter().map(|(path, text)| (name(path), text.clone())).collect()
}
