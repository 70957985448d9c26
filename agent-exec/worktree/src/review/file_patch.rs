//! The patch of two texts, in git's format. It is written here, since handing texts that are already
//! in memory to git costs several times the comparison.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use crate::patch::{Scratch, Version};
use crate::stamp::Kind;
use crate::{Error, parallel};

const CONTEXT_LINES: u32 = 3;
const LONGEST_HEADING: usize = 80;

/// The part of a patch that concerns one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePatch {
    /// Both names of a file that was renamed, the new one last.
    pub paths: Vec<PathBuf>,
    /// As git prints it, without the lines `index` and `similarity index`.
    pub text: String,
}

impl FilePatch {
    /// Whether the file is gone afterwards.
    pub fn is_deletion(&self) -> bool {
        // A file that became a link is deleted and then added.
        self.text.lines().nth(1).is_some_and(|line| line.starts_with("deleted file"))
            && !self.text.contains("\ndiff --git ")
    }
}

#[derive(Clone, Copy)]
struct Side<'a> {
    path: &'a Path,
    kind: Kind,
    text: &'a str,
}

/// The patches of files that differ, each given before and after, in the order of their new names.
pub(super) fn patches(
    pairs: &BTreeMap<&Path, [&(Kind, String); 2]>,
    deadline: Option<Instant>,
) -> Result<Vec<FilePatch>, Error> {
    let mut files: BTreeMap<&Path, [Side; 2]> =
        pairs.iter().map(|(path, pair)| (*path, sides_of(path, pair))).collect();
    let only_on = |side: usize| {
        let alone = files.values().filter(|sides| sides[1 - side].kind == Kind::Absent);
        let version = |Side { path, kind, text }| Version {
            path,
            kind,
            len: text.len() as u64,
            content: Box::new(text.as_bytes()),
        };
        Vec::from_iter(alone.map(|sides| version(sides[side])))
    };
    let deleted_and_added = [only_on(0), only_on(1)];
    let renames = match deleted_and_added.iter().any(Vec::is_empty) {
        true => Default::default(),
        false => Scratch::new(deadline)?.renames(deleted_and_added)?,
    };
    for (old, new) in &renames {
        if let Some([before, _]) = files.remove(old.as_path()) {
            files.entry(new).and_modify(|sides| sides[0] = before);
        }
    }
    parallel::map(&Vec::from_iter(files.into_values()), 8, |&[old, new]| {
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(Error::TimedOut("diff"));
        }
        let mut text = String::new();
        // Only the header of an addition or a deletion says that something is a link.
        let is_link = [old.kind, new.kind].contains(&Kind::Link) && old.path == new.path;
        if is_link && ![old.kind, new.kind].contains(&Kind::Absent) {
            let nothing = Side { kind: Kind::Absent, text: "", ..old };
            write_file(&mut text, old, nothing);
            write_file(&mut text, nothing, new);
        } else {
            write_file(&mut text, old, new);
        }
        let mut paths = vec![old.path.to_owned(), new.path.to_owned()];
        paths.dedup();
        Ok(FilePatch { paths, text })
    })
}

fn sides_of<'a>(path: &'a Path, pair: &[&'a (Kind, String); 2]) -> [Side<'a>; 2] {
    pair.map(|(kind, text)| Side { path, kind: *kind, text })
}

fn write_file(out: &mut String, old: Side, new: Side) {
    let (before, after) = (name("a/", old.path), name("b/", new.path));
    _ = writeln!(out, "diff --git {before} {after}");
    _ = match (old.kind.git_mode(), new.kind.git_mode()) {
        (None, Some(mode)) => writeln!(out, "new file mode {mode}"),
        (Some(mode), None) => writeln!(out, "deleted file mode {mode}"),
        (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}"),
        _ => Ok(()),
    };
    if old.path != new.path {
        _ = writeln!(out, "rename from {}\nrename to {}", name("", old.path), name("", new.path));
    }
    if old.text != new.text {
        for (mark, name, kind) in [("---", &*before, old.kind), ("+++", &*after, new.kind)] {
            let name = if kind == Kind::Absent { "/dev/null" } else { name };
            _ = writeln!(out, "{mark} {name}{}", if name.contains(' ') { "\t" } else { "" });
        }
        write_hunks(out, old.text, new.text);
    }
}

/// In quotes where the name could otherwise end early or pass for several lines.
fn name(prefix: &str, path: &Path) -> String {
    let plain = format!("{prefix}{}", path.display());
    let escape = |c: char| match c {
        '\t' | '\n' | '\r' | '"' | '\\' => c.escape_default().to_string(),
        _ if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        _ => c.to_string(),
    };
    let escaped: String = plain.chars().map(escape).collect();
    if escaped == plain { plain } else { format!("\"{escaped}\"") }
}

fn write_hunks(out: &mut String, old: &str, new: &str) {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let old_lines = |range: Range<u32>| lines(&input, &input.before, range);

    let (edits, mut heading, mut searched) = (Vec::from_iter(diff.hunks()), "", 0);
    let are_near = |a: &Hunk, b: &Hunk| b.before.start - a.before.end <= 2 * CONTEXT_LINES;
    for edits in edits.chunk_by(are_near) {
        let (first, last) = (&edits[0], &edits[edits.len() - 1]);
        let above = first.before.start.min(CONTEXT_LINES);
        let below = (input.before.len() as u32 - last.before.end).min(CONTEXT_LINES);
        let (mut next, end) = (first.before.start - above, last.before.end + below);
        // As in git, the nearest line above that is not indented says where the hunk is.
        let is_heading =
            |line: &&str| line.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c));
        heading = old_lines(searched..next).rfind(is_heading).unwrap_or(heading);
        searched = next;
        let shown = heading[..heading.floor_char_boundary(LONGEST_HEADING)].trim_end();
        let ranges = [next..end, first.after.start - above..last.after.end + below].map(numbered);
        let gap = if shown.is_empty() { "" } else { " " };
        _ = writeln!(out, "@@ -{} +{} @@{gap}{shown}", ranges[0], ranges[1]);
        for edit in edits {
            write_lines(out, ' ', old_lines(next..edit.before.start));
            write_lines(out, '-', old_lines(edit.before.clone()));
            write_lines(out, '+', lines(&input, &input.after, edit.after.clone()));
            next = edit.before.end;
        }
        write_lines(out, ' ', old_lines(next..end));
    }
}

fn lines<'a>(
    input: &'a InternedInput<&str>,
    side: &'a [imara_diff::Token],
    range: Range<u32>,
) -> impl DoubleEndedIterator<Item = &'a str> {
    side[range.start as usize..range.end as usize].iter().map(|&token| input.interner[token])
}

fn numbered(lines: Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn write_lines<'a>(out: &mut String, mark: char, lines: impl Iterator<Item = &'a str>) {
    for line in lines {
        out.push(mark);
        out.push_str(line);
        if !line.ends_with('\n') {
            out.push_str("\n\\ No newline at end of file\n");
        }
    }
}
