//! Runs a command once fewer than `N` others that name the same directory are running.
//!
//! ```sh
//! cargo run --example limit -- ~/.cache/builds 2 make -C some/project
//! ```

use std::env;
use std::error::Error;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use agent_admission::{Admission, BirthToken, Gate, Limits};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "limit: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<String> = env::args().skip(1).collect();
    let [dir, max_active, program, args @ ..] = args.as_slice() else {
        return Err("usage: limit DIR N PROGRAM [ARG]...".into());
    };
    let max_active = max_active.parse().map_err(|_| "N must be a number")?;
    let limits = Limits { max_active, max_starts: 1000, ..Limits::default() };

    // The slot is free again when the ticket is dropped, or when this process dies.
    let ticket = Gate::new(dir, limits).ticket()?;
    if ticket.enqueue(&[BirthToken::current()])? == Admission::Queued {
        ticket.wait_turn(&[])?;
    }
    let status = Command::new(program).args(args).status()?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
