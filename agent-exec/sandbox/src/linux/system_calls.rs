//! The system calls that an enclosure refuses: those that reach past its namespaces and Landlock.

use std::collections::BTreeMap;
use std::io;

use nix::libc::{self, c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::truncation;
pub(super) use super::truncation::enter;

/// From this version on, Landlock keeps signals and abstract sockets inside.
pub(super) const SCOPES_ABI: c_long = 6;
/// From this one on, it also decides which sockets in the file system can be reached.
const SOCKETS_ABI: c_long = 9;

const F_SETOWN_EX: c_int = 15;
const FIOSETOWN: c_int = 0x8901;
const SIOCSPGRP: c_int = 0x8902;

/// `io_uring` would open sockets unseen, and the others reach the user's keys in the kernel.
const NEVER: [c_long; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key];
/// Memory, queues and locks that are shared with every process of the same namespace.
const SHARED_OBJECTS: [c_long; 13] = [
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];
/// The calls that send a signal, each with the place of its number among the arguments.
const SIGNALS: [(c_long, u8); 6] = [
    (libc::SYS_kill, 1),
    (libc::SYS_tkill, 1),
    (libc::SYS_tgkill, 2),
    (libc::SYS_rt_sigqueueinfo, 1),
    (libc::SYS_rt_tgsigqueueinfo, 2),
    (libc::SYS_pidfd_send_signal, 1),
];

/// For each call, the cases in which it is refused. With none it always is.
#[derive(Default)]
struct Refused(BTreeMap<c_long, Vec<SeccompRule>>);

impl Refused {
    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    /// When the argument compares so with every one of `values`.
    fn when(
        &mut self,
        call: c_long,
        argument: u8,
        how: SeccompCmpOp,
        values: &[c_int],
    ) -> Result<(), BackendError> {
        let condition = |&value: &c_int| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, how.clone(), value as u64)
        };
        let conditions = values.iter().map(condition).collect::<Result<Vec<_>, _>>()?;
        let cases = self.0.entry(call).or_default();
        if !conditions.is_empty() {
            cases.push(SeccompRule::new(conditions)?);
        }
        Ok(())
    }
}

pub(super) fn filters(
    abi: c_long,
    has_namespaces: bool,
    network: bool,
) -> io::Result<Vec<BpfProgram>> {
    let mut own = filter(abi, has_namespaces, network).map_err(io::Error::other)?;
    if cfg!(target_arch = "x86_64") {
        // The x32 calls have numbers of their own, from 2³⁰, which no rule would match.
        let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
        own.splice(
            ..0,
            [
                step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
                step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1 << 30, 1),
                step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
            ],
        );
    }
    let truncation =
        (!has_namespaces && abi < truncation::FIRST_ABI).then(truncation::filter).transpose()?;
    Ok([own].into_iter().chain(truncation).collect())
}

fn filter(abi: c_long, has_namespaces: bool, network: bool) -> Result<BpfProgram, BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let mut refused = Refused::default();
    refused.always(&NEVER);
    // These type into a terminal.
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        refused.when(libc::SYS_ioctl, 1, Eq, &[request as c_int])?;
    }

    let mut families = Vec::new();
    if has_namespaces || network {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    // Abstract sockets belong to the network's namespace.
    if abi >= SOCKETS_ABI || has_namespaces && (!network || abi >= SCOPES_ABI) {
        families.push(libc::AF_UNIX);
    } else {
        // One of a pair of datagram sockets can send to any other. A raw one is the same.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            refused.when(libc::SYS_socketpair, 1, MaskedEq(0xf), &[kind])?;
        }
    }
    refused.when(libc::SYS_socket, 0, Ne, &families)?;

    if !has_namespaces {
        refused.always(&SHARED_OBJECTS);
        // A limit on another process can kill it.
        refused.when(libc::SYS_prlimit64, 0, Ne, &[0])?;
    }
    if !has_namespaces && abi < SCOPES_ABI {
        // A filter can't tell whose process is meant. Signal 0 only asks whether one exists.
        SIGNALS
            .into_iter()
            .try_for_each(|(call, argument)| refused.when(call, argument, Ne, &[0]))?;
        let owners = [
            (libc::SYS_fcntl, libc::F_SETOWN),
            (libc::SYS_fcntl, F_SETOWN_EX),
            (libc::SYS_ioctl, FIOSETOWN),
            (libc::SYS_ioctl, SIOCSPGRP),
        ];
        owners.into_iter().try_for_each(|(call, request)| refused.when(call, 1, Eq, &[request]))?;
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(refused.0, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
