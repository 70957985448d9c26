//! Checks agent files, as a CI step would: `lint [--json] FILE...`
//!
//! Problems go to stderr, and with `--json` each definition goes to stdout. The exit code is 1 when
//! a file defines no agent.
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use agent_def::{Format, MAX_BYTES, Parsed};

fn main() -> ExitCode {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args_os().skip(1).partition(|a| a == "--json");
    if files.is_empty() {
        eprintln!("usage: lint [--json] FILE...");
        return ExitCode::from(2);
    }
    let mut code = ExitCode::SUCCESS;
    for path in files.iter().map(Path::new) {
        match read(path) {
            Ok(Parsed { definition, warnings }) => {
                warnings.iter().for_each(|why| eprintln!("warning: {}: {why}", path.display()));
                if !flags.is_empty() {
                    println!("{:#}", serde_json::json!(definition));
                }
            }
            Err(why) => {
                eprintln!("error: {}: {why}", path.display());
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}

fn read(path: &Path) -> Result<Parsed, Box<dyn Error>> {
    let format = Format::from_path(path).ok_or("not a .md or .toml file")?;
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    agent_def::check_size(file.metadata()?.len())?;
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(agent_def::parse(&bytes, format)?)
}
