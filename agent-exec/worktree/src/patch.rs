//! Git's diff and merge, run on given contents in a scratch repository.
//!
//! It has no attributes and none of the project's settings, so neither the child nor the user can
//! hide a change from the patch or have a driver run.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use tempfile::TempDir;

use crate::command::{DIFF_FLAGS, Git};
use crate::error::{At, Error};
use crate::raw_path::{fields, from_bytes, quoted};
use crate::scan::is_git;
use crate::stamp::{Kind, is_binary};

const SIDES: [&str; 2] = ["refs/heads/before", "refs/heads/after"];

/// A file on one side of a comparison.
pub(crate) struct Version<'a> {
    pub(crate) path: &'a Path,
    pub(crate) kind: Kind,
    pub(crate) len: u64,
    pub(crate) content: Box<dyn Read + 'a>,
}

/// The files before, and the files after.
pub(crate) type Sides<'a> = [Vec<Version<'a>>; 2];

pub(crate) struct Scratch {
    dir: TempDir,
    deadline: Option<Instant>,
}

impl Scratch {
    pub(crate) fn new(deadline: Option<Instant>) -> Result<Self, Error> {
        tempfile::tempdir().map(|dir| Self { dir, deadline }).at(&std::env::temp_dir())
    }

    /// `object_format` must be the project's for `git apply` to accept a binary change there.
    pub(crate) fn patch(&self, sides: Sides, object_format: &str) -> Result<Vec<u8>, Error> {
        self.compare(sides, object_format, &["--patch", "--binary"])
    }

    /// The new name of each file that was renamed.
    pub(crate) fn renames(&self, sides: Sides) -> Result<HashMap<PathBuf, PathBuf>, Error> {
        let output = self.compare(sides, "sha1", &["--name-status", "--diff-filter=R", "-z"])?;
        let fields: Vec<_> = fields(&output).map(from_bytes).collect();
        Ok(fields.as_chunks().0.iter().map(|[_, old, new]| (old.into(), new.into())).collect())
    }

    /// Our version, the base and theirs, merged line by line. `None` is a conflict.
    pub(crate) fn merge(&self, versions: [Vec<u8>; 3]) -> Result<Option<Vec<u8>>, Error> {
        let [ours, base, theirs] = &versions;
        if ours == base || ours == theirs {
            return Ok(Some(theirs.clone()));
        } else if theirs == base {
            return Ok(Some(ours.clone()));
        } else if versions.iter().any(|version| is_binary(version)) {
            return Ok(None);
        }
        let names = ["ours", "base", "theirs"];
        for (name, version) in names.iter().zip(&versions) {
            fs::write(self.dir.path().join(name), version).at(self.dir.path())?;
        }
        // The exit code counts the conflicts.
        let git = self.git("merge-file").args(["--stdout", "--quiet"]).args(names);
        git.output_unless(|code| (1..128).contains(&code))
    }

    fn compare(&self, sides: Sides, hash: &str, format: &[&str]) -> Result<Vec<u8>, Error> {
        let init = self.git("init").args(["--quiet", "--bare", "--template="]);
        init.arg(format!("--object-format={hash}")).output()?;
        let stream = import_stream(sides, self.dir.path()).at(self.dir.path())?;
        self.git("fast-import").args(["--quiet", "--depth=0"]).stdin(stream).output()?;
        self.git("diff-tree").args(DIFF_FLAGS).args(format).args(SIDES).arg("--").output()
    }

    fn git(&self, name: &'static str) -> Git {
        let settings = [
            "core.attributesFile=/dev/null",
            "core.compression=0",
            "core.ignoreCase=false",
            "core.protectHFS=false",
            "core.protectNTFS=false",
            "fastimport.unpackLimit=0",
        ];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
        let options: Vec<_> = settings.chain(["--git-dir=store"]).map(OsStr::new).collect();
        Git::new(self.dir.path(), &options, name)
            .until(self.deadline)
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }
}

/// Input for `git fast-import`: one commit for each side, holding the changed paths only.
fn import_stream(sides: Sides, dir: &Path) -> io::Result<File> {
    let mut stream = BufWriter::new(tempfile::tempfile_in(dir)?);
    for (name, versions) in SIDES.iter().zip(sides) {
        writeln!(stream, "commit {name}\ncommitter depute <> 0 +0000\ndata 0")?;
        for Version { path, kind, len, mut content } in versions {
            let Some(mode) = kind.git_mode().filter(|_| !is_git(path)) else { continue };
            writeln!(stream, "M {mode} inline {}\ndata {len}", quoted(path))?;
            io::copy(&mut content, &mut stream)?;
            writeln!(stream)?;
        }
    }
    let mut file = stream.into_inner()?;
    file.rewind().map(|()| file)
}
