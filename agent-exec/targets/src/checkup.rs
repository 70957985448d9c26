//! Whether a target is ready, found out without a model call.

use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::inheritance::outside_projects;
use crate::version::is_before;
use crate::{Environment, Targets};

const PATIENCE: Duration = Duration::from_secs(20);

/// The state of an installed vendor's CLI.
#[derive(Clone, Debug)]
pub struct Checkup {
    /// What it gives as its version.
    pub version: Option<String>,
    /// The version that depute is tested with.
    pub tested_version: &'static str,
    /// The oldest version that it is tested with.
    pub oldest_version: &'static str,
    /// Whether it has credentials. Only a model call could tell whether they are still good.
    pub signed_in: bool,
    /// False if it has a sandbox of its own that can't start here.
    pub sandbox_starts: bool,
    /// How to sign in, as a sentence.
    pub sign_in: &'static str,
}

impl Checkup {
    /// Whether it is older than every tested version, and so may lack a flag.
    pub fn is_older(&self) -> bool {
        self.version.as_deref().is_some_and(|own| is_before(own, self.oldest_version))
    }
}

impl Targets {
    /// Where the target's program is, if it was found.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.program(name).ok().map(|program| program.path)
    }

    /// Asks the CLI about itself. `None` for a custom target, and for one that is not installed.
    pub fn checkup(&self, env: &Environment, name: &str) -> Option<Checkup> {
        let driver = self.driver(name).filter(|driver| !driver.facts().is_custom())?;
        let (path, env) = (self.path(name)?, &self.environment(env, name));
        let printed = ask(env, &path, &["--version"]).unwrap_or_default();
        let version = printed.split_whitespace().find(|word| word.starts_with(char::is_numeric));
        Some(Checkup {
            version: version.map(str::to_owned),
            tested_version: driver.facts().tested_version,
            oldest_version: driver.facts().oldest_version,
            signed_in: driver.is_signed_in(env, &|args| ask(env, &path, args)),
            sandbox_starts: driver
                .sandbox_probe()
                .is_none_or(|args| ask(env, &path, args).is_some()),
            sign_in: driver.facts().sign_in,
        })
    }
}

fn ask(env: &Environment, program: &Path, args: &[&str]) -> Option<String> {
    let mut command = outside_projects(env, program);
    command.args(args).process_group(0);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (mut stdout, deadline) = (child.stdout.take()?, Instant::now() + PATIENCE);
    let (mut printed, mut piece) = (Vec::new(), [0; 4096]);
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        let left = PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX);
        let ready = poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::POLLIN)], left);
        if printed.len() > 1 << 20 || ready == Ok(0) {
            let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
            break;
        }
        let Ok(length @ 1..) = stdout.read(&mut piece) else { break };
        printed.extend_from_slice(&piece[..length]);
    }
    child.wait().ok()?.success().then(|| String::from_utf8_lossy(&printed).into_owned())
}
