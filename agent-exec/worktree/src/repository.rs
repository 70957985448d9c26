//! A repository, found once and from then on named to git outright.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use crate::command::Git;
use crate::error::{At, Error};
use crate::raw_path::{fields, from_bytes, to_bytes};

/// The nearest directory from `cwd` upward that holds `.git`, else `cwd`. Starts no process.
pub fn project_root(cwd: &Path) -> PathBuf {
    cwd.ancestors().find(|dir| has_git(dir)).unwrap_or(cwd).to_owned()
}

/// Where git keeps the data of one working tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitDirs {
    /// Its index and `HEAD`.
    pub own: PathBuf,
    /// The objects, branches and settings, which linked worktrees share.
    pub common: PathBuf,
}

impl GitDirs {
    /// What `root/.git` says, with links resolved. `None` unless that is a git directory,
    /// which for a linked worktree must name `root` in turn. Starts no process.
    pub fn of(root: &Path) -> Option<Self> {
        let entry = root.join(".git");
        let own = match entry.is_file() {
            true => path_in(&entry, b"gitdir: ", root)?,
            false => fs::canonicalize(&entry).ok()?,
        };
        let common = common_dir_of(&own);
        let points_back =
            common == own || own == entry || path_in(&own.join("gitdir"), b"", &own) == Some(entry);
        (points_back && own.join("HEAD").is_file() && common.join("objects").is_dir())
            .then_some(Self { own, common })
    }

    /// The repository's main working tree, if this is a linked one.
    pub fn main_worktree(&self) -> Option<&Path> {
        self.common.parent().filter(|_| self.own != self.common && self.common.ends_with(".git"))
    }
}

fn common_dir_of(git_dir: &Path) -> PathBuf {
    path_in(&git_dir.join("commondir"), b"", git_dir).unwrap_or_else(|| git_dir.to_owned())
}

/// The path that stands in a one-line `file` after `label`. A relative one starts at `base`.
pub(crate) fn path_in(file: &Path, label: &[u8], base: &Path) -> Option<PathBuf> {
    let line = file.is_file().then(|| fs::read(file).ok())??;
    fs::canonicalize(base.join(from_bytes(without_newline(line.strip_prefix(label)?)))).ok()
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
    /// The names of those filters.
    filters: BTreeSet<String>,
    /// What `HEAD` named when it was first asked for.
    head: OnceLock<Option<String>>,
    pub(crate) deadline: Option<Instant>,
}

impl Repository {
    /// The repository around `cwd`, and the path from its root to `cwd`.
    pub(crate) fn discover(
        cwd: &Path,
        deadline: Option<Instant>,
    ) -> Result<(Self, PathBuf), Error> {
        let cwd = fs::canonicalize(cwd).at(cwd)?;
        let outside = || Error::NotARepository(cwd.clone());
        // Only the last of these answers can hold a newline.
        let questions = ["--is-inside-work-tree", "--show-cdup", "--absolute-git-dir"];
        let output = match Git::new(&cwd, &[], "rev-parse").until(deadline).args(questions).output()
        {
            Err(Error::Git { message, .. }) if message.contains("not a git repository") => {
                return Err(outside());
            }
            other => other?,
        };
        let answers: Vec<_> = without_newline(&output).splitn(3, |&byte| byte == b'\n').collect();
        let [b"true", up, git_dir] = answers[..] else { return Err(outside()) };
        let root = cwd.ancestors().nth(from_bytes(up).iter().count()).ok_or_else(outside)?;
        let prefix = cwd.iter().skip(root.iter().count()).collect();
        Ok((Self::open(root, from_bytes(git_dir), deadline)?, prefix))
    }

    /// Never reads `root/.git`, which a child may have replaced.
    pub(crate) fn open(
        root: &Path,
        git_dir: &Path,
        deadline: Option<Instant>,
    ) -> Result<Self, Error> {
        let mut repository = Self {
            root: root.to_owned(),
            git_dir: git_dir.to_owned(),
            overrides: BTreeSet::new(),
            filters: BTreeSet::new(),
            head: OnceLock::new(),
            deadline,
        };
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
                let name = String::from_utf8_lossy(&section["filter.".len()..]);
                repository.filters.insert(name.into_owned());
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
        Git::new(&self.root, &options, name).until(self.deadline)
    }

    /// The repository that is checked out at `path` inside this one, if there is one.
    pub(crate) fn nested(&self, path: &Path) -> Result<Option<Self>, Error> {
        let root = self.root.join(path);
        match has_git(&root).then(|| Self::discover(&root, self.deadline)) {
            Some(Ok((nested, _))) if nested.root == root => Ok(Some(nested)),
            Some(Err(error)) if !error.is_input() => Err(error),
            _ => Ok(None),
        }
    }

