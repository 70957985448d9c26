//! Asks a vendor's CLI one question about the working directory: read-only, confined, and gone
//! with all of its processes after two minutes at most.
//!
//! ```sh
//! cargo run -p agent-exec --example ask -- codex "Where is the retry logic?"
//! ```

#![allow(clippy::print_stdout)]

use std::env;
use std::time::Duration;

use agent_exec::{Detach, Limits, Mode, Options, Runner, Store, Targets, Until};
use agent_policy::{Agent, Definition, Host, Parent, Request, Source, decide};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    agent_exec::serve_if_asked();
    let mut args = env::args().skip(1);
    let (target, question) = args.next().zip(args.next()).ok_or("usage: ask TARGET QUESTION")?;

    let targets =
        Targets::new(&Default::default(), &env::var_os("PATH").unwrap_or_default(), None)?;
    let system_prompt = "Answer from the code, and name the files.".to_owned();
    let guide = Definition { name: "guide".into(), system_prompt, ..Definition::default() };
    let mut request = Request::new(question, env::current_dir()?);
    (request.target, request.timeout) = (Some(target), Some(Duration::from_secs(120)));
    let host = Host::new(targets.profiles());
    let grant = decide(&request, &Agent::new(guide, Source::User), &Parent::default(), &host)?;

    let state = tempfile::tempdir()?;
    let (store, limits) = (Store::new(state.path()), Limits::default());
    let runner = Runner { store, limits, targets, detach: Detach::Exec, server: None };
    // An attended run lasts only as long as `started`, so Ctrl-C cancels it.
    let started = runner.start(runner.prepare(&grant, Options::default())?, Mode::Attended)?;
    runner.store.wait(std::slice::from_ref(&started.subject), Until::All, None, &[])?;

    let run = runner.store.view(&runner.store.record(started.subject.id())?)?;
    let why = run.error.map_or(run.state.name().to_owned(), |error| error.message);
    println!("{}", run.result.ok_or(why)?);
    Ok(())
}
