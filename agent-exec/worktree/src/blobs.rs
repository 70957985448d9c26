//! Reading git's objects, and the files that git-lfs keeps in their place.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;
use crate::repository::Repository;

impl Repository {
    /// The size of each of the objects. One that is missing is left out.
    pub(crate) fn sizes<'a>(&self, ids: &[&'a str]) -> Result<HashMap<&'a str, u64>, Error> {
        let output = self.cat_file("--batch-check", ids)?;
        let lines = ids.iter().zip(output.split(|&byte| byte == b'\n'));
        Ok(lines.filter_map(|(id, header)| Some((*id, size_in(header)?))).collect())
    }

    /// The content of each of the objects. One that is missing is left out.
    pub(crate) fn blobs<'a>(&self, ids: &[&'a str]) -> Result<HashMap<&'a str, Vec<u8>>, Error> {
        let output = self.cat_file("--batch", ids)?;
        let mut rest = &output[..];
        let next = |id: &&'a str| {
            let header = rest.split_off(..memchr::memchr(b'\n', rest)? + 1)?;
            let content = rest.split_off(..size_in(header)? as usize + 1)?;
            Some((*id, content.split_last()?.1.to_vec()))
        };
        Ok(ids.iter().filter_map(next).collect())
    }

    fn cat_file(&self, format: &str, ids: &[&str]) -> Result<Vec<u8>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.git("cat-file").may_fetch().args([format, "--buffer"]);
        git.input((ids.join("\n") + "\n").into_bytes()).output()
    }
}

/// From `ID TYPE SIZE`.
fn size_in(header: &[u8]) -> Option<u64> {
    str::from_utf8(header).ok()?.split_whitespace().nth(2)?.parse().ok()
}

/// What git-lfs commits in place of a file.
pub(crate) struct LfsPointer {
    sha256: String,
    size: u64,
}

impl LfsPointer {
    pub(crate) fn parse(blob: &[u8]) -> Option<Self> {
        let rest = blob.strip_prefix(b"version https://git-lfs.github.com/spec/v1\n")?;
        let (sha256, size) =
            str::from_utf8(rest).ok()?.split_once("oid sha256:")?.1.split_once("\nsize ")?;
        let is_hash = sha256.len() == 64 && sha256.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then_some(Self { sha256: sha256.to_owned(), size: size.trim_end().parse().ok()? })
    }

    /// Where the file is, if it has been fetched.
    pub(crate) fn stored_in(&self, repository: &Repository) -> PathBuf {
        let hash = &self.sha256;
        let parts = ["lfs/objects", &hash[..2], &hash[2..4], hash];
        repository.common_dir().join(PathBuf::from_iter(parts))
    }

    /// Whether `file` is the one that this stands for.
    pub(crate) fn describes(&self, file: &Path) -> io::Result<bool> {
        let (mut file, mut hasher) = (std::fs::File::open(file)?, Sha256::new());
        if file.metadata()?.len() != self.size {
            return Ok(false);
        }
        let mut block = vec![0; 1 << 16];
        while let length @ 1.. = file.read(&mut block)? {
            hasher.update(&block[..length]);
        }
        Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect::<String>()
            == self.sha256)
    }
}
