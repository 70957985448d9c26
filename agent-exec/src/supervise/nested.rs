//! Letting a confined child start runs and use its shell, through its supervisor.
//!
//! The child's MCP server is only a [`relay`] to a socket. For each connection the supervisor
//! starts the real server itself: outside the child's confinement, inside the run's process tree,
//! and bound to the run's grant.

use std::cell::RefCell;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use agent_admission::{Liveness, socket_dir};
use agent_policy::Parent;
use nix::unistd::{getpid, getppid};
use serde::{Deserialize, Serialize};

use super::preparation::Workplace;
use crate::ancestry::{SUPERVISOR, line_of};
use crate::run_spec::RunSpec;
use crate::store::{RunDir, make_dir, write_private};
use crate::{Error, Lines, RunId, ShellTool, Store, Wake, os};
use depute_targets::Server;

/// The run on whose behalf a server acts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedCaller {
    /// The run.
    pub run_id: RunId,
    /// Its rights, which bound all that it starts.
    pub parent: Parent,
    /// Its shell, if it has one.
    #[serde(default)]
    pub shell: Option<ShellTool>,
}

const CALLER_FILE: &str = "caller.json";

impl NestedCaller {
    /// The rights of the run `id`, for a server that its supervisor has started. No argument and no
    /// variable is believed, since any child could run the server with its own.
    pub fn of_supervised_run(store: &Store, id: &str) -> crate::Result<Self> {
        let refused = || Error::NotSupervised(id.to_owned());
        let record = RunId::parse(id).and_then(|id| store.record(&id).ok()).ok_or_else(refused)?;
        let supervisor = record.owners.last().filter(|owner| owner.liveness() == Liveness::Alive);
        let supervisors: Vec<_> = line_of(getppid())
            .filter(|process| process.name.as_bytes() == SUPERVISOR.to_bytes())
            .collect();
        let stored = std::fs::read(store.run_dir(&record.run_id).inputs().join(CALLER_FILE))
            .map_err(|_| refused())?;
        let caller: Self = serde_json::from_slice(&stored).map_err(|_| refused())?;
        // A child can forge a state directory, and can't leave its own supervisor's tree.
        let is_own_child = supervisors.first().is_some_and(|first| first.pid == getppid())
            && supervisor.is_some_and(|owner| owner.pid.cast_signed() == getppid().as_raw());
        if is_own_child && supervisors.len() == caller.parent.depth as usize {
            Ok(caller)
        } else {
            Err(refused())
        }
    }
}

/// Accepts a child's MCP connections, and starts a server outside its sandbox for each.
pub(super) struct NestedMcpListener {
    listener: UnixListener,
    server: Server,
    run_id: RunId,
    /// The caller's own directory, against which its relative settings were read.
    cwd: PathBuf,
    dir: tempfile::TempDir,
    /// For a run with a shell: the pipe on which its servers report each command, as their standard error.
    commands: Option<(PipeReader, PipeWriter)>,
    unfinished_line: RefCell<Lines>,
}

impl NestedMcpListener {
    /// `None` for a run that has no shell and may start no other.
    pub(super) fn open(
        spec: &RunSpec,
        run_dir: &RunDir,
        workplace: &Workplace,
    ) -> io::Result<Option<Self>> {
        let Some(server) = spec.server.clone() else { return Ok(None) };
        // The child connects by this path, and one in the state directory may be too long for that.
        let dir = socket_dir()?;
        let listener = UnixListener::bind(dir.path().join("socket"))?;
        listener.set_nonblocking(true)?;
        let (cwd, path_rules) =
            (Some(workplace.cwd.canonicalize()?), workplace.boundary.rules.clone());
        let parent = Parent { cwd, path_rules, ..spec.job.as_parent.clone() };
        let shell = workplace
            .sandbox
            .clone()
            .zip(spec.shell.clone())
            .map(|(sandbox, allows)| ShellTool { sandbox, allows });
        let commands = shell.as_ref().map(|_| io::pipe()).transpose()?;
        commands.iter().try_for_each(|(reader, _)| rustix::io::ioctl_fionbio(reader, true))?;
        let caller = NestedCaller { run_id: spec.record.run_id.clone(), parent, shell };
        let (inputs, text) = (run_dir.inputs(), serde_json::to_vec(&caller)?);
        make_dir(&inputs)
            .and_then(|()| write_private(&inputs.join(CALLER_FILE), &text))
            .map_err(io::Error::other)?;
        Ok(Some(Self {
            listener,
            server,
            run_id: caller.run_id,
            cwd: workplace.cwd.clone(),
            dir,
            commands,
            unfinished_line: RefCell::default(),
        }))
    }

    /// The command that the child takes for its MCP server.
    pub(super) fn client(&self) -> Server {
        let mut client = self.server.clone();
        let socket = self.dir.path().join("socket").to_string_lossy().into_owned();
        client.args.extend(["--via".to_owned(), socket]);
        client
    }

    pub(super) fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.listener.as_fd())
    }

    pub(super) fn commands_wake(&self) -> Wake<'_> {
        self.commands.as_ref().map_or(Wake::Never, |(reader, _)| Wake::Readable(reader.as_fd()))
    }

    /// Passes on each whole line that the servers have reported.
    pub(super) fn hear_commands(&self, each: impl FnMut(&[u8])) {
        let mut reported = Vec::new();
        // The read stops when the pipe is empty, and keeps what it has by then.
        self.commands
            .iter()
            .for_each(|(reader, _)| drop(reader.take(1 << 20).read_to_end(&mut reported)));
        self.unfinished_line.borrow_mut().push(&reported, each);
    }

    /// A connection that can't be served is closed, which its MCP client reports.
    pub(super) fn connect(&self) {
        let _ = self.listener.accept().and_then(|(stream, _)| self.serve(stream));
    }

    fn serve(&self, stream: UnixStream) -> io::Result<()> {
        // Another run of the same user can reach the socket, and must not borrow this run's rights.
        let me = getpid();
        if !os::peer(&stream).is_some_and(|peer| line_of(peer).any(|process| process.pid == me)) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        stream.set_nonblocking(false)?;
        Command::new(&self.server.program)
            .args(&self.server.args)
            .args(["--for-run", self.run_id.as_str()])
            .current_dir(&self.cwd)
            .process_group(0)
            .stdin(OwnedFd::from(stream.try_clone()?))
            .stdout(OwnedFd::from(stream))
            .stderr(match &self.commands {
                Some((_, writer)) => writer.try_clone()?.into(),
                None => Stdio::null(),
            })
            .spawn()
            .map(drop)
    }
}

/// Copies standard input to a supervisor's socket and its replies to standard output, until the
/// supervisor's side closes.
pub fn relay(socket: &Path) -> io::Result<()> {
    let stream = UnixStream::connect(socket)?;
    let mut requests = stream.try_clone()?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut requests);
        requests.shutdown(std::net::Shutdown::Write)
    });
    io::copy(&mut &stream, &mut io::stdout()).map(drop)
}
