//! The state on disk: a small header that points to a body elsewhere in the same file.
//!
//! An update writes the new body beside the old one, then the header. The header lies within one
//! page, so it is written whole or not at all, and a kill or a full disk leaves the old state in
//! force. Nothing is synced, renamed or truncated, each of which makes ext4 wait for the disk. A
//! power cut may therefore damage the file, but it also ends every job that the file describes.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::state::State;

/// The last byte is the version. A file of another version is treated like a damaged one.
const FORMAT: u64 = u64::from_le_bytes(*b"gate\0\0\0\x01");
const HEADER_LEN: u64 = 32;

#[derive(BorshSerialize, BorshDeserialize)]
struct Header {
    format: u64,
    offset: u64,
    len: u64,
    checksum: u64,
}

pub(crate) struct StateFile {
    file: File,
    /// Where the body in force lies, and its bytes.
    current: Option<(u64, Vec<u8>)>,
}

impl StateFile {
    /// Opens the file, with no state if it was missing or is damaged.
    pub(crate) fn open(path: &Path) -> io::Result<(Self, Option<State>)> {
        let mut options = OpenOptions::new();
        let file = options.read(true).write(true).create(true).mode(0o600).open(path)?;
        let current = read_body(&file)?;
        let state = current.as_ref().and_then(|(_, body)| borsh::from_slice(body).ok());
        Ok((Self { file, current }, state))
    }

    pub(crate) fn save(self, state: &State) -> io::Result<()> {
        let (old_offset, old) = self.current.unwrap_or((HEADER_LEN, Vec::new()));
        let body = borsh::to_vec(state)?;
        if body == old {
            return Ok(());
        }
        let len = body.len() as u64;
        let fits_in_front = HEADER_LEN + len <= old_offset;
        let offset = if fits_in_front { HEADER_LEN } else { old_offset + old.len() as u64 };
        let header =
            borsh::to_vec(&Header { format: FORMAT, offset, len, checksum: checksum(&body) })?;
        self.file.write_all_at(&body, offset)?;
        self.file.write_all_at(&header, 0)
    }
}

fn read_body(file: &File) -> io::Result<Option<(u64, Vec<u8>)>> {
    let size = file.metadata()?.len();
    if size < HEADER_LEN {
        return Ok(None);
    }
    let mut bytes = [0; HEADER_LEN as usize];
    file.read_exact_at(&mut bytes, 0)?;
    let plausible = |header: &Header| {
        header.format == FORMAT && header.offset.saturating_add(header.len) <= size
    };
    let Some(header) = borsh::from_slice(&bytes).ok().filter(plausible) else {
        return Ok(None);
    };
    let mut body = vec![0; header.len as usize];
    file.read_exact_at(&mut body, header.offset)?;
    Ok((checksum(&body) == header.checksum).then_some((header.offset, body)))
}

/// Takes eight bytes a step. Each step is a bijection, so damage within one word is always caught.
/// It is part of the format: a running process of an earlier version would take any other for damage.
fn checksum(bytes: &[u8]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    let values = words.chain(tail.iter().map(|byte| u64::from(*byte)));
    values.fold(ODD ^ bytes.len() as u64, |sum, value| {
        (sum ^ value).wrapping_mul(ODD).rotate_left(29)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Version 0.1.0 wrote it, with one run active and another queued.
    #[test]
    fn a_released_file_is_read_and_written_back_the_same() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/state-format-1");
        let (_, body) = read_body(&File::open(path).unwrap()).unwrap().unwrap();
        let state: State = borsh::from_slice(&body).unwrap();
        assert_eq!([state.slots.len(), state.queue.len(), state.starts.len()], [1; 3]);
        assert_eq!(state.slots[0].job.holders.len(), 2);
        assert!(state.starts[0] <= state.queue[0].since);
        assert_eq!(borsh::to_vec(&state).unwrap(), body);
    }
}
