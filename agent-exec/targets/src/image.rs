//! A picture that goes with a task.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// An image in a format that every vendor's models read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    /// The subtype of its media type, which also serves as its extension.
    pub(crate) format: String,
    pub(crate) base64: String,
}

impl Image {
    /// `None` unless `bytes` begin as a PNG, JPEG, GIF or WebP file does.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let format = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if bytes.contains(&0) => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return None,
        };
        Some(Self { format: format.to_owned(), base64: STANDARD.encode(bytes) })
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        STANDARD.decode(&self.base64).unwrap_or_default()
    }
}
