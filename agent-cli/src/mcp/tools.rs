//! The tools, as a model reads them. Every word here costs each caller tokens.

use depute::fields::{FIELDS, Field, REVIEW_FIELDS, Takes};
use serde_json::{Map, Value, json};

/// The `diff` that stands for the change at hand. No revision has this name.
pub(super) const CURRENT_CHANGE: &str = ".";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tool {
    Start,
    Review,
    Status,
    Wait,
    Send,
    Cancel,
    Apply,
    List,
    Events,
}

impl Tool {
    const ALL: [Self; 9] = {
        use Tool::*;
        [Start, Review, Status, Wait, Send, Cancel, Apply, List, Events]
    };

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Start => "agent_start",
            Self::Review => "agent_review",
            Self::Status => "agent_status",
            Self::Wait => "agent_wait",
            Self::Send => "agent_send",
            Self::Cancel => "agent_cancel",
            Self::Apply => "agent_apply",
            Self::List => "agent_list",
            Self::Events => "agent_events",
        }
    }

    fn description(self, prefix: &str, agents: &str) -> String {
        match self {
            Self::Start => format!(
                "Hand one bounded job to another coding agent. It starts cold, knowing nothing of \
                 this conversation, so put all it needs in the prompt. It is read-only unless given \
                 access, and runs no command but its `check`. The result is not pushed to you: set \
                 `wait`, or fetch it with {prefix}agent_wait. Don't prescribe an answer format to an \
                 agent marked [json]: that clashes with its schema.\n{agents}"
            ),
            Self::Review => format!(
                "Have a panel of other agents review a git change of any size. Their findings are merged and rechecked \
                 into one verdict, which says what was not read. Set `wait`, or fetch it with {prefix}agent_wait."
            ),
            Self::Status => "A run's state and latest output, or its result once it has ended. \
                If `next_offset` is set, call again with it as `offset` for the rest."
                .into(),
            Self::Wait => "Block until runs end, and return their results. If the time runs out \
                they go on: call again."
                .into(),
            Self::Send => {
                "Redirect a live run. It gets the message after its current turn, and answers anew."
                    .into()
            }
            Self::Cancel => "End a run and all of its processes.".into(),
            Self::Apply => format!(
                "Merge an isolated run's changes into the project, all or nothing, or drop them. \
                 Read them first with {prefix}agent_status, view \"diff\"."
            ),
            Self::List => "The agents that can be started, and the installed targets.".into(),
            Self::Events => {
                "This project's finished runs whose result nobody has fetched, including \
                those of earlier conversations."
                    .into()
            }
        }
    }

    pub(super) fn parameters(self) -> Map<String, Value> {
        let text = |about: &str| json!({ "type": "string", "description": about });
        let flag = |about: &str| json!({ "type": "boolean", "description": about });
        let number = |about: &str| json!({ "type": "number", "description": about });
        let word = |words: &[&str]| json!({ "type": "string", "enum": words });
        let list = |about: &str| json!({ "type": "array", "items": { "type": "string" }, "description": about });
        let id = json!({ "type": "string" });
        let all = match self {
            Self::Start => json!({
                "tasks": {
                    "type": "array",
                    "description": "Several jobs at once. Each may override the other parameters",
                    "items": {
                        "type": "object",
                        "properties": { "id": id, "prompt": id, "agent": id, "target": id },
                    },
                },
                "wait": number("Seconds to wait for the result. Default 0: return the run_id. Over 50 may outlast your call"),
            }),
            Self::Review => json!({ "wait": number("As for agent_start") }),
            Self::Status => {
                json!({ "run_id": id, "offset": { "type": "integer" }, "view": word(&["result", "diff"]),
                })
            }
            Self::Wait => json!({
                "run_ids": list("At most 20"),
                "any": flag("Return when the first ends"),
                "timeout": number("Seconds. Default 50"),
            }),
            Self::Send => json!({ "run_id": id, "message": id }),
            Self::Cancel => json!({ "run_id": id }),
            Self::Apply => {
                json!({ "run_id": id, "discard": flag("Drop the changes instead"), "undo": flag("Take back what a run changed in place"), "paths": list("Only these files or folders") })
            }
            Self::List => json!({ "query": text("Words to find in names and descriptions") }),
            Self::Events => json!({ "ack": list("Event ids to acknowledge first") }),
        };
        let fields = self.fields().iter().filter_map(parameter);
        fields.chain(all.as_object().cloned().unwrap_or_default()).collect()
    }

    /// The fields of the order that it takes, if it takes one.
    pub(super) fn fields(self) -> &'static [Field] {
        match self {
            Self::Start => FIELDS,
            Self::Review => &REVIEW_FIELDS,
            _ => &[],
        }
    }

    /// Whether it starts runs.
    pub(super) fn starts(self) -> bool {
        matches!(self, Self::Start | Self::Review)
    }

    fn required(self) -> &'static [&'static str] {
        match self {
            Self::Status | Self::Cancel | Self::Apply => &["run_id"],
            Self::Wait => &["run_ids"],
            Self::Send => &["run_id", "message"],
            Self::Start | Self::Review | Self::List | Self::Events => &[],
        }
    }

    /// The main members. None is required, since a refusal has only `error`.
    fn result(self) -> Value {
        let of = |kind: &str| json!({ "type": kind });
        let optional = |kind: &str| json!({ "type": [kind, "null"] });
        let mut members = match self {
            Self::List => json!({ "agents": of("array"), "targets": of("array") }),
            Self::Events => json!({ "events": of("array") }),
            Self::Send => json!({ "delivery": of("string") }),
            Self::Review => {
                json!({ "run_id": optional("string"), "state": of("string"), "verdict": optional("string"), "result": optional("string") })
            }
            _ => json!({
                "run_id": optional("string"), "state": of("string"), "progress": of("string"),
                "result": optional("string"), "next_offset": optional("integer"),
                "error": optional("object"), "runs": of("array"), "tasks": of("array"),
            }),
        };
        members["finished_unread"] = of("array");
        json!({ "type": "object", "properties": members })
    }

    fn annotations(self) -> Value {
        let reads_only = matches!(self, Self::Status | Self::Wait | Self::List);
        json!({
            "readOnlyHint": reads_only,
            "destructiveHint": matches!(self, Self::Start | Self::Send | Self::Cancel | Self::Apply),
            "idempotentHint": !self.starts() && self != Self::Send,
            "openWorldHint": self.starts(),
        })
    }
}

