//! The two kinds of file, and the way from their bytes to text.

use std::borrow::Cow;
use std::path::Path;

use crate::Problem;

/// The size of the largest file that is read: 1 MiB.
pub const MAX_BYTES: usize = 1 << 20;

/// How a file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Markdown with YAML front matter.
    Markdown,
    /// Codex's agents and Gemini's commands.
    Toml,
}

impl Format {
    /// The format for `md` or `toml`, in either case.
    pub fn from_extension(extension: &str) -> Option<Self> {
        [("md", Self::Markdown), ("toml", Self::Toml)]
            .into_iter()
            .find_map(|(known, format)| extension.eq_ignore_ascii_case(known).then_some(format))
    }

    /// The format that a path's extension stands for.
    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_extension(path.extension()?.to_str()?)
    }
}

/// Refuses a size over [`MAX_BYTES`], so that a caller can do so before reading the file.
pub fn check_size(bytes: u64) -> Result<(), Problem> {
    if bytes <= MAX_BYTES as u64 {
        return Ok(());
    }
    Err(Problem::new(
        format!("the file is too large: {bytes} bytes, over the limit of 1 MiB"),
        "move reference material into files that the agent can read",
    ))
}

/// The file without its byte order mark, and with every line ending in `\n`.
pub(crate) fn normalize(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Problem> {
    check_size(bytes.len() as u64)?;
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] = bytes {
        return Err(Problem::new("the file is UTF-16, UTF-32 or binary", "save it as UTF-8"));
    }
    let mut rest = bytes;
    while let Some(unmarked) = rest.strip_prefix("\u{feff}".as_bytes()) {
        rest = unmarked;
    }
    let mut unix = Vec::new();
    while let Some(at) = memchr::memchr(b'\r', rest) {
        unix.reserve(rest.len());
        unix.extend_from_slice(&rest[..at]);
        unix.push(b'\n');
        rest = &rest[at + 1..];
        rest = rest.strip_prefix(b"\n").unwrap_or(rest);
    }
    if unix.is_empty() {
        return Ok(Cow::Borrowed(rest));
    }
    unix.extend_from_slice(rest);
    Ok(Cow::Owned(unix))
}

/// `from_utf8_lossy` alone would do, but it checks valid text several times more slowly.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
