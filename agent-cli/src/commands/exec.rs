//! `exec`.

use std::os::unix::process::CommandExt;

use depute::{Exit, Result};

use super::Globals;
use crate::args::Exec;
use crate::show;

/// This process becomes the one that runs the command, and so has its streams and its exit code.
pub(super) fn run(args: &Exec, globals: &Globals) -> Result<Exit> {
    let depute = globals.depute()?;
    let record = depute.runs().record(&depute.runs().find_in_project(&args.id)?)?;
    let (mut command, notes) = depute.command_in(&record, &args.words)?;
    show::run::notes(&notes);
    Err(command.exec().into())
}
