//! JSON-RPC batches, which revision 2025-03-26 has: a list of requests gets one list of replies.

use serde_json::Value;

/// The batches that still lack a reply.
#[derive(Default)]
pub(super) struct Batches(Vec<Batch>);

struct Batch {
    awaited: Vec<Value>,
    replies: Vec<Value>,
}

impl Batches {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Holds back the replies to the requests with these ids.
    pub(super) fn open(&mut self, awaited: Vec<Value>) {
        self.0.extend((!awaited.is_empty()).then_some(Batch { awaited, replies: Vec::new() }));
    }

    /// Takes the reply to the request `id`, or `None` if that was cancelled. Returns what is to be
    /// sent now: a reply that is part of no batch, or all of a batch's.
    pub(super) fn settle(&mut self, id: &Value, reply: Option<Value>) -> Option<Value> {
        let place = |(number, batch): (usize, &Batch)| {
            Some((number, batch.awaited.iter().position(|awaited| awaited == id)?))
        };
        let Some((number, request)) = self.0.iter().enumerate().find_map(place) else {
            return reply;
        };
        let batch = &mut self.0[number];
        batch.awaited.swap_remove(request);
        batch.replies.extend(reply);
        let replies = batch.awaited.is_empty().then(|| self.0.swap_remove(number).replies)?;
        (!replies.is_empty()).then(|| replies.into())
    }
}
