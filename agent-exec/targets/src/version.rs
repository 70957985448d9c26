//! Comparing the versions of a CLI.

/// Compares by the leading numbers. A version with none is before every other.
pub(crate) fn is_before(version: &str, other: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version.trim().split(['.', '-']).map_while(|number| number.parse().ok()).collect()
    };
    numbers(version) < numbers(other)
}
