//! One child process: started confined, fed, read, and gone with all that it started.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use depute_sandbox::Rules;
use nix::unistd::Pid;

use super::bounded::Bounds;
use super::hidden_files::HiddenFiles;
use super::nested::NestedMcpListener;
use super::resources::RunResources;
use super::starter::Starter;
use super::tree;
use crate::boundary::kernel_rules;
use crate::readiness::poll_any_or;
use crate::run_spec::RunSpec;
use crate::{FailureKind, Outcome, Wake};
use crate::{Signals, os};
use depute_targets::{Invocation, Reply, Turn};

/// Output that comes in a burst is shown to readers once, this long after it began.
const SHOW_DELAY: Duration = Duration::from_millis(20);

/// What is the same for every child of one run.
pub(super) struct RunContext<'a> {
    pub(super) spec: &'a RunSpec,
    pub(super) resources: &'a RunResources,
    pub(super) starter: &'a Starter,
    pub(super) mcp_listener: Option<NestedMcpListener>,
    pub(super) hidden_files: RefCell<HiddenFiles>,
    signals: &'a Signals,
    deadline: Instant,
}

/// Takes what a child prints, and may reply.
pub(super) trait Listener {
    /// Learns the turn for which the child is about to start.
    fn begin(&mut self, _turn: &Turn) {}
    /// What to do with the child's input, now that all of it so far is written.
    fn reply(&mut self) -> Reply {
        Reply::Close
    }
    fn stdout(&mut self, bytes: &[u8]);
    fn stderr(&mut self, bytes: &[u8]);
    /// Takes whole lines about the commands of its shell.
    fn commands(&mut self, _lines: &[u8]) {}
    /// Whether there is news that [`show`](Self::show) has not shown.
    fn has_news(&self) -> bool {
        false
    }
    fn show(&mut self) {}
    /// When to stop waiting for the child to exit, if what it printed has settled the matter.
    fn enough_at(&self) -> Option<Instant> {
        None
    }
}

/// Why a child is gone.
pub(super) enum Exit {
    Itself(ExitStatus),
    /// Its listener had heard enough.
    Dismissed,
    /// The run is over, whatever the child said.
    Ended(Outcome),
}

impl<'a> RunContext<'a> {
    pub(super) fn new(
        spec: &'a RunSpec,
        resources: &'a RunResources,
        starter: &'a Starter,
        signals: &'a Signals,
        deadline: Instant,
    ) -> Self {
        Self {
            spec,
            resources,
            starter,
            mcp_listener: None,
            hidden_files: RefCell::default(),
            signals,
            deadline,
        }
    }

    /// Starts the children side by side. Returns once their whole trees are gone and all of their
    /// output has been heard. The error ends the run, whatever they said.
    pub(super) fn run(
        &self,
        turn: &Turn,
        calls: &mut [(Invocation, &mut dyn Listener)],
    ) -> Result<Vec<Exit>, Outcome> {
        let (mut children, mut statuses) = (Vec::new(), HashMap::new());
        let started = calls.iter_mut().try_for_each(|(call, listener)| {
            listener.begin(turn);
            let (pid, pipes) = start(turn, call)?;
            statuses.insert(pid, None);
            children.push((pid, pipes, &mut **listener));
            Ok(())
        });
        let exits = started.and_then(|()| {
            let each = children.iter_mut();
            each.map(|(pid, pipes, listener)| self.wait_for(*pid, pipes, *listener, &mut statuses))
                .collect()
        });
        for (_, pipes, listener) in children {
            self.end_tree(pipes, listener);
        }
        exits
    }

    /// As [`Self::run`], for one command that brings its own sandbox.
    pub(super) fn run_command(
        &self,
        command: Command,
        listener: &mut dyn Listener,
    ) -> Result<Exit, Outcome> {
        let failed = |error| {
            Outcome::failed(FailureKind::StartFailed, format!("Cannot start a command: {error}"))
        };
        let (pid, mut pipes) = spawn_with_pipes(command, "").map_err(failed)?;
        let exit = self.wait_for(pid, &mut pipes, listener, &mut HashMap::from([(pid, None)]));
        self.end_tree(pipes, listener);
        exit
    }

