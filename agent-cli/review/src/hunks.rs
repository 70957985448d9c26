//! Cutting one file's patch into pieces that each read as a patch.

/// Pieces of about `most` bytes. Each repeats the file's header and has true line numbers. A piece
/// is longer only where one line is.
pub(crate) fn pieces(patch: &str, most: usize) -> Vec<String> {
    let mut cutter = Cutter { most, ..Cutter::default() };
    let mut is_in_header = true;
    for line in patch.split_inclusive('\n') {
        if line.starts_with("diff --git ") {
            cutter.end_piece();
            (cutter.header, is_in_header) = (line.to_owned(), true);
        } else if let Some((starts, heading)) = hunk_header(line) {
            cutter.end_hunk();
            (cutter.starts, cutter.heading, is_in_header) = (starts, heading, false);
        } else if is_in_header {
            cutter.header += line;
        } else {
            cutter.push(line);
        }
    }
    cutter.end_piece();
    if cutter.done.is_empty() { vec![patch.to_owned()] } else { cutter.done }
}

/// The numbers of a hunk's first old and new line, and what follows the second `@@`.
fn hunk_header(line: &str) -> Option<([usize; 2], &str)> {
    let (ranges, heading) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    let first = |range: &str| {
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        // An empty range names the line before it.
        Some(start.parse::<u32>().ok()? as usize + usize::from(count == "0"))
    };
    Some(([first(old)?, first(new)?], heading))
}

#[derive(Default)]
struct Cutter<'a> {
    most: usize,
    done: Vec<String>,
    header: String,
    /// The whole hunks of the present piece.
    hunks: String,
    /// The lines of the present hunk, the numbers of its first ones, and how many each side has.
    lines: String,
    starts: [usize; 2],
    counts: [usize; 2],
    heading: &'a str,
}

impl Cutter<'_> {
    fn push(&mut self, line: &str) {
        const HUNK_HEADER_BYTES: usize = 50;
        let fixed = self.header.len() + self.heading.len() + HUNK_HEADER_BYTES;
        // The mark of a missing line break stays with its line.
        if fixed + self.hunks.len() + self.lines.len() + line.len() > self.most
            && !line.starts_with('\\')
        {
            self.end_piece();
        }
        self.counts[0] += usize::from(!line.starts_with(['+', '\\']));
        self.counts[1] += usize::from(!line.starts_with(['-', '\\']));
        self.lines += line;
    }

    fn end_hunk(&mut self) {
        if self.lines.is_empty() {
            return;
        }
        let [old, new] = [0, 1].map(|side| {
            let (start, count) = (self.starts[side], std::mem::take(&mut self.counts[side]));
            self.starts[side] += count;
            format!("{},{count}", start.saturating_sub(usize::from(count == 0)))
        });
        self.hunks += &format!("@@ -{old} +{new} @@{}", self.heading);
        self.hunks += &std::mem::take(&mut self.lines);
    }

    fn end_piece(&mut self) {
        self.end_hunk();
        if !self.hunks.is_empty() {
            self.done.push(self.header.clone() + &std::mem::take(&mut self.hunks));
        }
    }
}
