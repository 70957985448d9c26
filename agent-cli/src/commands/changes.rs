//! `diff`, `apply` and `discard`.

use agent_exec::{Changes, RunView};
use serde_json::json;

use super::{Globals, one_run};
use crate::show;
use depute::app;
use depute::problem::{Exit, Problem, Result};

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
    let applied = store.apply(&record)?;
    let mut view = RunView { changed_files: applied.paths, ..store.view(&record)? };
    view.notes.extend(applied.note.clone());
    Ok(globals.print(&view, || {
        let mut lines = vec![format!("Applied to {}:", record.project.display())];
        lines.extend(view.changed_files.iter().map(|path| format!("  {path}")));
        if view.changed_files.is_empty() {
            lines = vec!["There was nothing to apply.".to_owned()];
        }
        if let Some(dir) = &view.worktree {
            let why = applied
                .note
                .as_deref()
                .unwrap_or("files that git ignores are not applied. The run's notes name them");
            lines.push(format!("note: {why}"));
            lines.push(format!("The worktree is kept: {}", dir.display()));
            lines.push(format!("`depute discard {}` removes it.", record.run_id));
        }
        lines.join("\n")
    }))
}

pub(super) fn discard(id: &str, globals: &Globals) -> Result<Exit> {
    let store = app::store()?;
    let record = one_run(&store, id)?;
    if id == "last" {
        let here = depute_worktree::project_root(&globals.cwd()?);
        if here != record.project && Some(&here) != record.worktree.as_ref() {
            let (id, project) = (&record.run_id, record.project.display());
            let message = format!("The last run, {:?}, belongs to {project}.", record.title);
            return Err(
                Problem::input(message).hint(format!("If you mean it: depute discard {id}"))
            );
        }
    }
    store.discard(&record)?;
    let view = store.view(&record)?;
    let what = if view.changes == Some(Changes::Applied) { "worktree" } else { "changes" };
    Ok(globals.print(&view, || format!("Discarded the {what} of {}.", record.run_id)))
}