    /// What ends this run's own work with the disk.
    pub(super) fn bounds(&self) -> Bounds<'a> {
        Bounds {
            signals: self.signals,
            cancels: [self.resources.cancelled(), self.starter.gone()],
            deadline: self.deadline,
        }
    }

    fn end_tree(&self, mut pipes: Pipes, listener: &mut dyn Listener) {
        pipes.stdin = None;
        tree::end(|deadline| {
            pipes.pump([self.signals.wake()], deadline, listener);
            self.signals.interrupted();
        });
        self.mcp_listener
            .iter()
            .for_each(|own| own.hear_commands(|lines| listener.commands(lines)));
        pipes.drain(listener);
    }

    /// `statuses` has each child, since one may exit while another is waited for.
    fn wait_for(
        &self,
        pid: Pid,
        pipes: &mut Pipes,
        listener: &mut dyn Listener,
        statuses: &mut HashMap<Pid, Option<ExitStatus>>,
    ) -> Result<Exit, Outcome> {
        if let Some(status) = statuses[&pid] {
            return Ok(Exit::Itself(status));
        }
        let calls = self.mcp_listener.as_ref().map_or(Wake::Never, NestedMcpListener::wake);
        let commands =
            self.mcp_listener.as_ref().map_or(Wake::Never, NestedMcpListener::commands_wake);
        let mut hidden = self.hidden_files.borrow_mut();
        let mut show_at = None;
        loop {
            let (signals, resources) = (self.signals, self.resources);
            let wakes = [
                signals.wake(),
                resources.cancelled(),
                self.starter.gone(),
                calls,
                hidden.wake(),
                commands,
            ];
            let next = [show_at, listener.enough_at(), hidden.next_look()].into_iter().flatten();
            let [signalled, cancelled, starter_gone, has_call, hidden_changed, has_commands] =
                pipes.pump(wakes, next.fold(self.deadline, Instant::min), listener);
            if let Some(mcp_listener) = self.mcp_listener.as_ref().filter(|_| has_commands) {
                mcp_listener.hear_commands(|lines| listener.commands(lines));
            }
            let interrupted = signalled && self.signals.interrupted();
            if signalled {
                tree::reap(|exited, how| {
                    statuses.entry(exited).and_modify(|status| *status = status.or(Some(how)));
                });
            }
            let status = statuses[&pid];
            // A child that died of the same signal as its supervisor was cancelled, not at fault.
            if interrupted
                || cancelled
                || starter_gone
                || (status.is_some() && self.signals.interrupted())
            {
                return Err(Outcome::Cancelled);
            }
            let now = Instant::now();
            match status {
                Some(status) => return Ok(Exit::Itself(status)),
                None if listener.enough_at().is_some_and(|at| at <= now) => {
                    return Ok(Exit::Dismissed);
                }
                None if self.deadline <= now => return Err(Outcome::TimedOut),
                None if hidden_changed || hidden.next_look().is_some() => hidden.check()?,
                None => {}
            }
            if let Some(mcp_listener) = self.mcp_listener.as_ref().filter(|_| has_call) {
                mcp_listener.connect();
            }
            if show_at.take_if(|at| *at <= now).is_some() {
                listener.show();
            } else if listener.has_news() {
                show_at.get_or_insert(now + SHOW_DELAY);
            }
        }
    }
}

fn start<'c>(turn: &Turn, call: &'c Invocation) -> Result<(Pid, Pipes<'c>), Outcome> {
    let rules = kernel_rules(turn, call)
        .map_err(|why| Outcome::failed(FailureKind::SandboxUnavailable, why))?;
    spawn(turn, call, rules).map_err(|error| {
        let program = turn.job.program.path.display();
        let message = format!("Cannot start {program} in {}: {error}", turn.cwd.display());
        Outcome::failed(FailureKind::StartFailed, message)
    })
}

