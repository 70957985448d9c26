//! Runs a command, such as a formatter, on a copy of your working tree, and prints what it changed
//! as a patch. Your own files stay as they are.
//!
//! ```sh
//! cargo run -p depute-worktree --example try_out -- sh -c 'echo more >> README.md'
//! ```

use std::io::Write;
use std::process::Command;
use std::{env, io};

use depute_worktree::Worktree;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = env::args_os().skip(1);
    let program = args.next().ok_or("usage: try_out PROGRAM [ARGUMENT]...")?;
    let scratch = tempfile::tempdir()?;
    let copy = Worktree::create(&env::current_dir()?, &scratch.path().join("copy"))?;

    let ran =
        Command::new(program).args(args).current_dir(copy.cwd()).stdout(io::stderr()).status();
    let patch = copy.capture().and_then(|_| copy.changes()?.diff());
    copy.remove()?;
    ran?;
    Ok(io::stdout().write_all(&patch?)?)
}
