//! `diff`, `apply`, `undo` and `discard`.

use agent_exec::{Applied, Changes, Landing, Record, RunView, Store};
use depute::app;
use depute::problem::{Exit, Result};
use serde_json::json;

use super::Globals;
use super::stored_runs::{settle, this_projects_run};
use crate::args::Land;
use crate::show;

pub(super) fn diff(id: &str, globals: &Globals) -> Result<Exit> {
    let store = app::store()?;
    let record = this_projects_run(&store, id, globals)?;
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

pub(super) fn apply(args: Land, globals: &Globals) -> Result<Exit> {
    land(args, globals, Store::apply, ["Applied to", "apply"])
}

pub(super) fn undo(args: Land, globals: &Globals) -> Result<Exit> {
    land(args, globals, Store::undo, ["Taken back in", "undo"])
}

fn land(
    Land { id, paths, force }: Land,
    globals: &Globals,
    action: fn(&Store, &Record, &Landing) -> agent_exec::Result<Applied>,
    [done, verb]: [&str; 2],
) -> Result<Exit> {
    let store = app::store()?;
    let record = this_projects_run(&store, &id, globals).inspect_err(|_| settle())?;
    let applied =
        action(&store, &record, &Landing { here: globals.cwd()?, paths, force, by: None })?;
    let mut view = RunView { changed_files: applied.paths, ..store.view(&record)? };
    view.notes.extend(applied.notes.clone());
    Ok(globals.print(&view, || {
        let mut lines = vec![format!("{done} {}:", applied.root.display())];
        lines.extend(view.changed_files.iter().map(|path| format!("  {path}")));
        if view.changed_files.is_empty() {
            lines = vec![format!("There was nothing to {verb}.")];
        }
        lines.extend(applied.notes.iter().map(|note| format!("note: {note}")));
        if let Some(dir) = &view.worktree {
            lines.push(format!("The worktree is kept: {}", dir.display()));
            lines.push(format!("`depute discard {}` removes it.", record.run_id));
        }
        lines.join("\n")
    }))
}

pub(super) fn discard(id: &str, globals: &Globals) -> Result<Exit> {
    let store = app::store()?;
    let record = this_projects_run(&store, id, globals)?;
    store.discard(&record)?;
    let view = store.view(&record)?;
    let what = if view.changes == Some(Changes::Applied) { "worktree" } else { "changes" };
    Ok(globals.print(&view, || format!("Discarded the {what} of {}.", record.run_id)))
}
