//! `diff`, `apply`, `undo` and `discard`.

use std::path::PathBuf;

use depute::store::{Applied, Changes, Record, RunView};
use depute::{Exit, Result, Runs};
use serde_json::json;

use super::Globals;
use crate::args::Land;
use crate::show;

pub(super) fn diff(id: &str, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    let record = runs.record(&runs.find_in_project(id)?)?;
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
    land(args, globals, Runs::apply, ["Applied to", "apply"])
}

pub(super) fn undo(args: Land, globals: &Globals) -> Result<Exit> {
    land(args, globals, Runs::undo, ["Taken back in", "undo"])
}

fn land(
    Land { id, paths, force }: Land,
    globals: &Globals,
    action: fn(&Runs, &Record, Vec<PathBuf>, bool) -> Result<Applied>,
    [done, verb]: [&str; 2],
) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    let record = runs
        .find_in_project(&id)
        .and_then(|subject| runs.record(&subject))
        .inspect_err(|_| globals.settle())?;
    let applied = action(&runs, &record, paths, force)?;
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
    let runs = globals.runs()?;
    let store = runs.store();
    let record = runs.record(&runs.find_in_project(id)?)?;
    runs.discard(&record)?;
    let view = store.view(&record)?;
    let what = if view.changes == Some(Changes::Applied) { "worktree" } else { "changes" };
    Ok(globals.print(&view, || format!("Discarded the {what} of {}.", record.run_id)))
}
