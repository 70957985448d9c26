//! Runs a command that can write only in the working directory, and can't read `~/.ssh` or `~/.aws`.
//!
//! ```sh
//! cargo run -p depute-sandbox --example here_only -- sh -c 'touch mine; touch ~/theirs'
//! ```

use std::env;
use std::process::ExitCode;

use depute_sandbox::Rules;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut args = env::args_os().skip(1);
    let program = args.next().ok_or("usage: here_only PROGRAM [ARGUMENT]...")?;
    let (cwd, home) = (env::current_dir()?, env::home_dir().ok_or("HOME is not set")?);
    let hidden = vec![home.join(".ssh"), home.join(".aws")];
    let rules = Rules { writable: vec![cwd.clone()], hidden, ..Rules::default() };
    let status = rules.command(program.as_ref(), &cwd)?.args(args).status()?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
