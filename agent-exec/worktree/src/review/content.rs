//! Telling text from binary by the bytes, since a branch can set any attribute.

use std::path::Path;

use crate::stamp::{Kind, SNIFF_BYTES, is_binary};

const CODE: [&str; 48] = [
    "bash", "bat", "c", "cc", "cjs", "cmake", "cpp", "cs", "css", "cxx", "dart", "ex", "exs", "go",
    "gradle", "groovy", "h", "hpp", "html", "ini", "java", "js", "json", "jsx", "kt", "lua", "m",
    "mjs", "mk", "php", "pl", "ps1", "py", "r", "rb", "rs", "scala", "sh", "sql", "svelte",
    "swift", "tf", "toml", "ts", "tsx", "vue", "yaml", "yml",
];

/// The text in `bytes`, unless they are binary. A stray zero byte, which would make git call a
/// source file binary, is shown as a symbol.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit))).ok()
    };
    let wide = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => None,
    };
    let bytes = wide.as_ref().map_or(bytes, |text| text.as_bytes());
    let start = || String::from_utf8_lossy(&bytes[..bytes.len().min(SNIFF_BYTES)]);
    let is_noise =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    if is_binary(bytes) && start().chars().filter(is_noise).count() * 10 > start().chars().count() {
        return None;
    }
    // The strict check is several times as fast.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    Some(if text.contains('\0') { text.replace('\0', "␀") } else { text.into_owned() })
}

/// Whether an interpreter or a compiler would take the file, whatever else is in it.
pub(super) fn is_code(path: &Path, kind: Kind, bytes: &[u8]) -> bool {
    // A shell runs a program whose first line is text, with or without `#!`.
    let first_line = memchr::memchr(b'\n', bytes).map(|end| std::str::from_utf8(&bytes[..end]));
    let is_script = matches!(first_line, Some(Ok(line)) if !line.contains('\0'));
    bytes.starts_with(b"#!")
        || (kind == Kind::Executable && is_script && !has_binary_name(path))
        || path
            .extension()
            .is_some_and(|own| CODE.iter().any(|code| own.eq_ignore_ascii_case(code)))
}

/// Whether the name is all that a file which was never fetched needs to count as binary.
pub(super) fn has_binary_name(path: &Path) -> bool {
    const BINARY: [&str; 24] = [
        "7z", "avi", "bin", "blend", "fbx", "flac", "gif", "gz", "h5", "ico", "jpeg", "jpg", "mov",
        "mp3", "mp4", "ogg", "onnx", "parquet", "pdf", "png", "psd", "wav", "webp", "zip",
    ];
    path.extension().is_some_and(|own| BINARY.iter().any(|binary| own.eq_ignore_ascii_case(binary)))
}
