//! `setup`: registering the MCP server with a CLI.

use depute::{Exit, Places, Registered, Result, SERVER_NAME};
use serde_json::json;

use super::Globals;
use crate::args::Setup;
use crate::program;

pub(super) fn dispatch(args: &Setup, globals: &Globals) -> Result<Exit> {
    let (depute, name) = (globals.depute()?, &args.client);
    if args.remove {
        depute.unregister(name)?;
        let said = format!("The MCP server \"{SERVER_NAME}\" is no longer registered with {name}.");
        return Ok(globals.print(&json!({ "client": name, "registered": false }), || said));
    }
    let mut server = program::mcp_server(program::lasting_path()?);
    server.args.extend(args.allow_shell.then(|| "--allow-shell".to_owned()));
    let registered = depute.register(name, &server)?;
    let (command, places) = (
        [vec![server.program.to_string_lossy().into_owned()], server.args].concat(),
        depute.runs().places(),
    );
    let report = json!({
        "client": name,
        "registered": true,
        "name": SERVER_NAME,
        "command": command,
        "state": places.state.to_string_lossy(),
        "forwarded": registered.forwarded,
    });
    Ok(globals.print(&report, || summary(name, &command.join(" "), places, &registered)))
}

fn summary(name: &str, server: &str, places: &Places, registered: &Registered) -> String {
    let mut text = format!("Registered the MCP server \"{SERVER_NAME}\" with {name}: {server}\n");
    text += &format!("It keeps its runs in {}\n", places.state.display());
    if !registered.forwarded.is_empty() {
        let names: Vec<_> = registered.forwarded.iter().map(String::as_str).collect();
        text += &format!("Forwarded by name, never by value: {}\n", names.join(", "));
    }
    let advice = registered.advice;
    text + &format!(
        "{advice}\nRestart {name} to use it. `depute setup {name} --remove` undoes this."
    )
}
