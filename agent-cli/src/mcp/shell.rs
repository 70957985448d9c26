//! The tool `shell`, which only the server of a run that was granted one has.

use std::io::Write;
use std::os::fd::AsFd;

use depute::data::Fields;
use depute::waiting::Wake;
use depute::{Caller, Problem, Result, SHELL_TIMEOUT, ShellTool, span};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value, json};

pub(super) const NAME: &str = "shell";

pub(super) fn description(shell: &ShellTool) -> Value {
    let about = format!(
        "Run a command in the working directory, and get its output and exit code. It has the project's installed dependencies, \
         no network and no input. Nothing that it starts outlasts it. {}",
        shell.allows
    );
    let timeout = format!("Seconds. Default {}", SHELL_TIMEOUT.as_secs());
    json!({
        "name": NAME,
        "description": about.trim_end(),
        "inputSchema": {
            "type": "object",
            "properties": { "command": { "type": "string" }, "timeout": { "type": "number", "description": timeout } },
            "required": ["command"],
        },
        "_meta": { "anthropic/alwaysLoad": true },
    })
}

/// Dropping the future ends the command.
pub(super) async fn call(
    shell: ShellTool,
    caller: Caller,
    arguments: Map<String, Value>,
) -> std::io::Result<CallToolResult> {
    let (abandoned, _attending) = std::io::pipe()?;
    let (reply, replied) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        reply.send(run(&shell, &caller, Fields(arguments), Wake::Closed(abandoned.as_fd())))
    })?;
    Ok(match replied.await.map_err(std::io::Error::other)? {
        Ok(report) => CallToolResult::success(vec![ContentBlock::text(report)]),
        Err(problem) => CallToolResult::error(vec![ContentBlock::text(problem.message)]),
    })
}

fn run(
    shell: &ShellTool,
    caller: &Caller,
    mut arguments: Fields,
    abandoned: Wake,
) -> Result<String> {
    let line = arguments.text("command")?.filter(|line| !line.trim().is_empty());
    let line = line.ok_or_else(|| Problem::input("`command` is required."))?;
    arguments
        .0
        .retain(|_, value| !super::arguments::is_blank(value) && value.as_f64() != Some(0.0));
    let timeout = arguments.parsed("timeout", span::parse)?.unwrap_or(SHELL_TIMEOUT);
    // The supervisor puts this server's standard error in the run's log.
    let log = |lines: &str| drop(std::io::stderr().write_all(lines.as_bytes()));
    Ok(shell.run(caller.environment(), &line, (timeout, abandoned), log)?.report())
}
