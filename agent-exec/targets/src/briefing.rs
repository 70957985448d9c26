//! What depute itself says to a child.

use agent_policy::{Access, Tool};

use crate::Assignment;

/// Goes before every task, since a CLI takes a prompt that starts with `/` for a command.
pub(crate) const TASK_HEADING: &str = "Your task:\n\n";

/// The agent's instructions, and the facts of a delegated run that no agent file knows.
/// `schema_in_words` is for a target that has no way of its own to ask for this schema.
pub(crate) fn instructions(job: &Assignment, schema_in_words: bool) -> String {
    let access = match job.access {
        Access::ReadOnly => {
            "This run is read-only. Where a file should change, describe the change."
        }
        Access::WorkspaceWrite => {
            "You may change files in the working directory only, and not the settings or hooks of \
             git or of an agent CLI."
        }
    };
    let delegation = if job.tools.contains(&Tool::Task) {
        " To hand part of the work to another agent, call agent_start."
    } else {
        ""
    };
    let mut text = format!(
        "{}\n\nYou are running unattended, so nobody can answer a question or approve a step. \
         You have only the tools offered, whatever is said above. {access} Files that hold \
         secrets, and those outside the project, are closed to you on purpose.{delegation} \
         Your last message is all that your caller receives, so make it complete.",
        system_prompt(job)
    );
    if schema_in_words {
        text += &schema_request(job);
    }
    text
}

/// The instruction files, which many runs share and providers can cache, and then the agent's own.
pub(crate) fn system_prompt(job: &Assignment) -> String {
    let each = |(name, text): &(String, String)| {
        format!("<instructions from={name:?}>\n{text}\n</instructions>\n\n")
    };
    job.instructions.iter().map(each).collect::<String>() + &job.system_prompt
}

pub(crate) fn schema_request(job: &Assignment) -> String {
    let request = "Answer with one JSON value and nothing else. It must meet this JSON Schema:";
    job.schema
        .as_ref()
        .map(|schema| format!("\n\n{request}\n{}", schema.json()))
        .unwrap_or_default()
}

impl Assignment {
    /// Asks for an answer that meets the schema. A target that doesn't remember the exchange is given
    /// all of it again.
    pub fn repair_prompt(&self, answer: &str, problems: &str, remembers: bool) -> String {
        let request = format!(
            "Your answer does not meet its schema:\n{problems}\n\n\
         Give the whole answer again in the right shape. Don't redo the work."
        );
        if remembers {
            return request;
        }
        format!(
            "{}\n\nYou have already done this task, and answered:\n\n{answer}\n\n{request}",
            self.prompt
        )
    }
}
