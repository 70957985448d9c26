//! Which directories a run may work in.

use std::path::{Path, PathBuf};

use crate::{Host, Parent, Refusal, Request};

pub(crate) fn check_inside_parent(request: &Request, parent: &Parent) -> Result<(), Refusal> {
    let Some(own) = &parent.cwd else { return Ok(()) };
    let is_shared = |dir: &&PathBuf| parent.add_dirs.iter().any(|added| dir.starts_with(added));
    let mut wanted = request.add_dirs.iter().filter(|dir| !is_shared(dir)).chain([&request.cwd]);
    match wanted.find(|dir| !dir.starts_with(own)) {
        Some(dir) => Err(Refusal::OutsideParent { dir: dir.clone(), parent: own.clone() }),
        None => Ok(()),
    }
}

pub(crate) fn check_writable(dir: &Path, parent: &Parent, host: &Host) -> Result<(), Refusal> {
    let refuse = |why: String| Err(Refusal::UnsafeDirectory { dir: dir.into(), why });
    if !dir.is_absolute() {
        return refuse("only an absolute path can be checked".into());
    }
    if dir.parent().is_none() || host.home.as_ref().is_some_and(|home| home.starts_with(dir)) {
        return refuse("it contains the home directory".into());
    }
    // An isolated parent's worktree lies among depute's files, and is its own to share.
    let granted = parent.cwd.as_deref().and_then(|cwd| dir.strip_prefix(cwd).ok());
    for own in &host.own_files {
        if own.starts_with(dir) || (dir.starts_with(own) && granted.is_none()) {
            return refuse(format!("it holds depute's own files ({})", own.display()));
        }
    }
    // Claude Code and Codex keep ordinary checkouts under `.claude/worktrees` and its like.
    let names: Vec<_> = granted.unwrap_or(dir).iter().collect();
    for (at, name) in names.iter().enumerate() {
        let in_checkout = matches!(names[at + 1..], [next, _, ..] if next == "worktrees");
        let protected =
            host.protected_names().any(|protected| name.eq_ignore_ascii_case(protected));
        if protected && (!in_checkout || name.eq_ignore_ascii_case(".git")) {
            return refuse(format!("{} holds hooks and settings", name.display()));
        }
    }
    Ok(())
}
