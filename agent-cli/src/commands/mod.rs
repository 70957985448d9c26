//! The front end for a shell.

mod agents;
mod batch;
mod changes;
mod doctor;
mod dry_run;
mod events;
mod exec;
mod gc;
mod globals;
mod logs;
mod manual;

mod results;
mod review;
mod run;
mod runs;
mod send;
mod setup;
mod starting;

mod typed_job;
mod workflows;

use std::path::PathBuf;

use depute::review::Format;
use depute::{Exit, Mode, Result};

use self::globals::Globals;
use crate::args::Command;

pub(crate) fn dispatch(command: Command, dir: Option<PathBuf>, format: Format) -> Result<Exit> {
    let globals = &Globals { dir, json: format == Format::Json, format };
    // `apply` and `undo` do this themselves, and a server does it for each call.
    if !matches!(command, Command::Apply(_) | Command::Undo(_) | Command::Mcp(_)) {
        globals.settle();
    }
    match command {
        Command::Run(args) => run::new(args, Mode::Attended, globals),
        Command::Start(args) => run::new(args, Mode::Background, globals),
        Command::Review(args) => review::new(args, globals),
        Command::Resume(args) => run::resume(args, globals),
        Command::Batch(args) => batch::file(args, globals),
        Command::Status(args) => results::status(&args.id, globals),
        Command::Result(args) => results::result(&args.id, globals),
        Command::Wait(args) => results::wait(&args, globals),
        Command::Cancel(args) => results::cancel(&args.id, globals),
        Command::Send(args) => send::run(&args, globals),
        Command::Logs(args) => logs::print(&args, globals),
        Command::Runs(args) => runs::list(&args, globals),
        Command::Top => crate::top::open(&globals.runs()?, globals.json),
        Command::Diff(args) => changes::diff(&args.id, globals),
        Command::Exec(args) => exec::run(&args, globals),
        Command::Apply(args) => changes::apply(args, globals),
        Command::Undo(args) => changes::undo(args, globals),
        Command::Discard(args) => changes::discard(&args.id, globals),
        Command::Events(args) => events::dispatch(args, globals),
        Command::Agents(command) => agents::dispatch(command, globals),
        Command::Commands(command) => workflows::dispatch(command, globals),
        Command::Doctor => doctor::examine(globals),
        Command::Setup(args) => setup::dispatch(&args, globals),
        Command::Mcp(args) => crate::mcp::serve(globals.caller_with(&args.caller), args),
        Command::Gc(args) => gc::sweep(&args, globals),
        Command::Completions(args) => Ok(manual::completions(&args, globals)),
        Command::Man(args) => manual::man(&args, globals),
    }
}
