//! `setup`: registering the MCP server with a CLI.

use std::collections::BTreeSet;

use agent_exec::{Detach, Server};
use agent_policy::Refusal;
use serde_json::json;

use super::Globals;
use crate::args::{Client, Setup};
use depute::app::{self, App};
use depute::problem::{Exit, Result};
use depute::settings::Places;

const NAME: &str = "depute";

impl Client {
    fn name(self) -> &'static str {
        ["claude", "codex", "gemini"][self as usize]
    }
}

pub(super) fn dispatch(args: &Setup, globals: &Globals) -> Result<Exit> {
    let (app, client) = (App::load(Detach::Fork)?, args.client);
    let (name, targets) = (client.name(), &app.runner.targets);
    targets.path(name).ok_or(Refusal::NotInstalled(name.into()))?;
    if args.remove {
        targets.unregister(name, NAME)?;
        let said = format!("The MCP server \"{NAME}\" is no longer registered with {name}.");
        return Ok(globals.print(&json!({ "client": name, "registered": false }), || said));
    }

    let server = Server { program: app::lasting_program()?, ..app::mcp_server()? };
    let forwarded = targets.register(name, NAME, &server, &app.places.as_variables())?;
    let program = server.program.to_string_lossy();
    let report = json!({
        "client": name, "registered": true, "name": NAME, "command": [program, "mcp"],
        "state": app.places.state.to_string_lossy(), "forwarded": forwarded,
    });
    Ok(globals.print(&report, || summary(client, &program, &app.places, &forwarded)))
}

fn summary(client: Client, server: &str, places: &Places, forwarded: &BTreeSet<String>) -> String {
    let name = client.name();
    let mut text = format!("Registered the MCP server \"{NAME}\" with {name}: {server} mcp\n");
    text += &format!("It keeps its runs in {}\n", places.state.display());
    if !forwarded.is_empty() {
        let names: Vec<_> = forwarded.iter().map(String::as_str).collect();
        text += &format!("Forwarded by name, never by value: {}\n", names.join(", "));
    }
    text += match client {
        Client::Claude => {
            "Claude Code asks before it calls the tools. With -p, pass --allowedTools mcp__depute.\n"
        }
        Client::Codex => {
            "Codex calls the tools without asking. While it is read-only, so is all that it starts.\n"
        }
        Client::Gemini => {
            "Gemini CLI asks before it calls the tools, and offers them in trusted folders only. \
            With -p, pass --allowed-mcp-server-names depute.\n"
        }
    };
    text + &format!("Restart {name} to use it. `depute setup {name} --remove` undoes this.")
}
