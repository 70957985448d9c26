//! `diff`, `apply` and `discard`.

use serde_json::json;

use super::{Globals, one_run};
use crate::problem::{Exit, Result};
use crate::{app, show};

pub(super) fn diff(id: &str, globals: &Globals) -> Result<Exit> {
    let store = app::store()?;
    let record = one_run(&store, id)?;
    let patch = store.diff(&record)?;
    if globals.json {
        show::json(&json!({ "run_id": record.run_id, "diff": String::from_utf8_lossy(&patch) }));
    } else if patch.is_empty() {
        show::remark("The run changed no file.");
    } else {
        show::data(&patch);
    }
    Ok(Exit::Done)
}

pub(super) fn apply(id: &str, globals: &Globals) -> Result<Exit> {
    let store = app::store()?;
    let record = one_run(&store, id)?;
    let changed_files = store.apply(&record)?;
    let view = agent_exec::RunView { changed_files, ..store.view(&record)? };
    Ok(globals.print(&view, || {
        let mut lines = vec![format!("Applied to {}:", record.project.display())];
        lines.extend(view.changed_files.iter().map(|path| format!("  {path}")));
        if view.changed_files.is_empty() {
            lines = vec!["There was nothing to apply.".to_owned()];
        }
        let kept = view.worktree.iter();
        lines.extend(
            kept.map(|dir| format!("New files that git ignores stay in {}", dir.display())),
        );
        lines.join("\n")
    }))
}

pub(super) fn discard(id: &str, globals: &Globals) -> Result<Exit> {
    let store = app::store()?;
    let record = one_run(&store, id)?;
    store.discard(&record)?;
    Ok(globals
        .print(&store.view(&record)?, || format!("Discarded the changes of {}.", record.run_id)))
}