    /// As [`Self::filters_of`], without git-lfs. Many have it configured and few any other, so this
    /// seldom starts git.
    pub(crate) fn filters_other_than_lfs<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<HashMap<PathBuf, String>, Error> {
        let any = self.filters.iter().any(|name| name != "lfs");
        let mut filters = self.filters_of(paths.filter(|_| any))?;
        filters.retain(|_, name| name != "lfs");
        Ok(filters)
    }

    /// The configured filter of each of `paths` that has one.
    pub(crate) fn filters_of<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<HashMap<PathBuf, String>, Error> {
        let input: Vec<_> = paths.flat_map(|path| [to_bytes(path), b"\0"]).collect();
        if self.filters.is_empty() || input.is_empty() {
            return Ok(HashMap::new());
        }
        let git = self.git("check-attr").args(["-z", "--stdin", "filter"]);
        let output = git.input(input.concat()).output()?;
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        let configured = |[path, _, name]: &[&[u8]; 3]| {
            let name = self.filters.get(&*String::from_utf8_lossy(name))?;
            Some((from_bytes(path).to_owned(), name.clone()))
        };
        Ok(fields.as_chunks().0.iter().filter_map(configured).collect())
    }

    /// The id of the commit that `revision` names, if it names one.
    pub(crate) fn commit(&self, revision: &str) -> Result<Option<String>, Error> {
        if revision.starts_with(['-', '^']) || revision.contains('\0') {
            return Ok(None);
        } else if let Some(head) = self.head.get().filter(|_| revision == "HEAD") {
            return Ok(head.clone());
        }
        let git = self.git("rev-parse").args(["--quiet", "--verify"]);
        // Git dies on some names, such as the upstream of a branch that has none.
        let id = git.arg(format!("{revision}^{{commit}}")).output_unless(|code| code != 0)?;
        let id = id.map(|id| String::from_utf8_lossy(without_newline(&id)).into_owned());
        Ok(if revision == "HEAD" { self.head.get_or_init(|| id).clone() } else { id })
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
    pub(crate) fn common_dir(&self) -> PathBuf {
        common_dir_of(&self.git_dir)
    }

    /// The full name of the branch that is checked out, or `HEAD` if none is.
    pub(crate) fn branch(&self) -> Result<String, Error> {
        let head = self.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?;
        Ok(head.unwrap_or_else(|| "HEAD".to_owned()))
    }

    /// What `git ls-files FLAGS` lists. A repository inside this one ends in a slash.
    pub(crate) fn list(&self, flags: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let output = self.git("ls-files").arg("-z").args(flags).output()?;
        Ok(fields(&output).map(|path| from_bytes(path).to_owned()).collect())
    }

    /// What is neither tracked nor ignored, and the directories that git could not look into.
    pub(crate) fn untracked(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>), Error> {
        let git = self.git("ls-files").args(["-z", "--others", "--exclude-standard"]);
        let (output, warnings) = git.output_and_warnings()?;
        let closed = String::from_utf8_lossy(&warnings);
        let closed = closed.lines().filter_map(|line| {
            let rest = line.strip_prefix("warning: could not open directory '")?;
            Some(PathBuf::from(rest.rsplit_once("': ")?.0))
        });
        Ok((fields(&output).map(|path| from_bytes(path).to_owned()).collect(), closed.collect()))
    }

    /// Those of `paths` that the ignore rules match, tracked or not.
    pub(crate) fn ignored<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<HashSet<PathBuf>, Error> {
        // The `./` keeps a leading colon from being pathspec magic.
        let input: Vec<_> = paths.flat_map(|path| [b"./", to_bytes(path), b"\0"]).collect();
        let git = self.git("check-ignore").args(["--no-index", "-z", "--stdin"]);
        let output = git.input(input.concat()).output_unless(|code| code == 1)?;
        Ok(fields(&output.unwrap_or_default()).map(|path| from_bytes(&path[2..]).into()).collect())
    }

    /// Whether git sees nothing of what is in the directory `prefix`.
    pub(crate) fn hides(&self, prefix: &Path) -> Result<bool, Error> {
        if prefix.as_os_str().is_empty() || self.ignored([prefix].into_iter())?.is_empty() {
            return Ok(false);
        }
        Ok(self.git("ls-files").args(only(prefix)).first_bytes(1)?.is_empty())
    }

    /// The roots of the worktrees that are registered with it.
    pub(crate) fn linked_worktrees(&self) -> Vec<PathBuf> {
        let registered =
            std::fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten();
        let root_of = |entry: std::fs::DirEntry| {
            let link = path_in(&entry.path().join("gitdir"), b"", &entry.path())?;
            link.parent().map(Path::to_owned)
        };
        registered.flatten().filter_map(root_of).collect()
    }
}

/// The closing arguments that limit a command to the directory `prefix`.
fn only(prefix: &Path) -> [OsString; 2] {
    ["--".into(), OsString::from_iter([":(literal)./".as_ref(), prefix.as_os_str()])]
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
