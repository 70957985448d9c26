//! The part of a boundary that the kernel enforces on a child's whole process tree.

use std::path::PathBuf;

use depute_sandbox::{Rules, confinement, has_exceptions};
use depute_targets::{Invocation, Turn};

use super::home::{home, key_sockets};

/// `None` for a process that runs unconfined. The error says what neither the kernel nor the
/// target's own rules can enforce here.
pub(crate) fn kernel_rules(turn: &Turn, call: &Invocation) -> Result<Option<Rules>, String> {
    let (job, boundary) = (turn.job, turn.boundary);
    let (enforces, is_custom) = (job.enforces(), job.is_custom());
    let hides_home = !is_custom && !enforces.workspace;
    if hides_home && (!job.program.confine || confinement().is_none()) {
        return Err(
            "Nothing here can keep this target from reading all of home. Choose another target."
                .into(),
        );
    } else if !job.program.confine {
        return Ok(None);
    } else if confinement().is_none() {
        return match boundary
            .hidden
            .iter()
            .chain(&boundary.stores)
            .find(|path| boundary.in_workspace(path))
            .filter(|_| !enforces.hiding)
        {
            Some(path) => Err(format!(
                "This kernel has no Landlock, so {} can't be hidden from this target. Choose another target.",
                path.display()
            )),
            None => Ok(None),
        };
    }

    let mut rules = Rules {
        writable: [&call.writable[..], &job.program.writable].concat(),
        ..Rules::default()
    };
    rules.writable.push(turn.folders.tmp.clone());
    rules.writable.extend(turn.writes().then(|| turn.cwd.to_owned()));

    // Hiding by Landlock alone also hides files that are made later, and a helper may need any
    // secret. So a CLI that can keep its model from them is then left to do that.
    if hides_home || !enforces.hiding || (has_exceptions() && !call.runs_helpers) {
        rules.readable =
            boundary.workspace().chain(&boundary.git).chain(&call.readable).cloned().collect();
        rules.readable.extend([turn.folders.inputs.clone(), job.program.path.clone()]);
        // A CLI's model reaches only the workspace, and a rule on anything else may cover its own files.
        let hidden = boundary.hidden.iter().filter(|path| is_custom || boundary.in_workspace(path));
        rules.hidden = hidden
            .chain(&boundary.stores)
            .cloned()
            .chain(is_custom.then(|| key_sockets(&job.env)).into_iter().flatten())
            .collect();
        if hides_home {
            rules.hidden.extend(home(&job.env));
            rules.readable.extend_from_slice(&boundary.system);
        }
        let needed: Vec<_> = rules
            .readable
            .iter()
            .chain(&rules.writable)
            .flat_map(|path| path.canonicalize())
            .collect();
        rules.hidden.retain(|path| !needed.contains(path));
        if let Some(home) = home(&job.env).filter(|_| is_custom) {
            // Programs save their sign-in by a rename, too often to end the run for it.
            let is_replaceable = |path: &&PathBuf| {
                path.starts_with(&home)
                    && path.is_file()
                    && !needed.iter().any(|dir| path.starts_with(dir))
            };
            let stores = boundary.stores.iter().filter(|path| rules.hidden.contains(path));
            rules.replaceable = stores.filter(is_replaceable).cloned().collect();
        }
    }

    let unchanging = boundary.protected.iter().chain(&boundary.read_only);
    if has_exceptions() {
        rules.read_only = unchanging.cloned().collect();
    } else if turn.writes() && !enforces.read_only && !turn.isolated {
        let mut exposed = unchanging
            .chain(&boundary.hidden)
            .filter(|path| path.starts_with(turn.cwd) && path.symlink_metadata().is_ok());
        if let Some(path) = exposed.next() {
            return Err(format!(
                "This system allows no mount namespace, so a custom target that writes in place can't be kept from changing {}. Add --isolate.",
                path.display()
            ));
        }
    }
    Ok(Some(rules))
}
