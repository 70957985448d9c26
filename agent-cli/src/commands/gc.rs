//! `gc`.

use depute::store::RETENTION;
use depute::{Exit, Result};

use super::Globals;
use crate::args::Gc;

pub(super) fn sweep(args: &Gc, globals: &Globals) -> Result<Exit> {
    let swept = globals.runs()?.store().sweep(args.older_than.unwrap_or(RETENTION))?;
    globals.print(&swept, || {
        let kept = swept.kept_for_changes.iter();
        let kept = kept
            .map(|id| format!("Kept {id}: its worktree holds work. Apply or discard that first."));
        let lines = [format!("Runs removed: {}", swept.removed)].into_iter().chain(kept);
        lines.chain(swept.problems.iter().cloned()).collect::<Vec<_>>().join("\n")
    });
    Ok(if swept.problems.is_empty() { Exit::Done } else { Exit::Failed })
}
