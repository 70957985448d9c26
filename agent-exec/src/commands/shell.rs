//! The tool `shell`, as the server of one run carries it out.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use agent_policy::{MAX_TIMEOUT, Shell};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::output::{BoundedOutput, Ran, heading};
use super::sandbox::{CommandSandbox, Output, Purpose};
use crate::{Environment, Error, Result, Wake, os, poll_any};

/// How long a command of the shell may take, unless its call says.
pub const SHELL_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs a child's commands in its run's sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShellTool {
    pub(crate) sandbox: CommandSandbox,
    /// What it may run.
    pub allows: Shell,
}

impl ShellTool {
    /// Returns when the command and all that it started are gone. It is ended at the `timeout`, and
    /// when `abandoned` happens. `log` gets the lines for the run's log.
    pub fn run(
        &self,
        env: &Environment,
        line: &str,
        (timeout, abandoned): (Duration, Wake),
        mut log: impl FnMut(&str),
    ) -> Result<Ran> {
        log(&heading(line));
        let words = self
            .allows
            .words_of(line)
            .inspect_err(|_| log("  refused\n"))
            .map_err(Error::Unenforceable)?;
        let mut command = match words {
            Some(words) => self.sandbox.command(env, (Purpose::Work, Output::Merged), words),
            None => self.sandbox.line(env, Purpose::Work, line),
        };
        os::end_with_parent(&mut command);
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());

        let (began, mut output, mut piece) =
            (Instant::now(), BoundedOutput::default(), [0; 16 << 10]);
        let mut run = || {
            let mut child = command.spawn()?;
            let (mut pipe, mut deadline) = (
                child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?,
                Some(began + timeout.min(MAX_TIMEOUT)),
            );
            let mut stop = abandoned;
            let is_stopped = loop {
                let [has_output, is_abandoned] =
                    poll_any([Wake::Readable(pipe.as_fd()), stop], deadline);
                if is_abandoned || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM)?;
                    (stop, deadline) = (Wake::Never, None);
                }
                match has_output.then(|| pipe.read(&mut piece)) {
                    Some(Ok(length @ 1..)) => output.push(&piece[..length]),
                    Some(_) => break deadline.is_none(),
                    None => {}
                }
            };
            child.wait().map(|status| status.code().filter(|_| !is_stopped))
        };
        let exit_code = run().map_err(Error::system("run the command"))?;
        let ran = Ran { exit_code, output: output.text(), duration: began.elapsed() };
        log(&ran.for_log());
        Ok(ran)
    }
}
