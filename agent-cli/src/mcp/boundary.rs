//! The directories that a client may name: its roots, and the server's own.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use depute::app::working_directory;
use depute::batch_file::Locator;
use depute::order::Attachment;
use depute::problem::{Kind, Problem, Result};

/// Never empty. The first is where a job works unless it says otherwise.
pub(super) struct Boundary(Vec<PathBuf>);

impl Boundary {
    /// `roots` is `None` for a client that has some and did not name them.
    pub(super) fn new(own: &Path, roots: Option<Vec<PathBuf>>) -> Result<Self> {
        // A desktop client starts its servers in `/` or at home, which says nothing of the work.
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_aimless = home.is_some_and(|home| home.starts_with(own));
        if roots.is_none() && is_aimless {
            let message = "The client did not name its roots, and the server's own directory is no project's.";
            return Err(Problem::new(Kind::Policy, message)
                .hint("Call again, or start the server in the project."));
        }
        let mut roots = roots.unwrap_or_default();
        if roots.is_empty() || !is_aimless {
            roots.retain(|root| root != own);
            roots.insert(0, own.to_owned());
        }
        Ok(Self(roots))
    }

    /// The directory that a `file:` URI names.
    pub(super) fn root(uri: &str) -> Option<PathBuf> {
        let path = uri.strip_prefix("file://")?.trim_start_matches("localhost");
        let bytes: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
        Some(Path::new(OsStr::from_bytes(&bytes))).filter(|p| p.is_absolute())?.canonicalize().ok()
    }

    pub(super) fn first(&self) -> &Path {
        &self.0[0]
    }

    /// `path` must have its links resolved.
    pub(super) fn check(&self, path: &Path) -> Result<()> {
        if self.0.iter().any(|root| path.starts_with(root)) {
            return Ok(());
        }
        let roots: Vec<_> = self.0.iter().map(|root| root.display().to_string()).collect();
        Err(Problem::new(
            Kind::Policy,
            format!("{} is outside this client's roots.", path.display()),
        )
        .hint(format!("Stay within {}.", roots.join(" or "))))
    }
}

impl Locator for Boundary {
    fn directory(&self, written: Option<&Path>) -> Result<PathBuf> {
        let dir = working_directory(Some(&self.first().join(written.unwrap_or(Path::new("")))))?;
        self.check(&dir).map(|()| dir)
    }

    fn attachment(&self, cwd: &Path, written: &Path) -> Result<Attachment> {
        let name = written.display().to_string();
        let path = cwd.join(written).canonicalize();
        let path = path.map_err(|error| Problem::input(format!("Cannot read {name}: {error}.")))?;
        self.check(&path)?;
        if !path.is_file() {
            return Err(Problem::input(format!("Cannot attach {name}: it is not a file.")));
        }
        let content = Attachment::read(&path)?.content;
        Ok(Attachment { name, content, chosen_by_model: Some(path) })
    }

    /// Models often put an object in a string.
    fn schema(&self, written: &str) -> Result<Value> {
        written.parse().map_err(|_| Problem::input("`schema` must be a JSON Schema object."))
    }
}