fn spawn<'c>(
    turn: &Turn,
    call: &'c Invocation,
    rules: Option<Rules>,
) -> io::Result<(Pid, Pipes<'c>)> {
    let (program, cwd) = (&turn.job.program.path, call.start_in.as_deref().unwrap_or(turn.cwd));
    let mut command =
        rules.map_or_else(|| Ok(Command::new(program)), |rules| rules.command(program, cwd))?;
    command
        .args(&call.args)
        .env_clear()
        .envs(call.environment(turn.job, cwd, &turn.folders.tmp))
        .current_dir(cwd);
    spawn_with_pipes(command, &call.stdin)
}

fn spawn_with_pipes(mut command: Command, input: &str) -> io::Result<(Pid, Pipes<'_>)> {
    os::end_with_parent(&mut command);
    let mut child = command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let open = |pipe: Option<OwnedFd>| {
        pipe.filter(|fd| rustix::io::ioctl_fionbio(fd, true).is_ok()).map(File::from)
    };
    let pipes = Pipes {
        stdin: open(child.stdin.take().map(Into::into)),
        outputs: [child.stdout.take().map(Into::into), child.stderr.take().map(Into::into)]
            .map(open),
        input: input.as_bytes().into(),
        sent: 0,
        buffer: vec![0; 64 << 10],
        _command: command,
    };
    Ok((Pid::from_raw(child.id().cast_signed()), pipes))
}

struct Pipes<'a> {
    stdin: Option<File>,
    outputs: [Option<File>; 2],
    /// What is being written to `stdin`, and how much of it has been.
    input: Cow<'a, [u8]>,
    sent: usize,
    buffer: Vec<u8>,
    /// Its rules hold files open, which must stay so while the child lives.
    _command: Command,
}

impl Pipes<'_> {
    /// Blocks once, moves what can be moved, and says which of `others` happened.
    fn pump<const N: usize>(
        &mut self,
        others: [Wake; N],
        until: Instant,
        listener: &mut dyn Listener,
    ) -> [bool; N] {
        if self.stdin.is_some() && self.sent == self.input.len() {
            match listener.reply() {
                Reply::Send(text) => (self.input, self.sent) = (text.into_bytes().into(), 0),
                Reply::Wait => {}
                Reply::Close => self.stdin = None,
            }
        }
        let stdin = self
            .stdin
            .as_ref()
            .filter(|_| self.sent < self.input.len())
            .map_or(Wake::Never, |pipe| Wake::Writable(pipe.as_fd()));
        let [stdout, stderr] = self
            .outputs
            .each_ref()
            .map(|pipe| pipe.as_ref().map_or(Wake::Never, |pipe| Wake::Readable(pipe.as_fd())));
        let ([has_room, has_output @ ..], happened) =
            poll_any_or([stdin, stdout, stderr], &others, Some(until));
        if has_room {
            self.feed();
        }
        for stream in (0..2).filter(|&stream| has_output[stream]) {
            self.read(stream, listener);
        }
        std::array::from_fn(|place| happened[place])
    }

    fn feed(&mut self) {
        match self.stdin.as_ref().map(|mut pipe| pipe.write(&self.input[self.sent..])) {
            Some(Ok(length)) => self.sent += length,
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.stdin = None,
        }
    }

    fn read(&mut self, stream: usize, listener: &mut dyn Listener) -> bool {
        let Some(pipe) = &mut self.outputs[stream] else { return false };
        match pipe.read(&mut self.buffer) {
            Ok(length @ 1..) if stream == 0 => listener.stdout(&self.buffer[..length]),
            Ok(length @ 1..) => listener.stderr(&self.buffer[..length]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            _ => self.outputs[stream] = None,
        }
        true
    }

    /// Reads what the pipes hold, and no more: a stranger that was handed one could write for ever.
    fn drain(&mut self, listener: &mut dyn Listener) {
        for stream in 0..2 {
            (0..256).all(|_| self.read(stream, listener));
        }
    }
}