/// The name and the schema of a field that models may set.
fn parameter(field: &Field) -> Option<(String, Value)> {
    let parameter = field.parameter?;
    let mut schema = match field.takes {
        Takes::Switch(_) => json!({ "type": "boolean" }),
        Takes::Text(_) | Takes::Revisions(_) => json!({ "type": "string" }),
        Takes::Word(words, _) => json!({ "type": "string", "enum": words }),
        Takes::Number(_) => json!({ "type": "number" }),
        Takes::Tools(_) | Takes::Globs(_) | Takes::Paths(_) => {
            json!({ "type": "array", "items": { "type": "string" } })
        }
        Takes::Schema(_) => json!({ "type": "object" }),
    };
    schema["description"] = parameter.description.into();
    Some((parameter.name.to_owned(), schema))
}

/// Every tool. `agents` is the list of agents that ends the description of `agent_start`.
pub(super) fn all(prefix: &str, agents: &str) -> Vec<Value> {
    let describe = |tool: Tool| {
        let mut entry = json!({
            "name": format!("{prefix}{}", tool.name()),
            "description": tool.description(prefix, agents),
            "inputSchema": {
                "type": "object", "properties": tool.parameters(), "required": tool.required(),
            },
            "outputSchema": tool.result(),
            "annotations": tool.annotations(),
        });
        // Claude Code hides the others behind a search until they are needed.
        if matches!(tool, Tool::Start | Tool::Status | Tool::Wait) {
            entry["_meta"] = json!({ "anthropic/alwaysLoad": true });
        }
        entry
    };
    Tool::ALL.into_iter().map(describe).collect()
}
