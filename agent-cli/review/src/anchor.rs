//! Tying a report to lines that exist.

use crate::Report;

/// The files of the revision under review.
pub struct Tree<'a> {
    /// The absolute paths under which a reviewer may have seen the repository's root.
    pub roots: Vec<String>,
    /// The changed files, one of which a shortened path may mean.
    pub changed: Vec<String>,
    /// The text of a file, by its path from the root. That path has no `..` in it.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

impl Tree<'_> {
    /// What a reviewer wrote, as a path from the root.
    pub(crate) fn relative(&self, written: &str) -> String {
        let written = written.trim().trim_start_matches("file://");
        let inside = self
            .roots
            .iter()
            .find_map(|root| written.strip_prefix(root.as_str())?.strip_prefix('/'));
        let parts = inside.unwrap_or(written).split('/').filter(|part| *part != ".");
        parts.collect::<Vec<_>>().join("/")
    }

    /// Whether the file was also sent as it is committed or staged, which differs from what is read here.
    pub(crate) fn has_other_forms(&self, path: &str) -> bool {
        self.changed.iter().any(|own| unlabelled(own) == Some(path))
    }

    /// The path and the text of the file that a reviewer means.
    pub(crate) fn open(&self, written: &str) -> Option<(String, String)> {
        let path = self.relative(written);
        let mut longer = self
            .changed
            .iter()
            .filter(|own| own.strip_suffix(&path).is_some_and(|rest| rest.ends_with('/')));
        let guesses = [
            Some(path.as_str()),
            // As a patch names it, and as one of several versions is labelled.
            path.strip_prefix("b/").or(path.strip_prefix("a/")),
            unlabelled(&path),
            longer.next().filter(|_| longer.next().is_none()).map(String::as_str),
        ];
        let is_inside =
            |path: &&str| path.split('/').all(|part| !["", "..", ".git"].contains(&part));
        guesses
            .into_iter()
            .flatten()
            .filter(is_inside)
            .find_map(|path| Some((path.to_owned(), (self.read)(path)?)))
    }
}

/// The file of which `name` is another form, as `a.py (as staged)` is.
pub(crate) fn unlabelled(name: &str) -> Option<&str> {
    name.strip_suffix(" (as committed)").or(name.strip_suffix(" (as staged)"))
}

/// Makes the report's path relative, and moves it to where its quote really stands. One that can't
/// be placed keeps what its reviewer wrote.
pub fn anchor(report: &mut Report, tree: &Tree) {
    report.anchored = false;
    let Some(written) = &report.file_path else { return };
    let Some((path, text)) = tree.open(written) else {
        report.file_path = Some(tree.relative(written));
        return;
    };
    let lines: Vec<_> = text.lines().collect();
    let [start, end] = [report.line_start, report.line_end].map(|line| line.unwrap_or(0) as usize);
    let (start, end) = if start == 0 { (end, end) } else { (start, end.max(start)) };

    let quote = report.quote.as_deref().unwrap_or_default();
    let places = places_of(quote, &lines);
    if places.is_empty() && !quote.is_empty() && tree.has_other_forms(&path) {
        // Its lines are those of another form, and its label may say which.
        report.file_path = Some(tree.relative(written));
        return;
    }
    report.file_path = Some(path);
    let is_right = places.iter().any(|(first, last)| *first <= end && start <= *last);
    let (start, end) = match places.into_iter().min_by_key(|(first, _)| first.abs_diff(start)) {
        Some(nearest) if !is_right => nearest,
        _ if (1..=lines.len()).contains(&start) => (start, end.min(lines.len())),
        _ => return,
    };
    (report.line_start, report.line_end, report.anchored) =
        (Some(start as u32), Some(end as u32), true);
    // With a quote, a later review finds the place again after edits above it.
    report.quote.get_or_insert_with(|| lines[start - 1].trim().chars().take(200).collect());
}

/// The first and the last line, counted from 1, of each place where `quote` stands. Spacing and
/// blank lines don't count, nor do the marks of a patch before each of its lines.
pub(crate) fn places_of(quote: &str, lines: &[&str]) -> Vec<(usize, usize)> {
    let squeezed = |line: &str| line.split_whitespace().collect::<String>();
    let (mut text, mut ends) = (String::new(), Vec::with_capacity(lines.len()));
    for line in lines {
        text.extend(line.split_whitespace());
        ends.push(text.len());
    }
    let line_at = |offset: usize| ends.partition_point(|end| *end <= offset) + 1;
    let unmarked =
        quote.lines().map(|line| squeezed(line.strip_prefix('+').unwrap_or(line))).collect();
    let find = |wanted: String| {
        let found = text.match_indices(&wanted);
        found.map(|(at, _)| (line_at(at), line_at(at + wanted.len() - 1))).collect::<Vec<_>>()
    };
    let mut each =
        [squeezed(quote), unmarked].into_iter().filter(|wanted| !wanted.is_empty()).map(find);
    each.find(|places| !places.is_empty()).unwrap_or_default()
}
