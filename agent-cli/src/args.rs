//! The command line. The command reference and the man pages are generated from it.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use depute::review::Format;
use depute::store::State;
use depute::{Kind, Problem, Result, span};

use crate::field_flags::FieldFlags;

const EXAMPLES: &str = "Examples:
  depute review --target claude,codex
  depute run explore \"How are sessions stored?\"
  depute start task \"Add a --quiet flag\" --access workspace_write --isolate

An ID is a run's id, a unique prefix of it, or `last`.";

/// Hand one bounded job to another coding agent
#[derive(Debug, Parser)]
#[command(name = "depute", bin_name = "depute", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// Work in this directory
    #[arg(short = 'C', long = "cwd", value_name = "DIR", global = true, display_order = 100)]
    pub(crate) dir: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run an agent and print its answer. Ctrl-C cancels it
    Run(NewRun),
    /// Start an agent in the background and print the run's id
    Start(NewRun),
    /// Have a panel review a change of any size, and give one verdict
    Review(Review),
    /// Continue a finished run's conversation with no more rights than it had, or repeat a review on what has changed
    Resume(Resume),
    /// Run the tasks of a YAML or JSON file, queued through the limits
    Batch(Batch),
    /// Show where a run stands, and its latest activity
    Status(One),
    /// Print a finished run's answer
    Result(Answer),
    /// Block until runs end, then print their answers
    Wait(Wait),
    /// Print what a run said and did
    Logs(Logs),
    /// Give a live run a message, which it takes up after its current turn
    Send(Message),
    /// End a run and all of its processes
    Cancel(One),
    /// List runs, newest first
    Runs(Runs),
    /// Watch the runs, the queue and the limits live. With --json, print one snapshot
    Top,
    /// Print a writer's changes as a patch, even while it works
    Diff(One),
    /// Run a command in the sandbox of an isolated run
    Exec(Exec),
    /// Merge an isolated run's changes into your files, all or nothing
    Apply(Land),
    /// Take back what a run changed in place, all or nothing. Your later edits stay
    Undo(Land),
    /// Drop an isolated run's changes
    Discard(One),
    /// List this project's finished background runs that are not acknowledged
    Events(Events),
    /// List, show, check and create agent definitions
    #[command(subcommand)]
    Agents(Agents),
    /// List and show workflow commands, for `run --command`
    #[command(subcommand)]
    Commands(Workflows),
    /// Check each CLI, the confinement, the settings and the agent files, without a model call
    Doctor,
    /// Register depute as an MCP server with Claude Code, Codex or Gemini CLI
    Setup(Setup),
    /// Serve the MCP tools on standard input and output
    Mcp(Mcp),
    /// Remove old runs. Changes that are not applied are always kept
    Gc(Gc),
    /// Print a completion script for a shell
    Completions(Completions),
    /// Write the man pages
    Man(Man),
}

impl Command {
    /// The value of `--format`, for the commands that have it.
    fn format(&self) -> Option<Format> {
        match self {
            Self::Review(Review { format, .. })
            | Self::Resume(Resume { format, .. })
            | Self::Result(Answer { format, .. })
            | Self::Wait(Wait { format, .. }) => format.format,
            _ => None,
        }
    }
}

impl Cli {
    /// How a review is to be printed. `--json` and `--format json` are the same.
    pub(crate) fn format(&self) -> Format {
        if self.json { Format::Json } else { self.command.format().unwrap_or_default() }
    }
}

#[derive(Debug, Args)]
pub(crate) struct NewRun {
    /// An agent's name. `bundled:NAME`, `user:NAME` and `PLUGIN:NAME` reach one that is shadowed
    pub(crate) agent: String,
    #[command(flatten)]
    pub(crate) job: JobFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Resume {
    /// The run or the review to follow up
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) job: JobFlags,
    /// Print the new run's id and return
    #[arg(long)]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) format: FormatFlag,
}

