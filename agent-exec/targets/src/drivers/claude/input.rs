//! Claude Code's `stream-json` input, which is the only way to give it images.

use serde_json::{Value, json};

use super::events;
use crate::{Activity, Image, Reply, Session};

/// One line of its `stream-json` input.
pub(super) fn message(text: &str, images: &[Image]) -> String {
    let block = |Image { format, base64 }: &Image| {
        let media_type = format!("image/{format}");
        json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": base64 } })
    };
    let blocks: Vec<_> =
        images.iter().map(block).chain([json!({ "type": "text", "text": text })]).collect();
    json!({ "type": "user", "message": { "role": "user", "content": blocks } }).to_string() + "\n"
}

/// In this mode the CLI takes messages until its input ends, so that ends with the turn.
#[derive(Default)]
pub(super) struct OpenInput {
    has_result: bool,
}

impl Session for OpenInput {
    fn read(&mut self, event: Value) -> Vec<Activity> {
        self.has_result |= event["type"] == "result";
        events::activities(event)
    }

    fn reply(&mut self) -> Reply {
        if self.has_result { Reply::Close } else { Reply::Wait }
    }
}
