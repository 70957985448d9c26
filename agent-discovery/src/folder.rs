//! Lists the definition files under a folder, in the order in which they win.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use agent_def::{Family, Format, Problem};

use crate::roots::identity;
use crate::{Finding, file};

/// A link to `/` must not turn a listing into a search of the whole disk.
const MAX_FOLDERS: usize = 10_000;

/// A file that may hold a definition.
pub(crate) struct Candidate {
    pub(crate) path: PathBuf,
    pub(crate) format: Format,
    /// The sub-folders that lead to it, each followed by `:`.
    pub(crate) namespace: String,
    pub(crate) role: Option<Box<Role>>,
    pub(crate) family: Option<Family>,
}

/// What a table in Codex's `config.toml` says of a file that may not say it itself.
pub(crate) struct Role {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
}

/// The files under `root`: each folder's own in byte order, then its sub-folders'. `root` may also
/// be one file. A missing one is empty.
pub(crate) fn candidates(root: &Path, findings: &mut Vec<Finding>) -> Vec<Candidate> {
    let mut walk = Walk { files: Vec::new(), findings, pending: Vec::new() };
    if let Ok(metadata) = fs::metadata(root) {
        walk.add(root.to_owned(), metadata.file_type(), "", String::new);
    }
    let mut visited = HashSet::new();
    while let Some((folder, namespace)) = walk.pending.pop() {
        if visited.len() == MAX_FOLDERS {
            let cause = "it holds more than 10,000 folders, and the rest were not searched";
            let problem = Problem::new(cause, "remove the link or folder that leads to them");
            walk.findings.push(Finding::error(root, problem));
            break;
        }
        let is_new = fs::metadata(&folder).is_ok_and(|found| visited.insert(identity(&found)));
        if is_new && let Err(error) = walk.enter(&folder, &namespace) {
            walk.findings.push(Finding::warning(&folder, file::unreadable(&error)));
        }
    }
    walk.files
}

struct Walk<'a> {
    files: Vec<Candidate>,
    findings: &'a mut Vec<Finding>,
    /// Folders with their namespaces, the next one last.
    pending: Vec<(PathBuf, String)>,
}

impl Walk<'_> {
    fn enter(&mut self, folder: &Path, namespace: &str) -> io::Result<()> {
        let mut entries: Vec<(OsString, FileType)> = fs::read_dir(folder)?
            .flatten()
            .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
            .filter(|(name, _)| !is_tool_metadata(name.as_encoded_bytes()))
            .collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.files.reserve(entries.len());
        let waiting = self.pending.len();
        for (name, kind) in entries {
            let mut path = PathBuf::with_capacity(folder.as_os_str().len() + name.len() + 1);
            path.extend([folder, name.as_ref()]);
            let inner = || format!("{namespace}{}:", name.display());
            match kind.is_symlink().then(|| fs::metadata(&path)) {
                None => self.add(path, kind, namespace, inner),
                Some(Ok(target)) => self.add(path, target.file_type(), namespace, inner),
                Some(Err(error)) if Format::from_path(&path).is_some() => {
                    self.findings.push(Finding::error(&path, broken_link(&error)));
                }
                Some(Err(_)) => {}
            }
        }
        self.pending[waiting..].reverse();
        Ok(())
    }

    fn add(&mut self, path: PathBuf, kind: FileType, namespace: &str, inner: impl Fn() -> String) {
        match Format::from_path(&path) {
            _ if kind.is_dir() => self.pending.push((path, inner())),
            Some(format) if kind.is_file() => {
                self.files.push(Candidate {
                    path,
                    format,
                    namespace: namespace.into(),
                    role: None,
                    family: None,
                });
            }
            Some(_) => self.findings.push(Finding::error(&path, file::not_regular())),
            None => {}
        }
    }
}

/// What git, macOS and Emacs leave beside people's files.
fn is_tool_metadata(name: &[u8]) -> bool {
    name == b".git" || name.starts_with(b"._") || name.starts_with(b".#")
}

fn broken_link(error: &io::Error) -> Problem {
    match error.kind() {
        ErrorKind::NotFound => Problem::new("a link to nothing", "repair the link or remove it"),
        _ => file::unreadable(error),
    }
}
