//! A gate in a scratch directory, and jobs that are real processes: this test binary, run again.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use agent_admission::{BirthToken, Error, Gate, Lifeline, Limits, Tether, Ticket};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, signal};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, Uid, setuid};
use tempfile::TempDir;

pub(crate) struct Scene {
    pub(crate) gate: Gate,
    pub(crate) dir: PathBuf,
    limits: Limits,
    _scratch: TempDir,
}

/// Limits under which only the slots matter.
pub(crate) fn slots(max_active: usize) -> Limits {
    Limits { max_active, max_starts: 1_000_000, ..Limits::default() }
}

impl Scene {
    /// Every test starts with this. In a job's process it takes orders instead, and never returns.
    pub(crate) fn new(limits: Limits) -> Self {
        Self::in_folder(&"a long path, with spaces and açcénts ".repeat(4), limits)
    }

    /// As [`new`](Self::new), with the gate in a folder of this name.
    pub(crate) fn in_folder(name: &str, limits: Limits) -> Self {
        if let (Ok(dir), Ok(limits)) = (env::var("JOB_GATE"), env::var("JOB_LIMITS")) {
            take_orders(dir.into(), serde_json::from_str(&limits).unwrap());
        }
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join(name);
        Self { gate: Gate::new(&dir, limits), dir, limits, _scratch: scratch }
    }

    pub(crate) fn job(&self) -> Job {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("--test-threads=1").stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
        command.env("JOB_GATE", &self.dir);
        command.env("JOB_LIMITS", serde_json::to_string(&self.limits).unwrap());
        Job { child: command.spawn().unwrap(), line: BufReader::new(ours) }
    }

    pub(crate) fn holder(&self) -> Job {
        let mut job = self.job();
        assert_eq!(job.ask("admit"), "Admitted");
        job
    }

    pub(crate) fn waiter(&self) -> Job {
        let mut job = self.job();
        assert_eq!(job.ask("enqueue"), "Queued");
        job.tell("wait");
        job
    }

    /// Asks for a slot from the test's own process.
    pub(crate) fn admit(&self, holders: &[BirthToken]) -> Result<Ticket, Error> {
        let ticket = self.gate.ticket()?;
        ticket.admit(holders).map(|()| ticket)
    }

    /// The active and the queued.
    pub(crate) fn counts(&self) -> (usize, usize) {
        let snapshot = self.gate.snapshot().unwrap();
        (snapshot.active, snapshot.queued)
    }

    /// Each pipe, and after it its socket.
    pub(crate) fn lifelines(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.dir.join("lifelines")).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// Runs `during` while no job is, or can get, inside an update.
    pub(crate) fn locked<T>(&self, during: impl FnOnce() -> T) -> T {
        let dir = File::open(&self.dir).unwrap();
        dir.lock().unwrap();
        let value = during();
        dir.unlock().unwrap();
        value
    }
}

/// Dropping it kills the process.
pub(crate) struct Job {
    child: Child,
    line: BufReader<UnixStream>,
}

impl Job {
    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn tell(&mut self, order: &str) {
        self.line.get_ref().write_all(format!("{order}\n").as_bytes()).unwrap();
    }

    pub(crate) fn reply(&mut self) -> String {
        (&mut self.line).lines().next().expect("the job died").unwrap()
    }

    pub(crate) fn ask(&mut self, order: &str) -> String {
        self.tell(order);
        self.reply()
    }

    pub(crate) fn is_silent(&self) -> bool {
        let mut fds = [PollFd::new(self.line.get_ref().as_fd(), PollFlags::POLLIN)];
        poll(&mut fds, PollTimeout::ZERO).unwrap() == 0
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pid() as i32);
        kill(pid, signal).unwrap();
        if signal == Signal::SIGSTOP {
            waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn take_orders(dir: PathBuf, limits: Limits) -> ! {
    let line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap());
    let reply = |text: &str| (&line).write_all(format!("{text}\n").as_bytes()).unwrap();
    let (gate, me) = (Gate::new(&dir, limits), [BirthToken::current()]);
    let mut held = None;
    for order in BufReader::new(&line).lines().map_while(Result::ok) {
        let mut obey = || -> Result<String, Error> {
            Ok(match order.as_str() {
                "admit" => held.insert(gate.ticket()?).admit(&me).map(|()| "Admitted")?.into(),
                "enqueue" => format!("{:?}", held.insert(gate.ticket()?).enqueue(&me)?),
                "wait" => format!("{:?}", held.as_ref().unwrap().wait_turn(&[line.as_fd()])?),
                "churn" => {
                    reply("Churning");
                    loop {
                        gate.ticket()?.admit(&me)?;
                    }
                }
                other => {
                    match other {
                        "ready" => {}
                        "ticket" => held = Some(gate.ticket()?),
                        "release" => held.as_ref().unwrap().release(),
                        "ring-the-departed" => ring_the_departed(dir.with_file_name("bell")),
                        "fill-disk" => {
                            SigSet::from(Signal::SIGXFSZ).thread_block().unwrap();
                            setrlimit(Resource::RLIMIT_FSIZE, 40, 40).unwrap();
                        }
                        "give-up-root" if Uid::effective().is_root() => {
                            setuid(65534.into()).unwrap()
                        }
                        "give-up-root" => {}
                        _ => panic!("no such order: {other}"),
                    }
                    "Done".into()
                }
            })
        };
        reply(&obey().unwrap_or_else(|error| error.to_string()));
    }
    process::exit(0)
}

#[allow(unsafe_code)]
fn ring_the_departed(path: PathBuf) {
    // SAFETY: the default action is no handler.
    unsafe { signal(Signal::SIGPIPE, SigHandler::SigDfl) }.unwrap();
    let lifeline = Lifeline::create(&path).unwrap();
    let tether = Tether::open(&path).unwrap().unwrap();
    drop(lifeline);
    tether.ring();
}
