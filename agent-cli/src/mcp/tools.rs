//! The tools, as a model reads them. Every word here costs each caller tokens.

use serde_json::{Map, Value, json};

/// The `diff` that stands for the change at hand. No revision has this name.
pub(super) const CURRENT_CHANGE: &str = ".";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tool {
    Start,
    Status,
    Wait,
    Cancel,
    Apply,
    List,
    Events,
}

impl Tool {
    const ALL: [Self; 7] = {
        use Tool::*;
        [Start, Status, Wait, Cancel, Apply, List, Events]
    };

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Start => "agent_start",
            Self::Status => "agent_status",
            Self::Wait => "agent_wait",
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
                 access, and can't run commands for you. The result is not pushed to you: set \
                 `wait`, or fetch it with {prefix}agent_wait. Don't prescribe an answer format to an \
                 agent marked [json]: that clashes with its schema.\n{agents}"
            ),
            Self::Status => "A run's state and latest output, or its result once it has ended. \
                If `next_offset` is set, call again with it as `offset` for the rest."
                .into(),
            Self::Wait => "Block until runs end, and return their results. If the time runs out \
                they go on: call again."
                .into(),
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
                "prompt": text("The whole task. Optional with diff or tasks."),
                "agent": text("Default: task"),
                "target": text("claude, codex, gemini or a custom one"),
                "role": word(agent_policy::Role::NAMES),
                "access": word(agent_policy::Access::NAMES),
                "allowed_tools": list("Narrows its tools: read, grep, glob, edit, write"),
                "model": id,
                "reasoning_effort": word(agent_policy::Thinking::NAMES),
                "timeout": number("Seconds that it may run. Default 900"),
                "schema": { "type": "object", "description": "JSON Schema for the answer" },
                "plan": flag("Ask for a plan only"),
                "diff": text(&format!("Adds a git diff: \"{CURRENT_CHANGE}\" for the current change, or BASE, or A...B")),
                "attach": list("Text files or images to add"),
                "add_dirs": list("More directories that it may read"),
                "isolate": flag("Write in a worktree, to apply later. Needs workspace_write"),
                "queue": flag("Wait for a slot if all are busy"),
                "cwd": id,
                "resume": text("A finished run's id: continue its conversation"),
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
            Self::Status => json!({
                "run_id": id, "offset": { "type": "integer" }, "view": word(&["result", "diff"]),
            }),
            Self::Wait => json!({
                "run_ids": list("At most 20"),
                "any": flag("Return when the first ends"),
                "timeout": number("Seconds. Default 50"),
            }),
            Self::Cancel => json!({ "run_id": id }),
            Self::Apply => {
                json!({ "run_id": id, "discard": flag("Drop the changes instead"), "undo": flag("Take back what a run changed in place"), "paths": list("Only these files or folders") })
            }
            Self::List => json!({ "query": text("Words to find in names and descriptions") }),
            Self::Events => json!({ "ack": list("Event ids to acknowledge first") }),
        };
        all.as_object().cloned().unwrap_or_default()
    }

    fn required(self) -> &'static [&'static str] {
        match self {
            Self::Status | Self::Cancel | Self::Apply => &["run_id"],
            Self::Wait => &["run_ids"],
            Self::Start | Self::List | Self::Events => &[],
        }
    }

    /// The main members. None is required, since a refusal has only `error`.
    fn result(self) -> Value {
        let of = |kind: &str| json!({ "type": kind });
        let optional = |kind: &str| json!({ "type": [kind, "null"] });
        let mut members = match self {
            Self::List => json!({ "agents": of("array"), "targets": of("array") }),
            Self::Events => json!({ "events": of("array") }),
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
            "destructiveHint": matches!(self, Self::Start | Self::Cancel | Self::Apply),
            "idempotentHint": self != Self::Start,
            "openWorldHint": self == Self::Start,
        })
    }
}

/// Every tool. `agents` is the list of agents that ends the description of `agent_start`.
pub(super) fn all(prefix: &str, agents: &str) -> Value {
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
