//! Files that a program writes, and that are worth a reviewer's time only if there is room.

const LOCK_FILES: [&str; 22] = [
    "Cargo.lock",
    "Gemfile.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "composer.lock",
    "conda-lock.yml",
    "deno.lock",
    "flake.lock",
    "go.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "uv.lock",
    "yarn.lock",
];
const ENDINGS: [&str; 6] = [".min.js", ".min.mjs", ".min.css", ".js.map", ".mjs.map", ".css.map"];
const MARKS: [&str; 2] = [concat!("@", "generated"), "DO NOT EDIT"];
const LINES_WITH_A_MARK: usize = 3;

/// Whether a file is a lock file, or was already minified or marked as generated before the change.
///
/// `before` is its text then, which is empty for a new file. Nothing in the change itself counts,
/// so a branch can't hide code by a name or a comment.
pub fn is_generated(path: &str, before: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_marked = |line: &str| {
        let line = &line[..line.floor_char_boundary(200)];
        line.to_lowercase().contains("generated") && MARKS.iter().any(|mark| line.contains(mark))
    };
    LOCK_FILES.contains(&name)
        || (!before.is_empty() && ENDINGS.iter().any(|ending| name.ends_with(ending)))
        || before.lines().take(LINES_WITH_A_MARK).any(is_marked)
}
