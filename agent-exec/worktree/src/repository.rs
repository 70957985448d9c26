//! A repository, found once and from then on named to git outright.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::error::{At, Error};
use crate::raw_path::{fields, from_bytes, to_bytes};

/// The nearest directory from `cwd` upward that holds `.git`, else `cwd`. Starts no process.
pub fn project_root(cwd: &Path) -> PathBuf {
    cwd.ancestors().find(|dir| has_git(dir)).unwrap_or(cwd).to_owned()
}

pub(crate) fn has_git(dir: &Path) -> bool {
    dir.join(".git").symlink_metadata().is_ok()
}

pub(crate) struct Repository {
    /// The top of the working tree.
    pub(crate) root: PathBuf,
    pub(crate) git_dir: PathBuf,
    /// Settings that switch off each filter and hook that the configuration defines.
    overrides: BTreeSet<OsString>,
}

impl Repository {
    /// The repository around `cwd`, and the path from its root to `cwd`.
    pub(crate) fn discover(cwd: &Path) -> Result<(Self, PathBuf), Error> {
        let cwd = fs::canonicalize(cwd).at(cwd)?;
        let outside = || Error::NotARepository(cwd.clone());
        // Only the last of these answers can hold a newline.
        let questions = ["--is-inside-work-tree", "--show-cdup", "--absolute-git-dir"];
        let output = match Git::new(&cwd, &[], "rev-parse").args(questions).output() {
            Err(Error::Git { message, .. }) if message.contains("not a git repository") => {
                return Err(outside());
            }
            other => other?,
        };
        let answers: Vec<_> = without_newline(&output).splitn(3, |&byte| byte == b'\n').collect();
        let [b"true", up, git_dir] = answers[..] else { return Err(outside()) };
        let root = cwd.ancestors().nth(from_bytes(up).iter().count()).ok_or_else(outside)?;
        let prefix = cwd.iter().skip(root.iter().count()).collect();
        Ok((Self::open(root, from_bytes(git_dir))?, prefix))
    }

    /// Never reads `root/.git`, which a child may have replaced.
    pub(crate) fn open(root: &Path, git_dir: &Path) -> Result<Self, Error> {
        let mut repository =
            Self { root: root.to_owned(), git_dir: git_dir.to_owned(), overrides: BTreeSet::new() };
        let keys = repository
            .git("config")
            .args(["-z", "--name-only", "--get-regexp", r"^(filter|hook)\..*\."])
            .output_unless(|code| code == 1)?;
        for key in fields(&keys.unwrap_or_default()) {
            if key.contains(&b'=') {
                return Err(Error::Setting(String::from_utf8_lossy(key).into_owned()));
            }
            let section = &key[..memchr::memrchr(b'.', key).unwrap_or_default()];
            let offs: &[&str] = if key.starts_with(b"hook.") {
                &[".enabled=false"]
            } else {
                &[".clean=", ".smudge=", ".process=", ".required=false"]
            };
            let settings = offs.iter().map(|off| [section, off.as_bytes()].concat());
            repository.overrides.extend(settings.map(|setting| from_bytes(&setting).into()));
        }
        Ok(repository)
    }

    pub(crate) fn git(&self, name: &'static str) -> Git {
        let mut options: Vec<&OsStr> = vec!["--git-dir".as_ref(), self.git_dir.as_ref()];
        options.extend(["--work-tree", "."].map(OsStr::new));
        options.extend(self.overrides.iter().flat_map(|setting| [OsStr::new("-c"), setting]));
        Git::new(&self.root, &options, name)
    }

    /// The id of the commit that `revision` names, if it names one.
    pub(crate) fn commit(&self, revision: &str) -> Result<Option<String>, Error> {
        if revision.starts_with(['-', '^']) || revision.contains('\0') {
            return Ok(None);
        }
        let git = self.git("rev-parse").args(["--quiet", "--verify"]);
        // Git dies on some names, such as the upstream of a branch that has none.
        let id = git.arg(format!("{revision}^{{commit}}")).output_unless(|code| code != 0)?;
        Ok(id.map(|id| String::from_utf8_lossy(without_newline(&id)).into_owned()))
    }

    /// `commit`, or where there is none the tree that holds nothing.
    pub(crate) fn or_empty_tree(&self, commit: Option<String>) -> Result<String, Error> {
        match commit {
            Some(commit) => Ok(commit),
            None => {
                let git = self.git("hash-object").args(["-t", "tree", "--stdin"]);
                Ok(String::from_utf8_lossy(without_newline(&git.output()?)).into_owned())
            }
        }
    }

    /// The directory that all worktrees of the repository share.
    pub(crate) fn common_dir(&self) -> Result<PathBuf, Error> {
        let output = self.git("rev-parse").arg("--git-common-dir").output()?;
        Ok(self.root.join(from_bytes(without_newline(&output))))
    }

    /// What `git ls-files FLAGS` lists. A repository inside this one ends in a slash.
    pub(crate) fn list(&self, flags: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let output = self.git("ls-files").arg("-z").args(flags).output()?;
        Ok(fields(&output).map(|path| from_bytes(path).to_owned()).collect())
    }

    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>, Error> {
        self.list(&["--others", "--exclude-standard"])
    }

    /// Those of `paths` that the ignore rules match, tracked or not.
    pub(crate) fn ignored<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<HashSet<PathBuf>, Error> {
        // The `./` keeps a leading colon from being pathspec magic.
        let input: Vec<_> = paths.flat_map(|path| [b"./", to_bytes(path), b"\0"]).collect();
        let git = self.git("check-ignore").args(["--no-index", "-z", "--stdin"]);
        let output = git.input(&input.concat())?.output_unless(|code| code == 1)?;
        Ok(fields(&output.unwrap_or_default()).map(|path| from_bytes(&path[2..]).into()).collect())
    }

    /// Whether git sees nothing of what is in the directory `prefix`.
    pub(crate) fn hides(&self, prefix: &Path) -> Result<bool, Error> {
        if prefix.as_os_str().is_empty() || self.ignored([prefix].into_iter())?.is_empty() {
            return Ok(false);
        }
        Ok(self.git("ls-files").args(only(prefix)).first_bytes(1)?.is_empty())
    }
}

/// The closing arguments that limit a command to the directory `prefix`.
pub(crate) fn only(prefix: &Path) -> [OsString; 2] {
    let mut pathspec = OsString::from(":(literal)./");
    pathspec.push(prefix);
    ["--".into(), pathspec]
}

pub(crate) fn without_newline(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

/// Runs `work` while no other caller of this function works on `dir`.
pub(crate) fn exclusively<T>(
    dir: &Path,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    let handle = File::open(dir).at(dir)?;
    // Network file systems cannot lock a directory, which is no reason to refuse all work there.
    let _ = handle.lock();
    let result = work();
    // Closing is not enough while a process forked meanwhile holds a copy of the descriptor.
    let _ = handle.unlock();
    result
}
