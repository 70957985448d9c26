//! Fills a worktree with a copy of the caller's files.
//!
//! Copying, where git would check out, gives the child exactly what the caller sees (large-file
//! contents, line endings, a sparse checkout, submodules) without running a filter.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::archive::{Entry, Kept, Writer};
use crate::error::{At, Error};
use crate::parallel;
use crate::raw_path::{from_bytes, parents, to_bytes};
use crate::repository::Repository;
use crate::stamp::{Kind, Stamp};

const MOST_LEFT_OUT: usize = 1000;

/// What the caller's tree has and a checkout doesn't.
pub(crate) struct Missing {
    /// The files that the caller may not read.
    pub(crate) unreadable: Vec<PathBuf>,
    /// See [`Worktree::left_out`](crate::Worktree::left_out).
    pub(crate) left_out: Vec<String>,
}

/// Copies the working tree of `origin` to `checkout`, and records what it copied in `start`.
pub(crate) fn fill(origin: &Repository, checkout: &Path, start: &Path) -> Result<Missing, Error> {
    let file = File::create_new(start).at(start)?;
    let archive = Writer::new(&file);
    let entries = copy_repository(origin, Path::new(""), checkout, &archive)?;
    let left_out = left_out(&origin.root, &entries)?;
    let (unreadable, entries): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.kept == Kept::Nothing);
    archive.finish(&entries).at(start)?;
    Ok(Missing { unreadable: unreadable.into_iter().map(|entry| entry.path).collect(), left_out })
}

/// What lies beside the `copied` files and their directories. Empty directories don't count.
fn left_out(root: &Path, copied: &[Entry]) -> Result<Vec<String>, Error> {
    let mut directories = HashSet::from([&b""[..]]);
    for entry in copied {
        // Once one is known, so are those above it.
        parents(&entry.path).all(|dir| directories.insert(to_bytes(dir)));
    }
    let files: HashSet<_> = copied.iter().map(|entry| to_bytes(&entry.path)).collect();
    let found = parallel::map(&Vec::from_iter(&directories), 64, |dir| {
        let items = fs::read_dir(root.join(from_bytes(dir))).into_iter().flatten().flatten();
        let missing = items.filter_map(|item| {
            let path = from_bytes(dir).join(item.file_name());
            let name = to_bytes(&path);
            if files.contains(name) || directories.contains(name) || item.file_name() == ".git" {
                return None;
            } else if !item.file_type().ok()?.is_dir() {
                return Some((path.iter().count(), path.display().to_string()));
            }
            let _first = fs::read_dir(item.path()).ok()?.next()?;
            Some((path.iter().count(), format!("{}/", path.display())))
        });
        Ok(missing.collect::<Vec<_>>())
    })?;
    let mut found = found.concat();
    found.sort();
    Ok(found.into_iter().take(MOST_LEFT_OUT).map(|(_, name)| name).collect())
}

/// Copies one repository, which is the submodule at `prefix` unless that is empty.
fn copy_repository(
    origin: &Repository,
    prefix: &Path,
    checkout: &Path,
    archive: &Writer,
) -> Result<Vec<Entry>, Error> {
    let mut files = list(origin)?;
    let target = checkout.join(prefix);
    let directories = make_directories(&files, &origin.root, &target)?;
    files.retain(|(path, _)| parents(path).next().is_none_or(|dir| directories.contains(dir)));

    let copied = parallel::map(&files, 256, |(path, ignored)| {
        let (from, to) = (origin.root.join(path), target.join(path));
        let entry = match copy_file(&from, &to, &prefix.join(path), archive) {
            Err(Error::Io { path: at, cause })
                if at == from && cause.kind() == io::ErrorKind::PermissionDenied =>
            {
                Some(Entry::stamp_only(&prefix.join(path), Stamp::default()))
            }
            copied => copied?,
        };
        Ok(entry.map(|entry| Entry { ignored: *ignored, ..entry }))
    })?;
    let (submodules, mut entries): (Vec<_>, Vec<_>) =
        copied.into_iter().flatten().partition(|entry| entry.kind() == Kind::Directory);
    for Entry { path, .. } in submodules {
        let dir = checkout.join(&path);
        fs::create_dir_all(&dir).at(&dir)?;
        if let Some(submodule) = origin.nested(&relative(&path, prefix))? {
            entries.extend(copy_repository(&submodule, &path, checkout, archive)?);
        }
    }
    Ok(entries)
}

