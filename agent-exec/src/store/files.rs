//! Private, versioned and durable files.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub(super) use depute_worktree::remove_tree;

use crate::{Error, Result, RunId};

/// The version of every JSON file in the state directory.
const FORMAT: u32 = 1;

pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).mode(0o600);
    options
}

pub(crate) fn make_dir(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::io("create", path))
}

/// Writes a new file, never through a link that a child left in its place.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let create = || private().create_new(true).open(path);
    let file = create().or_else(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => fs::remove_file(path).and_then(|()| create()),
        _ => Err(error),
    });
    file.and_then(|mut file| file.write_all(bytes)).map_err(Error::io("write", path))
}

pub(super) fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        body: T,
    }
    serde_json::to_vec(&Versioned { format: FORMAT, body }).map_err(Error::system("save a record"))
}

/// `None` when there is no such file.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned<T> {
        format: u32,
        body: T,
    }
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Error::System(format!("read {}: {error}", path.display()))),
    };
    let why = match serde_json::from_slice::<Versioned<T>>(&bytes) {
        Ok(Versioned { format: FORMAT, body }) => return Ok(Some(body)),
        Ok(_) => "its format is unknown".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(match serde_json::from_slice::<Versioned<serde::de::IgnoredAny>>(&bytes) {
        Ok(Versioned { format, .. }) if format > FORMAT => {
            Error::TooNew { path: path.into(), format }
        }
        _ => Error::Damaged { path: path.into(), why },
    })
}

/// Puts `body` at `path` in one step that survives a power cut. The caller is its only writer.
pub(super) fn replace(path: &Path, body: &impl Serialize) -> Result<()> {
    replace_bytes(path, &encode(body)?)
}

pub(crate) fn replace_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = || {
        let mut file = private().truncate(true).open(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        path.parent().map_or(Ok(()), sync_dir)
    };
    write().map_err(Error::io("write", path))
}

pub(super) fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// The entries of `dir` that are named by an id, in no order.
pub(super) fn ids_in(dir: &Path) -> impl Iterator<Item = RunId> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| RunId::parse(entry.file_name().to_str()?))
}
