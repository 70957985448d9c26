//! This program, as others start it.

use std::path::PathBuf;

use depute::{Caller, Depute, Result, Server};

/// Reads the settings afresh. Children that have a shell or may start others get this program's MCP server.
pub(crate) fn open(caller: Caller) -> Result<Depute> {
    Ok(Depute::open(caller)?.with_nested_runs(mcp_server(std::env::current_exe()?)))
}

pub(crate) fn mcp_server(program: PathBuf) -> Server {
    Server { program, args: vec!["mcp".into()] }
}

/// This program by a path that outlasts an upgrade: as `PATH` has it, or else as it was called.
/// The real file often lies in a folder that is named after its version.
pub(crate) fn lasting_path() -> Result<PathBuf> {
    let real = std::env::current_exe()?.canonicalize()?;
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let name = called.file_name().unwrap_or_default();
    let on_path = std::env::split_paths(&search_path).map(|dir| dir.join(name));
    let mut candidates =
        on_path.filter(|path| path.is_absolute()).chain(std::path::absolute(&called));
    Ok(candidates.find(|path| path.canonicalize().is_ok_and(|path| path == real)).unwrap_or(real))
}
