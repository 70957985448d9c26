//! Paths as git and the file system have them: bytes, which need not be UTF-8.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A path that survives serialization whatever its bytes; serde refuses such a `PathBuf`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(crate) struct RawPath(pub(crate) PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<RawPath> for Stored {
    fn from(path: RawPath) -> Self {
        match path.0.into_os_string().into_string() {
            Ok(text) => Self::Text(text),
            Err(raw) => Self::Bytes(raw.into_vec()),
        }
    }
}

impl From<Stored> for RawPath {
    fn from(stored: Stored) -> Self {
        Self(match stored {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

impl std::ops::Deref for RawPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

pub(crate) fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn to_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// In quotes as git reads them, where a line break would otherwise end the path.
pub(crate) fn quoted(path: &Path) -> String {
    let escaped: String = to_bytes(path).iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"")
}

/// The fields of git's `-z` output.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// The directories that lead to a relative path, nearest first.
pub(crate) fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty())
}

/// Paths for people: sorted, each once.
pub(crate) fn names(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
    let mut paths: Vec<_> = paths.into_iter().map(|p| p.as_ref().as_os_str().to_owned()).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
}
