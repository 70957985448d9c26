//! Shows which agents exist here and whom each shadows: `who_wins [NAME]`
#![allow(clippy::print_stderr)]

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agent_discovery::{Roots, agent_summaries, find_agent};

fn main() -> ExitCode {
    run().map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<(), Box<dyn Error>> {
    let roots = Roots {
        cwd: env::current_dir()?,
        home: env::home_dir().ok_or("no home directory")?,
        claude_dir: env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from),
        gemini_dir: env::var_os("GEMINI_CLI_HOME").map(|home| PathBuf::from(home).join(".gemini")),
        config_dir: env::var_os("XDG_CONFIG_HOME").map(PathBuf::from),
        main_worktree: None,
        codex_dir: env::var_os("CODEX_HOME").map(PathBuf::from),
    };
    let (entries, skipped) = match env::args().nth(1) {
        Some(name) => {
            let found = find_agent(&roots, &BTreeMap::new(), &name)?;
            (vec![found.entry], found.skipped)
        }
        None => {
            let catalog = agent_summaries(&roots, &BTreeMap::new());
            (catalog.entries, catalog.skipped)
        }
    };
    let mut out = BufWriter::new(io::stdout().lock());
    for entry in &entries {
        let (name, source) = (&entry.definition.name, entry.source.name());
        writeln!(out, "{name}\t{source}\t{}", place(entry.path.as_deref()))?;
        for loser in &entry.shadows {
            writeln!(out, "  shadows\t{}\t{}", loser.source.name(), place(loser.path.as_deref()))?;
        }
    }
    skipped.iter().for_each(|file| eprintln!("skipped {file}"));
    Ok(out.flush()?)
}

fn place(path: Option<&Path>) -> std::path::Display<'_> {
    path.unwrap_or(Path::new("-")).display()
}
