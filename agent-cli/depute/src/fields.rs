//! A job's fields, declared once. Flags, batch files and MCP parameters are made from
//! [`FIELDS`], and those of a review from [`REVIEW_FIELDS`].

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use agent_policy::{Access, Role, Thinking};
use serde_json::Value;

use crate::{Attachment, Order, span};

/// One thing that an order can say, and its name in each front end.
#[derive(Clone, Copy)]
pub struct Field {
    /// Its name as data.
    pub key: &'static str,
    /// Its values, and how one is put in an order.
    pub takes: Takes,
    /// Whether a task of a batch may have it.
    pub is_in_batches: bool,
    /// Its flag, unless a command line gives it in another way or not at all.
    pub flag: Option<Flag>,
    /// Its parameter over MCP, if a model may set it.
    pub parameter: Option<Parameter>,
}

/// A field on a command line.
#[derive(Clone, Copy)]
pub struct Flag {
    /// Its name, without the dashes.
    pub long: &'static str,
    /// Its letter.
    pub short: Option<char>,
    /// What the help calls its value.
    pub value_name: &'static str,
    /// Its line of help.
    pub help: &'static str,
}

/// A field in a tool call.
#[derive(Clone, Copy)]
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// What a model is told. Every word costs each caller tokens.
    pub description: &'static str,
}

/// Puts a text in an order, or says what is wrong with it.
pub type Parse = fn(&mut Order, &str) -> Result<(), String>;

/// The kinds of value, each with the function that puts one in an order.
#[derive(Clone, Copy)]
pub enum Takes {
    /// Yes or no.
    Switch(fn(&mut Order, bool)),
    /// Any text.
    Text(fn(&mut Order, String)),
    /// One of these words.
    Word(&'static [&'static str], Parse),
    /// A number, or a text that stands for one.
    Number(Parse),
    /// A list of tools or targets, which may be written with commas.
    Tools(fn(&mut Order, Vec<String>)),
    /// Any number of globs.
    Globs(fn(&mut Order, Vec<String>)),
    /// Any number of paths.
    Paths(fn(&mut Order, Vec<PathBuf>)),
    /// A schema, or the file that holds one.
    Schema(fn(&mut Order, Value)),
    /// A base or a range of revisions. With none it is the change at hand.
    Revisions(fn(&mut Order, String)),
}

impl Field {
    const fn new(key: &'static str, takes: Takes) -> Self {
        Self { key, takes, is_in_batches: true, flag: None, parameter: None }
    }

    const fn flag(self, long: &'static str, value_name: &'static str, help: &'static str) -> Self {
        Self { flag: Some(Flag { long, short: None, value_name, help }), ..self }
    }

    const fn short(mut self, letter: char) -> Self {
        if let Some(flag) = &mut self.flag {
            flag.short = Some(letter);
        }
        self
    }

    const fn parameter(self, name: &'static str, description: &'static str) -> Self {
        Self { parameter: Some(Parameter { name, description }), ..self }
    }

    const fn not_in_batches(self) -> Self {
        Self { is_in_batches: false, ..self }
    }
}

fn set<T>(place: &mut Option<T>, parsed: Result<T, impl ToString>) -> Result<(), String> {
    *place = Some(parsed.map_err(|error| error.to_string())?);
    Ok(())
}

