//! `depute`: hand one bounded job to another coding agent, from a shell or over MCP.
//!
//! The `depute` library has the rules. The front ends ([`commands`], [`mcp`]) turn their input
//! into an [`depute::Order`], and share all that follows.

mod args;
mod commands;
mod field_flags;
mod interrupts;
mod mcp;
mod process_title;
mod program;
mod show;
mod top;

use std::process::ExitCode;

fn main() -> ExitCode {
    depute::serve_if_asked();
    let (outcome, json) = match args::parse() {
        Ok(cli) => {
            let format = cli.format();
            (
                commands::dispatch(cli.command, cli.dir, format),
                format == depute::review::Format::Json,
            )
        }
        Err(problem) => (Err(problem), true),
    };
    let exit = outcome.and_then(show::finish).unwrap_or_else(|problem| {
        show::problem(&problem, json);
        problem.kind.exit()
    });
    ExitCode::from(exit as u8)
}
