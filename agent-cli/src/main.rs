//! `depute`: hand one bounded job to another coding agent, from a shell or over MCP.
//!
//! [`app`] composes the libraries once. The front ends ([`commands`], [`mcp`]) turn their input
//! into an [`order::Order`], and share all that follows.

mod app;
mod args;
mod batch_file;
mod commands;
mod findings;
mod intake;
mod mcp;
mod order;
mod problem;
mod settings;
mod show;
mod span;
mod top;

use std::process::ExitCode;

fn main() -> ExitCode {
    agent_exec::serve_if_asked();
    let (outcome, json) = match args::parse() {
        Ok(cli) => (commands::dispatch(cli.command, cli.dir, cli.json), cli.json),
        Err(problem) => (Err(problem), true),
    };
    let exit = outcome.and_then(show::finish).unwrap_or_else(|problem| {
        show::problem(&problem, json);
        problem.kind.exit()
    });
    ExitCode::from(exit as u8)
}