/// Every field, in the order in which help lists them.
pub const FIELDS: &[Field] = &[
    Field::new("agent", Takes::Text(|order, name| order.agent = Some(name))).parameter("agent", "Default: task"),
    Field::new("prompt", Takes::Text(|order, text| order.request.prompt = text))
        .parameter("prompt", "The whole task. Optional with diff or tasks."),
    Field::new("context", Takes::Text(|order, text| order.context = Some(text).filter(|text| !text.trim().is_empty()))),
    Field::new("target", Takes::Text(|order, name| order.request.target = Some(name)))
        .flag("target", "TARGET", "A CLI such as claude or codex, or a target of your own. A comma list asks each of them, and isolates writers")
        .short('t')
        .parameter("target", "The CLI to run on"),
    Field::new("fallback", Takes::Tools(|order, targets| order.fallback = Some(targets)))
        .flag("fallback", "LIST", "Targets to try in turn if its own is out of quota, signed out, missing or without a sandbox")
        .parameter("fallback", "Targets to try if that one is out of quota"),
    Field::new("diff", Takes::Revisions(|order, spec| order.diff = Some(spec)))
        .flag("diff", "BASE", "Add the change under review: uncommitted work, or else the branch (with --fail-on, both). Or give BASE or A...B")
        .parameter("diff", "Adds a git diff: \".\" for the current change, or BASE, or A...B"),
    Field::new("attach", Takes::Paths(|order, paths| order.attachments = paths.into_iter().map(Attachment::File).collect()))
        .flag("attach", "FILE", "Add a text file or an image, or `-` for standard input. May be repeated")
        .parameter("attach", "Text files or images to add"),
    Field::new("add_dirs", Takes::Paths(|order, dirs| order.request.add_dirs = dirs))
        .flag("add-dir", "DIR", "Let it read this directory too. May be repeated")
        .parameter("add_dirs", "More directories that it may read"),
    Field::new("fail_on", Takes::Number(|order, text| set(&mut order.fail_on, depute_review::parse_priority(text))))
        .flag("fail-on", "PRIORITY", "Exit 5 on a finding of this priority or a worse one (0 is the worst, 3 the mildest)"),
    Field::new("access", Takes::Word(Access::NAMES, |order, word| set(&mut order.request.access, word.parse())))
        .flag("access", "ACCESS", "read_only (the default) or workspace_write")
        .parameter("access", "Default: read_only"),
    Field::new("isolate", Takes::Switch(|order, on| order.request.isolate = on))
        .flag("isolate", "", "Write in a git worktree, for `diff` and `apply` afterwards")
        .parameter("isolate", "Write in a worktree, to apply later. Needs workspace_write"),
    Field::new("check", Takes::Text(|order, line| order.request.check = Some(line)))
        .flag("check", "COMMAND", "Run this in a sandbox when the writer is done, and hand a failure back to it. The writer is isolated")
        .parameter("check", "A command that must pass when the writer is done, such as the tests. Isolates it"),
    Field::new("rounds", Takes::Number(|order, text| set(&mut order.request.rounds, text.parse().map_err(|_| "it must be a whole number"))))
        .flag("rounds", "N", "How often the check runs at most. The default is 3")
        .parameter("rounds", "The most checks. Default 3"),
    Field::new("shell", Takes::Switch(|order, on| order.request.shell = on))
        .flag("shell", "", "Let it run commands in a sandbox, with no network. A writer is isolated")
        .parameter("shell", "Let it run sandboxed commands, if the user allows that"),
    Field::new("role", Takes::Word(Role::NAMES, |order, word| set(&mut order.request.role, word.parse())))
        .flag("role", "ROLE", "worker, reviewer or advisor. The stricter of this and the agent's holds")
        .parameter("role", "Only a worker can write"),
    Field::new("model", Takes::Text(|order, name| order.request.model = Some(name)))
        .flag("model", "MODEL", "A model or an alias, with an optional :LEVEL. Of a comma list, each target takes its own")
        .short('m')
        .parameter("model", "Default: the agent's"),
    Field::new("thinking", Takes::Word(Thinking::NAMES, |order, word| set(&mut order.request.thinking, word.parse())))
        .flag("thinking", "LEVEL", "off, minimal, low, medium, high, xhigh, max or ultra")
        .parameter("reasoning_effort", "Default: the agent's"),
    Field::new("tools", Takes::Tools(|order, tools| order.request.tools = Some(tools)))
        .flag("tools", "LIST", "Narrow the tools to this comma list")
        .parameter("allowed_tools", "Narrows its tools: read, grep, glob, edit, write"),
    Field::new("timeout", Takes::Number(|order, text| set(&mut order.request.timeout, span::parse(text))))
        .flag("timeout", "SPAN", "Seconds, or a span such as 90s or 1h. The default is 15m")
        .parameter("timeout", "Seconds that it may run. Default 900"),
    Field::new("plan", Takes::Switch(|order, on| order.request.plan = on))
        .flag("plan", "", "Ask for a plan: read-only, and no other agents")
        .parameter("plan", "Ask for a plan only"),
    Field::new("schema", Takes::Schema(|order, schema| order.request.schema = Some(schema)))
        .flag("schema", "FILE", "JSON Schema or JTD for the answer, unless the agent has its own")
        .parameter("schema", "JSON Schema for the answer"),
    Field::new("web", Takes::Switch(|order, on| order.request.web = on)).flag("web", "", "Allow web search and fetch"),
    Field::new("queue", Takes::Switch(|order, on| order.queue = on))
        .flag("queue", "", "Wait for a slot instead of exiting 75")
        .parameter("queue", "Wait for a slot if all are busy")
        .not_in_batches(),
    Field::new("command", Takes::Text(|order, name| order.command = Some(name)))
        .flag("command", "NAME", "Take the task from this workflow command, with PROMPT as its arguments"),
    Field::new("cwd", Takes::Text(|order, dir| order.request.cwd = dir.into())).parameter("cwd", "Where it works"),
    Field::new("resume", Takes::Text(|order, id| order.resumes = Some(id)))
        .parameter("resume", "A finished run's id: continue its conversation")
        .not_in_batches(),
];

