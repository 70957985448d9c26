//! From what a driver describes to processes that run.

use std::path::PathBuf;

use depute_targets::{Image, Invocation, Learned, Turn};

use super::child::{Exit, Listener, RunContext};
use super::nested::NestedMcpListener;
use super::preparation::Workplace;
use crate::store::{ConversationState, make_dir, write_private};
use crate::{FailureKind, Outcome};

/// What changes from one call of a run's target to the next.
pub(super) struct Asked<'a> {
    pub(super) prompt: &'a str,
    pub(super) images: &'a [Image],
    pub(super) state: &'a ConversationState,
    pub(super) learned: &'a Learned,
}

/// Describes a process for a turn, if there is one to run.
pub(super) type Describe<'a> = &'a dyn Fn(&Turn) -> depute_targets::Result<Option<Invocation>>;

/// Puts the processes that are described in place, and runs them side by side.
pub(super) fn launch<const N: usize>(
    context: &RunContext,
    workplace: &Workplace,
    Asked { prompt, images, state, learned }: Asked,
    processes: [(Describe, &mut dyn Listener); N],
) -> Result<[Option<Exit>; N], Outcome> {
    let turn = Turn {
        job: &context.spec.job,
        folders: &context.spec.folders(),
        boundary: &workplace.boundary,
        isolated: state.worktree.is_some(),
        cwd: &workplace.cwd,
        prompt,
        images,
        session: state.session.as_deref(),
        server: context.mcp_listener.as_ref().map(NestedMcpListener::client),
        learned,
    };
    let (mut calls, mut is_run) = (Vec::new(), [false; N]);
    for (number, (describe, listener)) in processes.into_iter().enumerate() {
        let Some(call) = describe(&turn).map_err(cannot_describe)? else { continue };
        let leftovers = context.resources.dir.expect_leftovers(&call.to_remove, &call.placeholders);
        leftovers.and_then(|()| lay_out(&call)).map_err(cannot_start)?;
        calls.push((call, listener));
        is_run[number] = true;
    }
    let mut exits = context.run(&turn, &mut calls)?.into_iter();
    Ok(is_run.map(|is_run| is_run.then(|| exits.next()).flatten()))
}

/// Puts the directories, files and links that a process needs in place.
fn lay_out(call: &Invocation) -> crate::Result<()> {
    let parents = call.files.iter().filter_map(|(path, _)| path.parent());
    call.dirs.iter().map(PathBuf::as_path).chain(parents).try_for_each(make_dir)?;
    call.stale_locks.iter().for_each(|lock| _ = std::fs::remove_dir(lock));
    for (link, original) in &call.links {
        let _ = std::fs::remove_file(link);
        std::os::unix::fs::symlink(original, link).map_err(crate::Error::io("link", link))?;
    }
    call.files.iter().try_for_each(|(path, content)| write_private(path, content))
}

fn cannot_describe(error: depute_targets::Error) -> Outcome {
    match error {
        depute_targets::Error::TooOld(_) => {
            Outcome::failed(FailureKind::TargetTooOld, error.to_string())
        }
        other => cannot_start(other),
    }
}

pub(super) fn cannot_start(why: impl std::fmt::Display) -> Outcome {
    Outcome::failed(FailureKind::StartFailed, why.to_string())
}
