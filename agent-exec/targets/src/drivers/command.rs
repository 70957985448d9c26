//! Any command: the system prompt and the task on standard input, the answer on standard output.

use crate::{Driver, Facts, Invocation, Result, Turn, briefing};

pub(crate) struct Command;

impl Driver for Command {
    fn facts(&self) -> &'static Facts {
        &Facts { name: "command", ..Facts::DEFAULT }
    }

    fn invocation(&self, turn: &Turn) -> Result<Invocation> {
        let job = turn.job;
        let schema = briefing::schema_request(job);
        let mut call = Invocation {
            args: job.program.args.clone(),
            stdin: format!("{}{schema}\n\n{}\n", briefing::system_prompt(turn), turn.prompt),
            ..Invocation::default()
        };
        let server = turn.server.as_ref().map(|server| {
            let program = server.program.to_string_lossy().into_owned();
            serde_json::Value::from([&[program], &server.args[..]].concat()).to_string()
        });
        let facts = [
            ("DEPUTE_ACCESS", Some(job.access.to_string())),
            ("DEPUTE_MODEL", job.model.clone()),
            ("DEPUTE_THINKING", job.thinking.map(|level| level.to_string())),
            ("DEPUTE_MCP_COMMAND", server),
        ];
        facts.into_iter().for_each(|(name, value)| call.set_env(name, value.unwrap_or_default()));
        Ok(call)
    }
}
