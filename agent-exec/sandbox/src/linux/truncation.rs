//! Before its third version, Landlock lets any file be emptied. A system call filter stops that.

use std::io;

use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

pub(super) const FIRST_ABI: libc::c_long = 3;

/// Refuses each way to truncate a file without opening it for writing, which Landlock checks.
pub(super) fn filter() -> io::Result<BpfProgram> {
    let build = || {
        let (mask, size) = ((libc::O_ACCMODE | libc::O_TRUNC) as u64, SeccompCmpArgLen::Dword);
        // The last mode opens a file for neither reading nor writing.
        let truncating_open = |argument| {
            let rule = |mode: i32| {
                let flags = (mode | libc::O_TRUNC) as u64;
                SeccompRule::new(vec![SeccompCondition::new(
                    argument,
                    size.clone(),
                    SeccompCmpOp::MaskedEq(mask),
                    flags,
                )?])
            };
            [libc::O_RDONLY, libc::O_ACCMODE].into_iter().map(rule).collect::<Result<Vec<_>, _>>()
        };
        // A filter can't see the flags of the last two. Programs take "no such call" to mean that
        // they should use the older one.
        let rules = [
            (libc::SYS_truncate, Vec::new()),
            (libc::SYS_openat, truncating_open(2)?),
            #[cfg(target_arch = "x86_64")]
            (libc::SYS_open, truncating_open(1)?),
            (libc::SYS_openat2, Vec::new()),
            (libc::SYS_io_uring_setup, Vec::new()),
        ];
        let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
        SeccompFilter::new(
            rules.into(),
            SeccompAction::Allow,
            refuse,
            std::env::consts::ARCH.try_into()?,
        )?
        .try_into()
    };
    build().map_err(|error: seccompiler::BackendError| io::Error::other(error))
}

pub(super) fn enter(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}
