//! The `depute` library, called in this process with nothing set but the user's variables.

#![allow(clippy::unwrap_used)]

use depute::store::{Changes, State};
use depute::{Access, Attachment, Caller, Depute, Environment, Kind, Mode, Order};
use fixtures::{Sandbox, Step};

const DEPUTE: &str = env!("CARGO_BIN_EXE_depute");

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(DEPUTE);
    sandbox.misbehaving_target("echo", ["echo"]).config("default_target = 'echo'").sample_repo();
    sandbox
}

fn caller_with(sandbox: &Sandbox, more: &[(&str, &str)]) -> Caller {
    let mut command = sandbox.depute();
    let variables = command.envs(more.iter().copied()).get_envs();
    let env: Environment = variables.filter_map(|(name, value)| Some((name, value?))).collect();
    Caller::new(env).in_dir(sandbox.project())
}

fn open(caller: Caller) -> Depute {
    Depute::open(caller).unwrap().supervised_by(DEPUTE)
}

fn depute(sandbox: &Sandbox) -> Depute {
    open(caller_with(sandbox, &[]))
}

fn on(target: &str) -> Order {
    let mut order = Order::new("task", "go");
    order.request.target = Some(target.into());
    order
}

fn writer(mut order: Order) -> Order {
    order.request.access = Some(Access::WorkspaceWrite);
    order
}

fn run(depute: &Depute, order: Order) -> depute::store::RunView {
    depute.start(depute.authorize(order).unwrap(), Mode::Attended).unwrap().wait().unwrap()
}

#[test]
fn a_real_cli_answers_and_resumes_read_only_and_without_the_projects_secrets() {
    let sandbox = sandbox().with_model();
    let secret = sandbox.write(".env", "KEY=SECRET");
    sandbox.model().script([fixtures::Cli::Claude.open(secret), Step::text("FIRST-ANSWER")]);
    let depute = depute(&sandbox);
    assert!(depute.agents().unwrap().entries.iter().any(|entry| entry.definition.name == "task"));

    let first = run(&depute, on("claude"));
    assert_eq!((first.result.as_deref(), first.access), (Some("FIRST-ANSWER"), Access::ReadOnly));
    assert_eq!(run(&depute, Order::follow_up(&first.run_id, "more")).conversation, first.run_id);
    assert!(sandbox.model().requests().iter().all(|request| !request.text().contains("SECRET")));
    let wider = depute.authorize(writer(Order::follow_up("last", "more")));
    assert_eq!(wider.unwrap_err().kind, Kind::Policy);
}

#[test]
fn a_run_gets_the_callers_variables_and_none_of_this_processs() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("env", ["env"]);
    let depute = open(caller_with(&sandbox, &[("GIVEN", "yes"), ("MY_TOKEN", "hidden")]));
    let seen = run(&depute, on("env")).result.unwrap();
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert!(
        seen.contains("GIVEN=yes") && !seen.contains("hidden") && !seen.contains("CARGO"),
        "{seen}"
    );
}

#[test]
fn no_spelling_of_home_or_the_state_can_be_written() {
    let sandbox = sandbox();
    std::os::unix::fs::symlink(sandbox.home(), sandbox.project().join("link")).unwrap();
    for dir in ["../home", "link", "..", "../depute"] {
        let mut order = writer(on("echo"));
        order.request.cwd = dir.into();
        assert_eq!(depute(&sandbox).authorize(order).unwrap_err().kind, Kind::Policy, "{dir}");
    }
}

#[test]
fn a_caller_is_held_to_its_depth_its_spawns_and_its_roots() {
    let sandbox = sandbox();
    let refusal = |caller, order| open(caller).authorize(order).unwrap_err().kind;
    let plain = || caller_with(&sandbox, &[]);
    assert_eq!(refusal(caller_with(&sandbox, &[("DEPUTE_DEPTH", "1")]), on("echo")), Kind::TooDeep);
    assert_eq!(
        refusal(caller_with(&sandbox, &[("DEPUTE_SPAWNS", "plan")]), on("echo")),
        Kind::Policy
    );
    assert_eq!(refusal(plain().read_only(), writer(on("echo"))), Kind::Policy);

    let mut order = on("echo");
    order.attachments.push(Attachment::File(sandbox.write("../outside/notes.txt", "mine")));
    assert!(open(plain()).authorize(order.clone()).is_ok());
    assert_eq!(refusal(plain().as_model(Some(Vec::new())).unwrap(), order), Kind::Policy);
}

