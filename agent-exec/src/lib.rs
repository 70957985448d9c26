//! Runs a granted job on a coding agent's CLI, confined and supervised, and keeps the truth about
//! how it ended.
//!
//! A [`Runner`] turns a [`Grant`](agent_policy::Grant) into a [`Job`] and starts it. The run then
//! belongs to a guard and a supervisor of its own, and outlives its starter. Any process can find
//! it through the [`Store`]: its [`Record`], its answer, its log and its changes. There is no daemon.
//!
//! ```
//! use agent_exec::{Detach, Limits, Mode, Options, Runner, State, Store, TargetSettings, Targets, Until};
//! use agent_policy::{Agent, Definition, Host, Parent, Request, Source, decide};
//!
//! agent_exec::serve_if_asked();
//! let dir = tempfile::tempdir()?;
//! let shout = ["tr", "a-z", "A-Z"].map(String::from).to_vec();
//! let settings = [("shout".into(), TargetSettings { command: Some(shout), ..Default::default() })];
//! let targets = Targets::new(&settings.into(), "/usr/bin:/bin".as_ref(), None)?;
//!
//! let agent = Agent::new(Definition { name: "crier".into(), ..Default::default() }, Source::User);
//! let request = Request { target: Some("shout".into()), ..Request::new("hear ye", "/usr") };
//! let grant = decide(&request, &agent, &Parent::default(), &Host::new(targets.profiles()))?;
//!
//! let store = Store::new(dir.path());
//! let runner = Runner { store, targets, limits: Limits::default(), detach: Detach::Exec, server: None };
//! let run = runner.start(runner.prepare(&grant, Options::default())?, Mode::Background)?.subject;
//! runner.store.wait(&[run.clone()], Until::All, None, &[])?;
//!
//! let view = runner.store.view(&runner.store.record(run.id())?)?;
//! assert_eq!(view.state, State::Completed);
//! assert_eq!(view.result.as_deref().map(str::trim), Some("HEAR YE"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ancestry;
mod boundary;
mod commands;
mod error;
mod os;
mod readiness;
mod record;
mod run_id;
mod run_spec;
mod runner;
mod signals;
mod store;
mod supervise;

pub use agent_admission::{Busy, Limits};
pub use ancestry::inside_a_run;
pub use boundary::Privacy;
pub use commands::{Ran, SHELL_TIMEOUT, ShellTool};
pub use depute_sandbox::{confinement, enclosure_limits, has_exceptions};
pub use depute_targets::{
    Activity, Checkup, Environment, Failure, FailureKind, Image, Lines, MAX_ANSWER_BYTES, Server,
    Skill, TargetSettings, Targets, Usage, parse_json_line, shorten,
};
pub use error::{Error, Result};
pub use os::Watch;
pub use readiness::{Wake, poll_any};
pub use record::{Answer, Attempt, CheckRound, Ending, Outcome, Record, State};
pub use run_id::RunId;
pub use runner::{Coordinated, Job, Mode, Options, Preview, Runner, Started, title_of};
use signals::Signals;
pub use store::{
    Applied, Batch, BatchTask, CANCEL_PATIENCE, Changes, Event, Landing, LogReader, RETENTION,
    RunView, Settled, Store, Subject, Swept, Until, Waiter,
};
pub use supervise::{
    Caller, Coordinate, Coordinator, Detach, Files, NestedCaller, relay, serve_if_asked, serve_with,
};
