//! `completions` and `man`.

use clap::CommandFactory;
use depute::{Exit, Problem, Result};
use serde_json::json;

use super::Globals;
use crate::args::{Cli, Completions, Man};

pub(super) fn completions(args: &Completions, globals: &Globals) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "depute", &mut script);
    let script = String::from_utf8_lossy(&script);
    globals.print(&json!({ "script": script }), || script.to_string())
}

pub(super) fn man(args: &Man, globals: &Globals) -> Result<Exit> {
    let dir = args.folder.display().to_string();
    std::fs::create_dir_all(&args.folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.folder))
        .map_err(|error| Problem::input(format!("Cannot write to {dir}: {error}.")))?;
    Ok(globals.print(&json!({ "directory": dir }), || format!("Wrote the man pages to {dir}")))
}
