//! Dividing a change into parts that each fit one reading.

use serde::{Deserialize, Serialize};

use crate::{Skipped, hunks, related};

/// The most diff in a part: about 30,000 tokens, which leaves a model room for the code around it.
pub const PART_BYTES: usize = 120_000;
/// A single long line may make a part this many times as large.
const MOST_OVERSIZE: usize = 4;

/// The change to one file.
#[derive(Clone, Debug, Default)]
pub struct FileDiff {
    /// Its path. One that was renamed has both, the new one last.
    pub paths: Vec<String>,
    /// Its patch, as git prints it.
    pub patch: String,
    /// It is sent only where a part has room left.
    pub is_generated: bool,
}

/// What one reading covers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The files of which it holds all or a piece.
    pub paths: Vec<String>,
    /// Their patches.
    pub diff: String,
}

/// Each changed line is in exactly one part, or its file is skipped.
#[derive(Clone, Debug, Default)]
pub struct Split {
    /// The parts.
    pub parts: Vec<Part>,
    /// The files of which all, or an overlong line, is in none.
    pub skipped: Vec<Skipped>,
}

/// Fills parts of at most `most` bytes about evenly, and keeps related files in one where they fit.
pub fn split(files: Vec<FileDiff>, most: usize) -> Split {
    let (mut generated, written): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.is_generated);
    let mut split = Split::default();
    let units = split.units(&written, most);

    let mut left: usize = units.iter().map(|unit| unit.diff.len()).sum();
    let mut share = 0;
    for unit in units {
        let size = unit.diff.len();
        match split.parts.last_mut() {
            Some(part) if part.diff.len() < share && part.diff.len() + size <= most => {
                part.add(&unit.paths, &unit.diff)
            }
            _ => {
                share = left.div_ceil(left.div_ceil(most).max(1));
                split.parts.push(unit);
            }
        }
        left -= size;
    }

    generated.sort_by_key(|file| file.patch.len());
    for file in generated {
        if split.parts.is_empty() && file.patch.len() <= most {
            split.parts.push(Part::default());
        }
        match split.parts.iter_mut().rev().find(|part| part.diff.len() + file.patch.len() <= most) {
            Some(part) => part.add(&file.paths, &file.patch),
            None => split.skip(&file, "generated", false),
        }
    }
    split
}

impl Part {
    fn add(&mut self, paths: &[String], diff: &str) {
        // Only the pieces of one file repeat a path, and they follow each other.
        if !self.paths.ends_with(paths) {
            self.paths.extend_from_slice(paths);
        }
        self.diff += diff;
    }
}

impl Split {
    /// What must not be divided: related files together, or else a file, or else a piece of one.
    fn units(&mut self, files: &[FileDiff], most: usize) -> Vec<Part> {
        let paths: Vec<_> =
            files.iter().map(|file| file.paths.last().map_or("", String::as_str)).collect();
        let mut sorted: Vec<_> = related::keys(&paths).into_iter().zip(files).collect();
        sorted.sort_by_key(|&(key, file)| (key, &file.paths));

        let mut units = Vec::new();
        for group in sorted.chunk_by(|a, b| a.0 == b.0) {
            if group.iter().map(|(_, file)| file.patch.len()).sum::<usize>() <= most {
                let mut unit = Part::default();
                group.iter().for_each(|(_, file)| unit.add(&file.paths, &file.patch));
                units.push(unit);
                continue;
            }
            for (_, file) in group {
                let mut pieces = if file.patch.len() <= most {
                    vec![file.patch.clone()]
                } else {
                    hunks::pieces(&file.patch, most)
                };
                if pieces.extract_if(.., |piece| piece.len() > MOST_OVERSIZE * most).count() > 0 {
                    self.skip(file, "it has a line that is too long to send", true);
                }
                units.extend(
                    pieces.into_iter().map(|diff| Part { paths: file.paths.clone(), diff }),
                );
            }
        }
        units
    }

    fn skip(&mut self, file: &FileDiff, reason: &str, blocks: bool) {
        let each =
            |path: &String| Skipped { path: path.clone(), reason: reason.to_owned(), blocks };
        self.skipped.extend(file.paths.iter().map(each));
    }
}
