//! What the process list shows of this command. This is all of the binary's `unsafe`.

#![allow(unsafe_code)]

/// Overwrites the arguments with `title`, so that other users can't read a prompt there. Call it
/// once they have been parsed.
pub(crate) fn replace_arguments(title: &str) {
    let Some((start, length)) = arguments().filter(|&(_, length)| length > 0) else { return };
    // SAFETY: the kernel laid this process's arguments there, in memory that stays writable, and
    // nothing holds a reference to it. The last byte stays zero, so every argument still ends.
    unsafe {
        start.write_bytes(0, length);
        start.copy_from_nonoverlapping(title.as_ptr(), title.len().min(length - 1));
    }
}

/// Where this process's arguments lie, and their length.
#[cfg(target_os = "linux")]
fn arguments() -> Option<(*mut u8, usize)> {
    use procfs_core::{FromRead, process::Stat};
    let stat = Stat::from_file("/proc/self/stat").ok()?;
    let (start, end) = (stat.arg_start? as usize, stat.arg_end? as usize);
    Some((std::ptr::with_exposed_provenance_mut(start), end - start))
}

/// Where this process's arguments lie, and their length.
#[cfg(target_os = "macos")]
fn arguments() -> Option<(*mut u8, usize)> {
    use nix::libc;
    // SAFETY: the runtime keeps `argc` pointers to strings that lie one after the other.
    unsafe {
        let count = usize::try_from(*libc::_NSGetArgc()).ok()?;
        let all = std::slice::from_raw_parts(*libc::_NSGetArgv(), count);
        let (&first, &last) = (all.first()?, all.last()?);
        Some((first.cast(), last.addr() - first.addr() + libc::strlen(last) + 1))
    }
}