#[test]
fn the_users_limits_hold_and_dropping_an_attended_run_cancels_it() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("slow", ["hang"]).config("[limits]\nmax_active = 1");
    let depute = depute(&sandbox);
    let start = || depute.start(depute.authorize(on("slow")).unwrap(), Mode::Attended);
    let first = start().unwrap();
    assert_eq!(start().unwrap_err().kind, Kind::Busy);

    let (store, subject) = (depute.runs().store(), [first.subject().clone()]);
    drop(first);
    let deadline = depute::span::deadline(fixtures::DEADLINE);
    assert!(store.wait(&subject, depute::waiting::Until::All, deadline, &[]).unwrap());
    assert_eq!(store.state(&subject[0]).unwrap(), State::Cancelled);
}

#[test]
fn writers_on_several_targets_are_isolated_and_one_is_applied() {
    let sandbox = sandbox();
    let targets = ["a", "b"].map(String::from);
    for name in &targets {
        sandbox.misbehaving_target(name, ["write", "note.txt", name, "print", "done"]);
    }
    let depute = depute(&sandbox);
    let tasks =
        depute.authorize_all(writer(Order::new("task", "go")).on_each_target(&targets)).unwrap();
    let batch = depute.start_batch(tasks, None, Mode::Background).unwrap().wait().unwrap();
    assert!(batch.state() == State::Completed && !sandbox.project().join("note.txt").exists());

    let (runs, chosen) = (depute.runs(), &batch.tasks[1].record);
    let reader = open(caller_with(&sandbox, &[]).read_only());
    assert_eq!(reader.runs().apply(chosen, Vec::new(), false).unwrap_err().kind, Kind::Policy);
    runs.apply(chosen, Vec::new(), false).unwrap();
    assert_eq!(sandbox.read("note.txt"), "b");
    assert_eq!(runs.store().changes(chosen).unwrap(), Some(Changes::Applied));
    assert_eq!(runs.events().unwrap().len(), 2);
}

#[test]
fn orders_get_the_checks_that_the_commands_make() {
    let sandbox = sandbox();
    let twice = vec![("a".to_owned(), on("echo")), ("a".to_owned(), on("echo"))];
    assert!(depute(&sandbox).authorize_all(twice).unwrap_err().message.contains("Two tasks"));
    let mut order = Order::new("reviewer", "go");
    order.fail_on = Some(9);
    assert!(depute(&sandbox).authorize(order).unwrap_err().message.contains("a priority is"));
}

#[test]
fn a_host_that_would_not_serve_is_never_started_again() {
    let sandbox = sandbox();
    let depute = Depute::open(caller_with(&sandbox, &[])).unwrap();
    let problem = depute.start(depute.authorize(on("echo")).unwrap(), Mode::Attended).unwrap_err();
    assert!(problem.message.contains("serve_if_asked"), "{problem}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_host_keeps_its_arguments_and_its_signals() {
    let own = || {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = |name| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .map(|mask| u64::from_str_radix(mask.trim(), 16))
        };
        // The C library has handlers of its own above the standard signals.
        let masks = ["SigBlk:", "SigIgn:", "SigCgt:"]
            .map(|name| mask(name).unwrap().unwrap() & 0x7fff_ffff);
        (masks, std::fs::read("/proc/self/cmdline").unwrap())
    };
    let (sandbox, before) = (sandbox(), own());
    assert_eq!(run(&depute(&sandbox), on("echo")).state, State::Completed);
    assert_eq!(own(), before);
    assert_eq!(std::fs::read_to_string("/proc/thread-self/children").unwrap(), "");
}
