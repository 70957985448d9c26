//! The state as bytes. Every update rewrites all of it, with perhaps thousands of starts, so it is
//! plain little-endian fields and not text.

use std::time::Duration;

use crate::BirthToken;
use crate::state::{Job, Slot, State, TicketId, Waiter};

pub(crate) trait Encoding: Sized {
    fn encode(&self, out: &mut Vec<u8>);
    /// Takes one value off the front of `bytes`.
    fn decode(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Encoding for $integer {
            fn encode(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                let (value, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*value))
            }
        }
    )*};
}

/// Encodes a structure as its fields, in the order given.
macro_rules! fields {
    ($name:ident { $($field:tt),* }) => {
        impl $crate::encoding::Encoding for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$field.encode(out);)*
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::encoding::Encoding::decode(bytes)?),* })
            }
        }
    };
}
pub(crate) use fields;

integers!(u8, u32, u64, u128);
fields!(TicketId { 0 });
fields!(BirthToken { pid, boot_id, start_time, pid_namespace });
fields!(Job { id, holders });
fields!(Slot { job, presumed });
fields!(Waiter { job, since, called_at });
fields!(State { boot_id, slots, queue, starts, ledger_lost_at, swept_at });

impl Encoding for bool {
    fn encode(&self, out: &mut Vec<u8>) {
        u8::from(*self).encode(out);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        u8::decode(bytes).map(|byte| byte != 0)
    }
}

impl Encoding for Duration {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.as_nanos() as u64).encode(out);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        u64::decode(bytes).map(Self::from_nanos)
    }
}

impl Encoding for String {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u32).encode(out);
        out.extend_from_slice(self.as_bytes());
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let len = u32::decode(bytes)? as usize;
        Self::from_utf8(bytes.split_off(..len)?.to_vec()).ok()
    }
}

impl<T: Encoding> Encoding for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        self.iter().for_each(|value| value.encode(out));
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        if bool::decode(bytes)? { T::decode(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Encoding> Encoding for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u32).encode(out);
        self.iter().for_each(|item| item.encode(out));
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let len = u32::decode(bytes)? as usize;
        let mut items = Self::with_capacity(len.min(bytes.len()));
        for _ in 0..len {
            items.push(T::decode(bytes)?);
        }
        Some(items)
    }
}
