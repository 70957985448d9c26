//! Where the search starts, and the walk upward from there.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use agent_def::Family;

/// The directories that decide which definitions exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roots {
    /// Projects are looked for from here upward.
    pub cwd: PathBuf,
    /// The user's home, which is never taken for a project.
    pub home: PathBuf,
    /// The repository's main working tree, if `cwd` is in a linked one. Its plugins count here too.
    pub main_worktree: Option<PathBuf>,
    /// `CLAUDE_CONFIG_DIR`, which replaces `~/.claude`.
    pub claude_dir: Option<PathBuf>,
    /// `CODEX_HOME`, which replaces `~/.codex`.
    pub codex_dir: Option<PathBuf>,
    /// `.gemini` in `GEMINI_CLI_HOME`, which replaces `~/.gemini`.
    pub gemini_dir: Option<PathBuf>,
    /// `XDG_CONFIG_HOME`, which replaces `~/.config` and holds OpenCode's folder.
    pub config_dir: Option<PathBuf>,
}

impl Roots {
    /// Roots with each family's folder in its usual place.
    pub fn new(cwd: impl Into<PathBuf>, home: impl Into<PathBuf>) -> Self {
        Self {
            cwd: cwd.into(),
            home: home.into(),
            main_worktree: None,
            claude_dir: None,
            codex_dir: None,
            gemini_dir: None,
            config_dir: None,
        }
    }

    /// Puts the user's folder of a family elsewhere, if its tool lets it be moved.
    pub fn move_user_folder(&mut self, family: Family, folder: Option<PathBuf>) {
        match family {
            Family::Claude => self.claude_dir = folder,
            Family::Codex => self.codex_dir = folder,
            Family::Gemini => self.gemini_dir = folder,
            _ => {}
        }
    }

    /// The user's folder of a family, which holds its `agents` and `commands`.
    pub fn user_folder(&self, family: Family) -> PathBuf {
        let moved = match family {
            Family::Xcsh => return self.home.join(".xcsh/agent"),
            Family::Claude => self.claude_dir.clone(),
            Family::Codex => self.codex_dir.clone(),
            Family::Gemini => self.gemini_dir.clone(),
            Family::Copilot => return self.home.join(".copilot"),
            Family::Opencode => {
                return self
                    .config_dir
                    .clone()
                    .unwrap_or_else(|| self.home.join(".config"))
                    .join("opencode");
            }
            Family::Pi => return self.home.join(".pi/agent"),
            Family::Cursor | Family::Qwen | Family::Agents => None,
        };
        moved.unwrap_or_else(|| family_folder(&self.home, family))
    }
}

pub(crate) fn family_folder(directory: &Path, family: Family) -> PathBuf {
    directory.join(format!(".{}", if family == Family::Copilot { "github" } else { family.name() }))
}

/// What makes two paths the same file.
pub(crate) fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// The directories that may be a project, nearest first.
pub(crate) struct Projects(Vec<PathBuf>);

impl Projects {
    pub(crate) fn above(roots: &Roots) -> Self {
        const STICKY: u32 = 0o1000;
        let home = fs::metadata(&roots.home).ok().map(|home| identity(&home));
        let cwd = fs::canonicalize(&roots.cwd).unwrap_or_else(|_| roots.cwd.clone());
        // Anyone can put a folder in a sticky directory such as /tmp.
        let is_project = |directory: &&Path| {
            fs::metadata(directory)
                .is_ok_and(|found| found.mode() & STICKY == 0 && Some(identity(&found)) != home)
        };
        Self(cwd.ancestors().filter(is_project).map(Path::to_owned).collect())
    }

    /// Their folders of one family that exist, leaving out the user's own.
    pub(crate) fn folders(&self, roots: &Roots, family: Family) -> Vec<PathBuf> {
        let identify = |path: &Path| fs::metadata(path).ok().map(|found| identity(&found));
        let is_theirs = |folder: &PathBuf| {
            identify(folder).is_some_and(|id| Some(id) != identify(&roots.user_folder(family)))
        };
        self.0.iter().map(|project| family_folder(project, family)).filter(is_theirs).collect()
    }
}
