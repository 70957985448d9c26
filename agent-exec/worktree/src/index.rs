//! What git's index says of each tracked path.

use std::path::PathBuf;

use crate::Error;
use crate::raw_path::from_bytes;
use crate::repository::Repository;
use crate::stamp::Stamp;

/// The mode of a submodule.
pub(crate) const GITLINK: u32 = 0o160_000;
const NANOSECONDS: u64 = 1_000_000_000;

pub(crate) struct IndexEntry {
    pub(crate) path: PathBuf,
    pub(crate) mode: u32,
    pub(crate) id: String,
    /// The file's change time and size when git last read it, unless it is in conflict.
    seen: Option<(u64, u32)>,
}

impl IndexEntry {
    /// Whether the file has not been touched since git made this entry's blob of it. Unlike git's
    /// own check, this needs no filter and ignores `assume-unchanged`.
    pub(crate) fn describes(&self, file: Stamp) -> bool {
        // A clock of whole seconds could hide a second write.
        !file.changed.is_multiple_of(NANOSECONDS)
            && self.seen == Some((file.changed, file.len as u32))
    }
}

impl Repository {
    pub(crate) fn index(&self) -> Result<Vec<IndexEntry>, Error> {
        let output = self.git("ls-files").args(["-z", "--stage", "--debug"]).output()?;
        let (mut rest, mut entries) = (&output[..], Vec::new());
        // Each entry ends with a zero byte, and indented lines about its file follow.
        while let Some(end) = memchr::memchr(0, rest) {
            let (line, after) = (&rest[..end], &rest[end + 1..]);
            let details = after.split_inclusive(|&byte| byte == b'\n');
            let length = details.take_while(|line| line.starts_with(b"  ")).map(<[u8]>::len).sum();
            let details;
            (details, rest) = after.split_at(length);
            entries.extend(entry(line, &String::from_utf8_lossy(details)));
        }
        Ok(entries)
    }
}

fn entry(line: &[u8], details: &str) -> Option<IndexEntry> {
    let tab = memchr::memchr(b'\t', line)?;
    let mut words = str::from_utf8(&line[..tab]).ok()?.split(' ');
    let (mode, id, stage) = (words.next()?, words.next()?, words.next()?);
    let detail = |label| details.split_whitespace().skip_while(|word| *word != label).nth(1);
    let seen = || {
        let (seconds, rest) = detail("ctime:")?.split_once(':')?;
        let changed = seconds.parse::<u64>().ok()? * NANOSECONDS + rest.parse::<u64>().ok()?;
        Some((changed, detail("size:")?.parse().ok()?))
    };
    Some(IndexEntry {
        path: from_bytes(&line[tab + 1..]).to_owned(),
        mode: u32::from_str_radix(mode, 8).ok()?,
        id: id.to_owned(),
        seen: seen().filter(|_| stage == "0"),
    })
}
