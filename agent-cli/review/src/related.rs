//! Which changed files belong together.

use std::collections::HashMap;

const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "spec", "specs"];

/// For each path, a key that related files share: a source file, its header and its tests. Sorting
/// by it also keeps each folder together.
pub(crate) fn keys<'a>(paths: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let mut sources = HashMap::<&str, Vec<&str>>::new();
    for (dir, stem) in
        paths.iter().filter(|path| tested_name(path).is_none()).map(|path| dir_and_stem(path))
    {
        sources.entry(stem).or_default().push(dir);
    }
    let key = |path: &&'a str| {
        let (dir, stem) = dir_and_stem(path);
        let shared_start =
            |other: &&&str| other.bytes().zip(dir.bytes()).take_while(|(a, b)| a == b).count();
        let subject = tested_name(path)
            .and_then(|name| Some((*sources.get(name)?.iter().max_by_key(shared_start)?, name)));
        subject.unwrap_or((dir, stem))
    };
    paths.iter().map(key).collect()
}

fn dir_and_stem(path: &str) -> (&str, &str) {
    let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
    (dir, name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name))
}

/// The name of what a file tests, if it is a test.
fn tested_name(path: &str) -> Option<&str> {
    let (dir, stem) = dir_and_stem(path);
    let by_name = ["_test", "_tests", "_spec", "Test", "Tests"]
        .iter()
        .find_map(|ending| stem.strip_suffix(ending));
    let is_test = dir.split('/').any(|part| TEST_FOLDERS.contains(&part))
        || path.contains(".test.")
        || path.contains(".spec.");
    by_name.or(stem.strip_prefix("test_")).or(is_test.then_some(stem))
}
