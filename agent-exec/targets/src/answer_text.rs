//! Which of a model's words are its answer.

use crate::{Activity, MAX_ANSWER_BYTES};

/// What the model has said since its last tool call, less the attempts that its CLI gave up.
#[derive(Debug, Default)]
pub struct AnswerText {
    text: String,
    /// The length of the earlier messages that the present one continues.
    continued: usize,
    message: String,
}

impl AnswerText {
    /// Takes the next thing that the child did.
    pub fn follow(&mut self, activity: &Activity) {
        match activity {
            Activity::Said(text) | Activity::SaidMore(text)
                if self.text.len() as u64 <= MAX_ANSWER_BYTES =>
            {
                self.text += text;
            }
            Activity::Message(id) if *id != self.message => {
                self.message.clone_from(id);
                self.text.truncate(self.continued);
            }
            Activity::EndedWith(end) if !self.text.trim_end().ends_with(end.trim()) => {
                self.text.truncate(self.continued);
                self.text += end;
            }
            Activity::Continued => self.continued = self.text.len(),
            // What came before a tool call was a remark on the way.
            Activity::Did(_) => *self = Self::default(),
            _ => {}
        }
    }

    /// The answer so far.
    pub fn into_string(self) -> String {
        self.text
    }
}
