//! JSON as JavaScript programs write it.

use serde::de::DeserializeOwned;

/// Parses one message. Half of a surrogate pair, which is what is left of an emoji in a string that
/// was cut, reads as the replacement character, and so does a byte that is not UTF-8.
pub fn parse_json_line<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(line)
        .or_else(|_| serde_json::from_str(&whole_characters(&String::from_utf8_lossy(line))))
}

fn whole_characters(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some(start) = json.find('\\') {
        mended += &json[..start];
        json = &json[start..];
        let (length, is_whole) = match (unit(json), json.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, true),
            (Some(0xd800..0xe000), _) => (6, false),
            _ => (json.ceil_char_boundary(2), true),
        };
        mended += if is_whole { &json[..length] } else { "\u{fffd}" };
        json = &json[length..];
    }
    mended + json
}
