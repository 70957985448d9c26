//! The process that runs one command in its sandbox, and leaves none of its processes behind.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;

use super::tree;
use crate::commands::{CommandPlan, Output, Purpose};
use crate::{Environment, Signals, os, poll_any};

/// As a shell has them.
const NOT_FOUND: i32 = 127;
const NOT_STARTED: i32 = 126;
const INTERRUPTED: i32 = 130;

/// `arguments` are those after [`RUN_A_COMMAND`](crate::commands::RUN_A_COMMAND).
pub(super) fn serve(arguments: &[OsString]) -> ! {
    let code = run(arguments).unwrap_or_else(|error| {
        let program = arguments.get(2).map(|name| name.to_string_lossy()).unwrap_or_default();
        let _ = writeln!(io::stderr(), "cannot run {program}: {error}");
        if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_STARTED }
    });
    std::process::exit(code)
}

fn run(arguments: &[OsString]) -> io::Result<i32> {
    let [file, how, program, words @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let (purpose, output): (Purpose, Output) = serde_json::from_slice(how.as_encoded_bytes())?;
    if output == Output::Merged {
        nix::unistd::dup2_stderr(io::stdout())?;
    }
    os::name_self(c"depute-command");
    let mut plan = CommandPlan::read(Path::new(file))?;
    plan.enclosure.network = purpose == Purpose::Setup;
    // One command at a time may write to the layers over the dependencies.
    let turn =
        plan.worktree.as_ref().map(|worktree| std::fs::File::open(worktree.dir())).transpose()?;
    turn.iter().try_for_each(std::fs::File::lock)?;
    if let Some(worktree) = plan.worktree.as_ref().filter(|_| plan.enclosure.mounts.is_some()) {
        worktree.outdate_builds().map_err(io::Error::other)?;
    }

    let signals = os::adopt_orphans().and_then(|()| Signals::of_an_owner())?;
    let mut command = plan.enclosure.command(program, &plan.cwd)?;
    for (name, value) in plan.variables(&Environment::of_this_process()) {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    // A script may signal its whole group. Only one that reads a terminal must stay in this one's.
    if !io::stdin().is_terminal() {
        command.process_group(0);
    }
    let (child, mut code) = (command.args(words).spawn()?.id().cast_signed(), None);
    while code.is_none() {
        poll_any([signals.wake()], None);
        code = signals.interrupted().then_some(INTERRUPTED);
        tree::reap(|pid, status| {
            if pid.as_raw() == child {
                code = status.code().or(status.signal().map(|signal| 128 + signal));
            }
        });
    }
    tree::end(|deadline| {
        poll_any([signals.wake()], Some(deadline));
        signals.interrupted();
    });
    Ok(code.unwrap_or(INTERRUPTED))
}
