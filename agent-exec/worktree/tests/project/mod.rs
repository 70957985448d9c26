//! Real repositories, in a process whose git settings are ours and as awkward as a user's can be.
#![allow(dead_code, unreachable_pub)]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use depute_worktree::{
    ChangeSet, DiffSpec, Error, ReviewDiff, ReviewOptions, Snapshot, Worktree, review_diff,
};

/// No identity, and every setting that could change what git prints.
const SETTINGS: &str = "
[color]
ui = always
[core]
quotePath = true
abbrev = 4
[diff]
noprefix = true
mnemonicPrefix = true
renames = false
relative = true
context = 0
suppressBlankEmpty = true
external = false
[status]
showUntrackedFiles = no
branch = true
[commit]
gpgSign = true
[user]
useConfigOnly = true
";

/// Runs the calling test again in a process of its own, with the variables that a git hook has.
pub fn with_project(test: impl FnOnce(&Dir)) {
    if let Some(scratch) = std::env::var_os("GIT_TEST_SCRATCH") {
        return test(&Dir::init(Path::new(&scratch).join("my projét\nx")));
    }
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    fs::write(home.join(".gitconfig"), SETTINGS).unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(["GIT_TEST_SCRATCH", "HOME", "TMPDIR"].map(|key| (key, &home)))
        .env("GIT_CEILING_DIRECTORIES", home.parent().unwrap())
        .envs(["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"].map(|key| (key, home.join("other"))))
        .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_DIFF_OPTS", "-u0"), ("GIT_GLOB_PATHSPECS", "1")])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
}

/// A new directory beside the project.
pub fn scratch(name: &str) -> Dir {
    let dir = Path::new(&std::env::var_os("GIT_TEST_SCRATCH").unwrap()).join(name);
    fs::create_dir_all(&dir).unwrap();
    Dir(dir)
}

/// A snapshot of `cwd`, as read back from a run's record.
pub fn snapshot(cwd: &Path) -> Snapshot {
    let dir = tempfile::tempdir_in(&*scratch("snapshots")).unwrap().keep();
    serde_json::from_str(&serde_json::to_string(&Snapshot::take(cwd, &dir, &[]).unwrap()).unwrap())
        .unwrap()
}

/// Every path that has changed since the snapshot, kept for undoing or not.
pub fn changed(snapshot: &Snapshot) -> Vec<String> {
    let captured = snapshot.capture(&|_| false).unwrap();
    let mut all = [captured.changed, captured.ignored].concat();
    all.sort();
    all
}

pub fn land_in(root: &Path, changes: ChangeSet) -> Result<Vec<String>, Error> {
    changes.land(root, Path::new(""), &scratch("state").join("marker"))?.close()?;
    Ok(changes.names())
}

pub fn apply(worktree: &Worktree) -> Result<Vec<String>, Error> {
    land_in(worktree.origin(), worktree.changes()?)
}

pub fn patch(worktree: &Worktree) -> Result<Vec<u8>, Error> {
    worktree.changes()?.diff()
}

pub fn diff_within(dir: &Path, spec: &DiffSpec, max_bytes: usize) -> Result<ReviewDiff, Error> {
    review_diff(dir, spec, &ReviewOptions { max_bytes, ..ReviewOptions::default() })
}

/// Twenty numbered lines, with some replaced.
pub fn lines(edits: &[(usize, &str)]) -> String {
    let line = |number| match edits.iter().find(|(at, _)| *at == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("line {number}\n"),
    };
    (1..=20).map(line).collect()
}

/// Names that trip up quoting, options and pathspecs.
pub fn odd_names() -> Vec<&'static Path> {
    let mut names =
        ["a b.txt", "é.txt", "new\nline", "--all", ":(top)*", "q\"\\"].map(Path::new).to_vec();
    // The file systems of macOS refuse such a name.
    names.extend(cfg!(target_os = "linux").then_some(Path::new(OsStr::from_bytes(b"bad\xff"))));
    names
}

pub struct Dir(pub PathBuf);

impl std::ops::Deref for Dir {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Dir {
    pub fn init(path: PathBuf) -> Self {
        fs::create_dir_all(&path).unwrap();
        let dir = Self(path);
        dir.git(&["init", "-q", "-b", "main"]);
        dir
    }

    pub fn try_git(&self, args: &[&str]) -> std::process::Output {
        Command::new("git")
            .current_dir(&self.0)
            .env_clear()
            .envs([
                ("PATH", std::env::var_os("PATH").unwrap()),
                ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ])
            .args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"])
            .args(["-c", "protocol.file.allow=always"])
            .args(args)
            .output()
            .unwrap()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = self.try_git(args);
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "work"]);
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let file = self.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.join(path)).unwrap()
    }

    pub fn delete(&self, path: &str) -> &Self {
        let path = self.join(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        self
    }

    pub fn rename(&self, from: &str, to: &str) -> &Self {
        fs::rename(self.join(from), self.join(to)).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        symlink(target, self.join(path)).unwrap();
        self
    }

    pub fn chmod(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.join(path), Permissions::from_mode(mode)).unwrap();
        self
    }

    /// Everything below, but for `.git` at the top: its kind and its content.
    pub fn files(&self) -> BTreeMap<PathBuf, (&'static str, Vec<u8>)> {
        let (mut files, mut pending) = (BTreeMap::new(), vec![self.0.clone()]);
        while let Some(path) = pending.pop() {
            let meta = path.symlink_metadata().unwrap();
            let state = if path == self.join(".git") {
                continue;
            } else if meta.is_dir() {
                pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
                ("directory", Vec::new())
            } else if meta.is_symlink() {
                ("link", fs::read_link(&path).unwrap().into_os_string().into_vec())
            } else {
                let is_executable = meta.permissions().mode() & 0o100 != 0;
                (if is_executable { "executable" } else { "file" }, fs::read(&path).unwrap())
            };
            files.insert(path.strip_prefix(&self.0).unwrap().to_owned(), state);
        }
        files
    }

    /// The index, the objects and all else that git keeps.
    pub fn git_files(&self) -> BTreeMap<PathBuf, (&'static str, Vec<u8>)> {
        Self(self.join(".git")).files()
    }
}
