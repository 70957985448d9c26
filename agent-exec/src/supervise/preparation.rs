//! The work on files that comes before a run's child: its copy, its boundary and its starting state.

use std::path::{Path, PathBuf};

use agent_policy::{Access, PathRules};
use depute_targets::{Boundary, Original};
use depute_worktree::{Revision, Worktree, export_revision, remove_tree};
use serde::{Deserialize, Serialize};

use super::resources::RunResources;
use crate::boundary::Guarded;
use crate::commands::{self, CommandSandbox, Place};
use crate::run_spec::RunSpec;
use crate::store::ConversationState;
use crate::{Changes, Error, Result, os};

const MOST_NAMED: usize = 20;

/// Where a child works, and what it may reach.
#[derive(Serialize, Deserialize)]
pub(super) struct Workplace {
    pub(super) cwd: PathBuf,
    pub(super) boundary: Boundary,
    pub(super) notes: Vec<String>,
    /// For a run that has commands.
    pub(super) sandbox: Option<CommandSandbox>,
}

/// Makes the run's worktree, or readies its conversation's for another run.
pub(super) fn worktree(
    spec: &RunSpec,
    resources: &RunResources,
    mut state: ConversationState,
) -> Result<ConversationState> {
    match state.worktree.clone() {
        Some(worktree) => {
            resources.conversation.freeze(&mut state)?;
            worktree.exclude_later_edits()?;
        }
        None => {
            state.worktree =
                Some(Worktree::create(&spec.record.cwd, &resources.conversation.worktree_dir())?)
        }
    }
    if spec.record.access == Access::WorkspaceWrite {
        state.is_unproven = spec.job.check.is_some();
    }
    // Until they are frozen, the changes count as pending, so that no crash lets them be swept.
    (state.changes, state.unfrozen) = (Some(Changes::Pending), true);
    resources.conversation.remember(&state).map(|()| state)
}

/// Clears what one target has left, for the next. False if it has changed the user's own files.
pub(super) fn start_afresh(
    spec: &RunSpec,
    resources: &RunResources,
    state: &ConversationState,
) -> Result<bool> {
    resources.dir.clear_scratch();
    if let Some(worktree) = &state.worktree {
        worktree.reset()?;
    } else if let Some(start) = resources.dir.in_place()?
        && !start.snapshot.is_untouched()?
    {
        return Ok(false);
    }
    let home = spec.folders().home;
    remove_tree(&home).map_err(Error::io("remove", &home))?;
    resources.conversation.forget_open_task();
    Ok(true)
}

/// What a child in a copy is told of the user's tree. It doesn't learn the names that rules hide.
fn original(spec: &RunSpec, state: &ConversationState, boundary: &Boundary) -> Original {
    let (root, rules) = (spec.scope.root.clone(), PathRules::from_iter(boundary.rules.clone()));
    let missing_from_copy = match &state.worktree {
        Some(worktree) => {
            let missing = worktree.left_out().iter().chain(worktree.unreadable());
            listed(missing.filter(|name| rules.hiding(&root.join(name)).is_none()))
        }
        None => "all that is not in the revision under review".to_owned(),
    };
    Original { root, missing_from_copy }
}

/// The first few, quoted, since a project chooses these names.
pub(super) fn listed<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    let first: Vec<_> = names.by_ref().take(MOST_NAMED).map(|name| format!("{name:?}")).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

pub(super) fn workplace(
    spec: &RunSpec,
    resources: &RunResources,
    state: &ConversationState,
) -> Result<Workplace> {
    let (mut cwd, mut copy, mut notes) = (spec.record.cwd.clone(), None, Vec::new());
    if let Some(worktree) = &state.worktree {
        (cwd, copy) = (worktree.cwd(), Some(worktree.root().to_owned()));
    } else if let Some(root) = &spec.shared_copy {
        cwd = root
            .iter()
            .chain(cwd.strip_prefix(&spec.record.project).unwrap_or(Path::new("")))
            .collect();
        copy = Some(root.clone());
    } else if let Some(commit) = &state.revision {
        let dir = resources.conversation.revision_dir();
        resources.dir.expect_leftovers(std::slice::from_ref(&dir), &[])?;
        remove_tree(&dir).map_err(Error::io("remove", &dir))?;
        cwd = export_revision(&cwd, &Revision::Commit(commit.clone()), &dir)?;
        copy = Some(dir.canonicalize().map_err(Error::io("read", &dir))?);
        notes.push(format!("it reads the files of commit {commit:.12}, not those on disk"));
    }

    // First, since it takes the files that the scan would hide out of a worktree.
    let mut sandbox = None;
    if spec.runs_commands() {
        let place = Place { cwd: &cwd, copy: copy.as_deref(), worktree: state.worktree.as_ref() };
        let own = (
            resources.dir.commands(),
            os::this_program().map_err(Error::system("find this program"))?,
        );
        let (prepared, more) = commands::prepare(&spec.store, &spec.scope, place, own)?;
        (sandbox, notes) = (Some(prepared), [notes, more].concat());
    }
    let mut boundary = spec.scope.scan(&spec.job, &spec.store, &cwd, copy.as_deref())?;
    boundary.original = copy.map(|_| original(spec, state, &boundary));
    if boundary
        .hidden
        .iter()
        .any(|path| path.ends_with("objects") && path.with_file_name("HEAD").exists())
    {
        notes.push("git's history holds a hidden file, so the child can't use git".to_owned());
    }
    if spec.writes_in_place() {
        let (enforces, is_bound) = (spec.job.enforces(), spec.job.is_bound());
        let mut forbidden = Guarded { root: cwd.clone(), ..Guarded::default() };
        if is_bound && !enforces.new_protected_paths {
            (forbidden.names, forbidden.paths) = (true, boundary.read_only.clone());
        }
        if is_bound && !enforces.new_denied_paths {
            forbidden.rules.clone_from(&boundary.rules);
        }
        // The child can't change these, so any change there is somebody else's.
        let unchanging = boundary.protected.iter().chain(&boundary.read_only).filter(|_| is_bound);
        let left_out = unchanging.chain(&boundary.hidden).chain(&boundary.stores);
        let left_out: Vec<_> = left_out
            .filter(|path| path.starts_with(&cwd) && path.symlink_metadata().is_ok())
            .cloned()
            .collect();
        resources.dir.record_start(&cwd, &left_out, forbidden)?;
    }
    Ok(Workplace { cwd, boundary, notes, sandbox })
}