#[derive(Debug, Args)]
pub(crate) struct Review {
    #[command(flatten)]
    pub(crate) job: JobFlags<true>,
    /// Print the review's id and return
    #[arg(long)]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) format: FormatFlag,
}

#[derive(Debug, Args)]
pub(crate) struct FormatFlag {
    /// How to print a review
    #[arg(long, value_parser = PossibleValuesParser::new(Format::NAMES).try_map(|name| name.parse::<Format>()))]
    pub(crate) format: Option<Format>,
}

#[derive(Debug, Args)]
pub(crate) struct Answer {
    /// A run's id, a unique prefix of it, or `last`
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) format: FormatFlag,
}

#[derive(Debug, Args)]
pub(crate) struct JobFlags<const OF_A_REVIEW: bool = false> {
    /// The task, or `-` to read it from standard input. A review needs none
    #[arg(allow_hyphen_values = true)]
    pub(crate) prompt: Option<String>,
    /// More words of the task, or more arguments for --command
    #[arg(value_name = "WORDS")]
    pub(crate) words: Vec<String>,
    #[command(flatten)]
    pub(crate) fields: FieldFlags<OF_A_REVIEW>,
    #[command(flatten)]
    pub(crate) caller: CallerFlags,
    /// Show what would run, and start nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Debug, Args)]
pub(crate) struct CallerFlags {
    /// The agents that the caller may start: `*`, a comma list, or empty. Replaces DEPUTE_SPAWNS
    #[arg(long, value_name = "LIST")]
    pub(crate) spawns: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Batch {
    /// The file, or `-` for standard input
    pub(crate) file: PathBuf,
    /// How many tasks are queued or running at a time. The default is max_active
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<std::num::NonZeroUsize>,
    /// Print the batch's id and return. `status`, `wait`, `result` and `cancel` take it
    #[arg(long)]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) caller: CallerFlags,
    /// Check every task and show what would run, and start nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Debug, Args)]
pub(crate) struct One {
    /// A run's id, a unique prefix of it, or `last`
    pub(crate) id: String,
}

#[derive(Debug, Args)]
pub(crate) struct Message {
    /// A run's id, a unique prefix of it, or `last` for this project's
    pub(crate) id: String,
    /// What to tell it, or `-` to read that from standard input
    #[arg(value_name = "MESSAGE", allow_hyphen_values = true)]
    pub(crate) text: String,
}

#[derive(Debug, Args)]
pub(crate) struct Land {
    /// A run's id, a unique prefix of it, or `last` for this project's
    pub(crate) id: String,
    /// Only the changes to these files or folders
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Change the project that you are in, though the run began in another or on another branch
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Wait {
    /// The runs or batches to wait for
    #[arg(required = true, value_name = "ID")]
    pub(crate) ids: Vec<String>,
    /// Return when the first one ends, and print that one
    #[arg(long)]
    pub(crate) any: bool,
    /// Give up after this long and exit 75. The runs go on
    #[arg(long, value_name = "SPAN", value_parser = span::parse)]
    pub(crate) timeout: Option<Duration>,
    #[command(flatten)]
    pub(crate) format: FormatFlag,
}

#[derive(Debug, Args)]
pub(crate) struct Logs {
    /// A run's id, a unique prefix of it, or `last`
    pub(crate) id: String,
    /// Keep printing until the run ends
    #[arg(short, long)]
    pub(crate) follow: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Runs {
    /// Only these states: queued, running, completed, failed, timed_out, cancelled
    #[arg(long, value_delimiter = ',', value_parser = state)]
    pub(crate) state: Vec<State>,
    /// Only this agent's runs
    #[arg(long)]
    pub(crate) agent: Option<String>,
    /// Only the runs on this target
    #[arg(short, long)]
    pub(crate) target: Option<String>,
    /// Only the runs of the project that holds DIR, or the working directory
    #[arg(long, value_name = "DIR", num_args = 0..=1)]
    pub(crate) project: Option<Option<PathBuf>>,
    /// Only runs that began within this span, such as 2h or 7d
    #[arg(long, value_name = "SPAN", value_parser = span::parse)]
    pub(crate) since: Option<Duration>,
    /// How many to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    pub(crate) limit: usize,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    pub(crate) all: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Events {
    /// Keep printing events as they come. With --json, one object a line
    #[arg(short, long)]
    pub(crate) follow: bool,
    #[command(subcommand)]
    pub(crate) action: Option<EventsAction>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum EventsAction {
    /// Acknowledge events, so that they are not listed again
    Ack {
        /// The events
        #[arg(value_name = "EVENT_ID", required_unless_present = "all")]
        ids: Vec<String>,
        /// Every event of this project
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum Agents {
    /// List the agents that can be run here
    List,
    /// Show where an agent comes from, what it shadows and what it would get on each target
    Show {
        /// The agent
        name: String,
    },
    /// Report each problem of agent files. Exits 4 if a file can't be loaded
    Check {
        /// Files or folders. The default is every file that discovery meets
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Exit 4 on warnings too
        #[arg(long)]
        strict: bool,
    },
    /// Write a starting file for a new agent. Never overwrites
    New {
        /// Its name
        name: String,
        /// Start from a copy of this agent
        #[arg(long, value_name = "AGENT")]
        from: Option<String>,
        /// Put it among your own agents instead of the project's
        #[arg(long)]
        user: bool,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum Workflows {
    /// List the workflow commands that can be used here
    List,
    /// Show a workflow command's template
    Show {
        /// The command
        name: String,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Setup {
    /// The CLI that is to delegate
    #[arg(value_parser = PossibleValuesParser::new(depute::mcp_clients()))]
    pub(crate) client: String,
    /// Take the registration out again
    #[arg(long)]
    pub(crate) remove: bool,
    /// Let that CLI's model give runs a sandboxed shell
    #[arg(long, conflicts_with = "remove")]
    pub(crate) allow_shell: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Exec {
    /// A run's id, a unique prefix of it, or `last`
    pub(crate) id: String,
    /// The program and its arguments. No shell reads them
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub(crate) words: Vec<std::ffi::OsString>,
}

#[derive(Debug, Args)]
pub(crate) struct Mcp {
    #[command(flatten)]
    pub(crate) caller: CallerFlags,
    /// The schema for answers that have none from their agent or their call
    #[arg(long, value_name = "FILE")]
    pub(crate) schema: Option<PathBuf>,
    /// The caller is in plan mode, so every run is, and none may write
    #[arg(long)]
    pub(crate) plan: bool,
    /// Let the calling model give runs a sandboxed shell
    #[arg(long)]
    pub(crate) allow_shell: bool,
    /// Put this before each tool's name
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    pub(crate) tool_prefix: String,
    /// Relay to this supervisor's socket
    #[arg(long, hide = true)]
    pub(crate) via: Option<PathBuf>,
    /// Serve this run, for its supervisor
    #[arg(long, hide = true)]
    pub(crate) for_run: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Gc {
    /// Remove runs that ended longer ago than this. The default is 14d
    #[arg(long, value_name = "SPAN", value_parser = span::parse)]
    pub(crate) older_than: Option<Duration>,
}

#[derive(Debug, Args)]
pub(crate) struct Completions {
    /// The shell
    pub(crate) shell: clap_complete::Shell,
}

#[derive(Debug, Args)]
pub(crate) struct Man {
    /// The folder to write them to
    #[arg(value_name = "DIR")]
    pub(crate) folder: PathBuf,
}

fn state(text: &str) -> Result<State, String> {
    let found = State::ALL.into_iter().find(|state| state.name() == text.replace('-', "_"));
    found.ok_or_else(|| format!("the states are {}", State::ALL.map(State::name).join(", ")))
}

/// Bad usage is returned only when `--json` was given. Otherwise clap prints it and exits.
pub(crate) fn parse() -> Result<Cli> {
    Cli::try_parse().map_err(|error| {
        if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
            error.exit();
        }
        Problem::new(Kind::Usage, error.to_string().trim_start_matches("error: ").trim_end())
    })
}
