//! Feeding a process and reading it within a deadline, on one thread.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Reads at most `limit` bytes of standard output. At `deadline` the process is killed with all
/// that it started, and the error is [`ErrorKind::TimedOut`].
pub(crate) fn run(
    command: &mut Command,
    input: &[u8],
    limit: usize,
    deadline: Option<Instant>,
) -> io::Result<Output> {
    // Without a deadline it stays in the caller's group, where Ctrl-C reaches it.
    if deadline.is_some() {
        command.process_group(0);
    }
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let printed = exchange(&mut child, input, limit, deadline);
    if printed.is_err() && deadline.is_some() {
        let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
    }
    let status = child.wait()?;
    printed.map(|[stdout, stderr]| Output { status, stdout, stderr })
}

fn exchange(
    child: &mut Child,
    mut input: &[u8],
    limit: usize,
    deadline: Option<Instant>,
) -> io::Result<[Vec<u8>; 2]> {
    let open = |pipe: Option<OwnedFd>| {
        pipe.map(|fd| rustix::io::ioctl_fionbio(&fd, true).map(|()| File::from(fd))).transpose()
    };
    let mut stdin = open(child.stdin.take().map(Into::into))?;
    let mut outputs =
        [open(child.stdout.take().map(Into::into))?, open(child.stderr.take().map(Into::into))?];
    let mut printed = [Vec::new(), Vec::new()];
    loop {
        match stdin.as_mut().map(|pipe| pipe.write(input)) {
            Some(Ok(length)) if length < input.len() => input = &input[length..],
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => stdin = None,
        }
        for ((output, bytes), most) in outputs.iter_mut().zip(&mut printed).zip([limit, usize::MAX])
        {
            let room = (most - bytes.len()) as u64;
            match output.as_mut().map(|pipe| pipe.take(room).read_to_end(bytes)) {
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
                Some(Err(error)) => return Err(error),
                // If the limit is reached, closing the pipe ends the process at its next write.
                _ => *output = None,
            }
        }
        if outputs.iter().all(Option::is_none) {
            return Ok(printed);
        }

        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Err(ErrorKind::TimedOut.into());
        }
        let readable = outputs.iter().flatten().map(|pipe| (pipe, PollFlags::POLLIN));
        let pipes = readable.chain(stdin.iter().map(|pipe| (pipe, PollFlags::POLLOUT)));
        let mut fds: Vec<_> = pipes.map(|(pipe, event)| PollFd::new(pipe.as_fd(), event)).collect();
        let timeout = left.map_or(PollTimeout::NONE, |left| {
            PollTimeout::try_from(left.as_millis() + 1).unwrap_or(PollTimeout::MAX)
        });
        match poll(&mut fds, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}
