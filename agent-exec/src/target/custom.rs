//! Any command: the system prompt and the task on standard input, the answer on standard output.

use super::{Invocation, Turn};
use crate::briefing;

pub(super) fn invocation(turn: &Turn) -> Invocation {
    let plan = turn.plan;
    let schema = briefing::schema_request(plan);
    let mut call = Invocation {
        args: plan.program.args.clone(),
        stdin: format!("{}{schema}\n\n{}\n", plan.system_prompt, turn.prompt),
        ..Invocation::default()
    };
    let server = turn.server.as_ref().map(|server| {
        let program = server.program.to_string_lossy().into_owned();
        serde_json::Value::from([&[program], &server.args[..]].concat()).to_string()
    });
    let facts = [
        ("DEPUTE_ACCESS", Some(plan.record.access.to_string())),
        ("DEPUTE_MODEL", plan.record.model.clone()),
        ("DEPUTE_THINKING", plan.thinking.map(|level| level.to_string())),
        ("DEPUTE_MCP_COMMAND", server),
    ];
    call.env.extend(facts.map(|(name, value)| (name, value.unwrap_or_default().into())));
    call
}
