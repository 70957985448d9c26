//! A project's instruction files, such as `AGENTS.md`, and the files that they import.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

/// In each directory. The first two are Codex's, which reads only one of them.
const NAMES: [&str; 6] = [
    "AGENTS.override.md",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
];
const RULES: &str = ".claude/rules";
const MOST_IMPORT_HOPS: usize = 5;
/// The most text of all files together.
pub const MAX_INSTRUCTION_BYTES: usize = 256 << 10;

/// Says why a file must not be sent, given its path with links resolved and its content.
pub type Objection<'a> = &'a dyn Fn(&Path, &[u8]) -> Option<String>;

/// Instruction files in the order in which a model should read them, each once.
#[derive(Clone, Debug, Default)]
pub struct Instructions {
    /// Each file's path, with links resolved, and its text.
    pub files: Vec<(PathBuf, String)>,
    /// Each file that is left out, and why.
    pub skipped: Vec<(PathBuf, String)>,
    /// The paths that were looked for and are not there.
    pub missing: Vec<PathBuf>,
    /// Names of a project's files to look for besides the usual ones.
    pub more_names: Vec<String>,
    home: PathBuf,
    seen: HashSet<PathBuf>,
    bytes: usize,
}

impl Instructions {
    /// None yet. An import that begins with `~` starts at `home`.
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), ..Self::default() }
    }

    /// Whether a file of this name gives its directory instructions.
    pub fn is_named_so(&self, file: &Path) -> bool {
        NAMES
            .into_iter()
            .chain(self.more_names.iter().map(String::as_str))
            .any(|name| file.ends_with(name))
    }

    /// Adds those of each directory from `root` down to `cwd`.
    pub fn add_project(&mut self, root: &Path, cwd: &Path, objection: Objection) {
        let more_names = self.more_names.clone();
        let directories: Vec<_> = cwd.ancestors().take_while(|dir| dir.starts_with(root)).collect();
        for dir in directories.into_iter().rev() {
            let is_overridden = dir.join(NAMES[0]).is_file();
            let names = NAMES.into_iter().filter(|name| !is_overridden || *name != NAMES[1]);
            for name in names.chain(more_names.iter().map(String::as_str)) {
                self.add(&dir.join(name), objection);
            }
            self.add_rules(&dir.join(RULES), objection);
        }
    }

    /// Adds each Markdown file below `dir`.
    pub fn add_rules(&mut self, dir: &Path, objection: Objection) {
        let Some(real) = fs::canonicalize(dir).ok().filter(|real| real.is_dir()) else {
            return self.missing.push(dir.to_owned());
        };
        if let Some(why) = objection(&real, &[]) {
            return self.skipped.push((dir.to_owned(), why));
        }
        let entries = self.seen.insert(real).then(|| fs::read_dir(dir).ok()).flatten();
        let mut paths: Vec<_> =
            entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            match path.extension().is_some_and(|own| own == "md") {
                true => self.add(&path, objection),
                false => self.add_rules(&path, objection),
            }
        }
    }

    /// Adds one file, if it exists, and then what it imports.
    pub fn add(&mut self, file: &Path, objection: Objection) {
        self.add_within(file, objection, MOST_IMPORT_HOPS);
    }

    fn add_within(&mut self, file: &Path, objection: Objection, hops: usize) {
        let Some(size) = file.metadata().ok().filter(fs::Metadata::is_file).map(|file| file.len())
        else {
            return self.missing.push(file.to_owned());
        };
        let Some(real) = fs::canonicalize(file).ok().filter(|real| self.seen.insert(real.clone()))
        else {
            return;
        };
        let bytes = match size <= (MAX_INSTRUCTION_BYTES - self.bytes) as u64 {
            true => fs::read(&real).map_err(|error| error.to_string()),
            false => Err(format!(
                "instructions are limited to {} KiB in all",
                MAX_INSTRUCTION_BYTES >> 10
            )),
        };
        let checked =
            bytes.and_then(|bytes| objection(&real, &bytes).map_or_else(|| text_of(&bytes), Err));
        let text = match checked {
            Ok(text) => text,
            Err(why) => return self.skipped.push((file.to_owned(), why)),
        };
        // People keep copies of one file under each vendor's name.
        if !text.is_empty() && !self.files.iter().any(|(_, earlier)| *earlier == text) {
            self.bytes = (self.bytes + text.len()).min(MAX_INSTRUCTION_BYTES);
            self.files.push((real.clone(), text.clone()));
        }
        for import in imports(&text).into_iter().filter(|_| hops > 0) {
            let path = match Path::new(&import).strip_prefix("~") {
                Ok(rest) => self.home.join(rest),
                Err(_) => real.with_file_name("").join(&import),
            };
            self.add_within(&path, objection, hops - 1);
        }
    }
}

pub(crate) fn text_of(bytes: &[u8]) -> Result<String, String> {
    if bytes.contains(&0) {
        return Err("it is binary or UTF-16, not UTF-8".to_owned());
    }
    Ok(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"))
}

/// Each `@path` that begins a word outside code and comments. A space in one is written `\ `, and a
/// `#` ends it.
fn imports(text: &str) -> Vec<String> {
    let (mut paths, mut in_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(if text.contains('@') { text } else { "" })) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(prose) if !in_code => {
                // A file that holds a NUL is never read, so one can stand in for those spaces.
                let prose = prose.replace("\\ ", "\0");
                let named = prose
                    .split_whitespace()
                    .filter_map(|word| word.strip_prefix('@')?.split('#').next());
                paths.extend(named.map(|path| {
                    path.trim_end_matches(['.', ',', ';', ':', ')']).replace('\0', " ")
                }));
            }
            _ => {}
        }
    }
    paths
}