/// The fields of a review. One that a job has too is that same field, at most in other words.
pub static REVIEW_FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let shared =
        |key: &str| *FIELDS.iter().find(|field| field.key == key).expect("a job has this field");
    vec![
        shared("prompt").parameter("prompt", "What to pay attention to. Optional"),
        shared("diff")
            .flag("diff", "SPEC", "Review from BASE to your files, or the commits A...B. The default is the branch and the uncommitted work")
            .parameter("diff", "BASE or A...B. Default: the branch and uncommitted work"),
        Field::new("staged", Takes::Switch(|order, on| order.review.staged = on))
            .flag("staged", "", "Review what is staged")
            .parameter("staged", "Review what is staged"),
        Field::new("run", Takes::Text(|order, id| order.review.run = Some(id)))
            .flag("run", "ID", "Review what this run changed")
            .parameter("run", "Review what this run changed"),
        Field::new("path", Takes::Globs(|order, globs| order.review.paths = globs))
            .flag("path", "GLOB", "Review only these files or folders. May be repeated")
            .parameter("path", "Only these globs"),
        Field::new("exclude", Takes::Globs(|order, globs| order.review.exclude = globs))
            .flag("exclude", "GLOB", "Leave these files or folders out. May be repeated")
            .parameter("exclude", "Not these globs"),
        shared("target").flag("target", "LIST", "The panel's targets, as a comma list").short('t').parameter("target", "The panel: a comma list of targets"),
        shared("agent")
            .flag("agent", "LIST", "The panel's agents, each on each target. The default is bundled:reviewer")
            .parameter("agent", "A comma list. Default: bundled:reviewer"),
        Field::new("no_recheck", Takes::Switch(|order, on| order.review.no_recheck = on))
            .flag("no-recheck", "", "Skip the second look at each finding")
            .parameter("no_recheck", "Skip the second look"),
        shared("fail_on").flag("fail-on", "PRIORITY", "Exit 5 on a finding of this priority or a worse one (0 to 3), and 1 if any code was not read"),
        Field::new("max_runs", Takes::Number(|order, text| {
            set(&mut order.review.max_runs, text.parse().map(NonZeroUsize::get).map_err(|_| "it must be a whole number above 0"))
        }))
        .flag("max-runs", "N", "The ceiling on its runs, with retries and rechecks. The default is 120"),
        shared("model"),
        Field { parameter: None, ..shared("thinking") },
        shared("timeout").flag("timeout", "SPAN", "For each run: seconds, or a span such as 90s or 1h. The default is 15m").parameter("timeout", "Seconds for each run. Default 900"),
        Field { parameter: None, ..shared("attach") },
        Field { parameter: None, ..shared("add_dirs") },
        shared("cwd"),
        shared("resume").parameter("resume", "A review's id: recheck it, and review what changed since"),
    ]
});