fn relative(path: &Path, prefix: &Path) -> PathBuf {
    path.iter().skip(prefix.iter().count()).collect()
}

/// The paths to copy, each with whether git ignores it.
fn list(origin: &Repository) -> Result<Vec<(PathBuf, bool)>, Error> {
    let mut lists: Vec<(&[&str], bool)> =
        vec![(&["--cached"], false), (&["--others", "--exclude-standard"], false)];
    if origin.root.join(".worktreeinclude").is_file() {
        lists.push((&["--others", "--ignored", "--exclude-from=.worktreeinclude"], true));
    }
    let lists = parallel::map(&lists, 1, |(flags, ignored)| Ok((origin.list(flags)?, *ignored)))?;
    let mut files = Vec::new();
    for (paths, ignored) in lists {
        // An untracked repository inside this one is another project, often another worktree.
        let own = paths.into_iter().filter(|path| !to_bytes(path).ends_with(b"/"));
        files.extend(own.map(|path| (path, ignored)));
    }
    files.sort_by(|a, b| (to_bytes(&a.0), a.1).cmp(&(to_bytes(&b.0), b.1)));
    files.dedup_by(|a, b| a.0.as_os_str() == b.0.as_os_str());
    Ok(files)
}

/// Makes the directories that hold `files`, and returns them. One that the caller has deleted, or
/// replaced with a link, is left out: the index still lists files below it.
fn make_directories(
    files: &[(PathBuf, bool)],
    from: &Path,
    to: &Path,
) -> Result<HashSet<PathBuf>, Error> {
    let mut nearest: Vec<_> = files.iter().filter_map(|(path, _)| path.parent()).collect();
    nearest.dedup_by_key(|dir| dir.as_os_str());
    let wanted: BTreeSet<_> = nearest.into_iter().flat_map(Path::ancestors).collect();
    let mut made = HashSet::new();
    for dir in wanted {
        if parents(dir).next().is_none_or(|parent| made.contains(parent))
            && Stamp::of(&from.join(dir)).is_ok_and(|stamp| stamp.kind() == Kind::Directory)
        {
            fs::create_dir_all(to.join(dir)).at(&to.join(dir))?;
            made.insert(dir.to_owned());
        }
    }
    Ok(made)
}

/// Returns the copy's entry, stamped as the copy is. A directory is only reported.
fn copy_file(
    from: &Path,
    to: &Path,
    path: &Path,
    archive: &Writer,
) -> Result<Option<Entry>, Error> {
    let stamp = Stamp::of(from)?;
    let copied = match stamp.kind() {
        Kind::Absent | Kind::Special => return Ok(None),
        Kind::Directory => Ok((Entry::absent(path), stamp)),
        Kind::Link => {
            let target = stamp.read(from).at(from)?;
            symlink(from_bytes(&target), to).and_then(|()| {
                let entry = archive.add(path, stamp, &target[..], io::sink())?;
                Ok((entry, fs::symlink_metadata(to)?.into()))
            })
        }
        Kind::File | Kind::Executable => {
            let content = stamp.open(from).at(from)?;
            create(to, stamp.mode | 0o400).and_then(|copy| {
                Ok((archive.add(path, stamp, content, &copy)?, copy.metadata()?.into()))
            })
        }
    };
    match copied {
        // The index has two spellings of a name that this file system takes for one.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        other => other.at(to).map(|(mut entry, stamp)| {
            entry.stamp = stamp;
            Some(entry)
        }),
    }
}

/// A new file with the permissions in `mode`, less the umask.
pub(crate) fn create(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode & 0o777).open(path)
}
