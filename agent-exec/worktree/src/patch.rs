//! Git's diff and merge, run on frozen changes in a scratch repository.
//!
//! It has no attributes and none of the project's settings, so neither the child nor the user can
//! hide a change from the patch or have a driver run.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::capture::{Frozen, is_git};
use crate::command::{DIFF_FLAGS, Git};
use crate::error::{At, Error};
use crate::raw_path::{fields, from_bytes, to_bytes};
use crate::stamp::{Kind, is_binary};

const SIDES: [&str; 2] = ["refs/heads/before", "refs/heads/after"];

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Result<Self, Error> {
        tempfile::tempdir().map(Self).at(&std::env::temp_dir())
    }

    /// `object_format` must be the project's for `git apply` to accept a binary change there.
    pub(crate) fn patch(&self, frozen: &Frozen, object_format: &str) -> Result<Vec<u8>, Error> {
        self.compare(frozen, object_format, &["--patch", "--binary"])
    }

    /// The new name of each file that was renamed.
    pub(crate) fn renames(&self, frozen: &Frozen) -> Result<HashMap<PathBuf, PathBuf>, Error> {
        let output = self.compare(frozen, "sha1", &["--name-status", "--diff-filter=R", "-z"])?;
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
            fs::write(self.0.path().join(name), version).at(self.0.path())?;
        }
        // The exit code counts the conflicts.
        let git = self.git("merge-file").args(["--stdout", "--quiet"]).args(names);
        git.output_unless(|code| (1..128).contains(&code))
    }

    fn compare(&self, frozen: &Frozen, hash: &str, format: &[&str]) -> Result<Vec<u8>, Error> {
        let init = self.git("init").args(["--quiet", "--bare", "--template="]);
        init.arg(format!("--object-format={hash}")).output()?;
        let stream = import_stream(frozen, self.0.path()).at(self.0.path())?;
        self.git("fast-import").args(["--quiet", "--depth=0"]).stdin(stream).output()?;
        self.git("diff-tree").args(DIFF_FLAGS).args(format).args(SIDES).arg("--").output()
    }

    fn git(&self, name: &'static str) -> Git {
        let settings = [
            "core.attributesFile=/dev/null",
            "core.compression=1",
            "core.ignoreCase=false",
            "core.protectHFS=false",
            "core.protectNTFS=false",
            "fastimport.unpackLimit=0",
        ];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
        let options: Vec<_> = settings.chain(["--git-dir=store"]).map(OsStr::new).collect();
        Git::new(self.0.path(), &options, name)
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }
}

/// Input for `git fast-import`: one commit for each side, holding the changed paths only.
fn import_stream(frozen: &Frozen, dir: &Path) -> io::Result<File> {
    let mut stream = BufWriter::new(tempfile::tempfile_in(dir)?);
    for (side, name) in SIDES.iter().enumerate() {
        writeln!(stream, "commit {name}\ncommitter depute <> 0 +0000\ndata 0")?;
        for entry in frozen.changes().iter().map(|change| &change[side]) {
            let mode = match entry.kind() {
                _ if is_git(&entry.path) => continue,
                Kind::File => "100644",
                Kind::Executable => "100755",
                Kind::Link => "120000",
                Kind::Absent | Kind::Directory | Kind::Special => continue,
            };
            write!(stream, "M {mode} inline \"")?;
            to_bytes(&entry.path).iter().try_for_each(|byte| write!(stream, "\\{byte:03o}"))?;
            writeln!(stream, "\"\ndata {}", entry.len)?;
            io::copy(&mut frozen.0.content(entry), &mut stream)?;
            writeln!(stream)?;
        }
    }
    let mut file = stream.into_inner()?;
    file.rewind().map(|()| file)
}
