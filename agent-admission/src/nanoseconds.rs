//! Times in the gate's file, each a count of nanoseconds in 64 bits. Borsh has no form for them.

use std::io::{Read, Result, Write};
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};

fn count(time: &Duration) -> u64 {
    time.as_nanos() as u64
}

pub(crate) fn write(time: &Duration, out: &mut impl Write) -> Result<()> {
    count(time).serialize(out)
}

pub(crate) fn read(bytes: &mut impl Read) -> Result<Duration> {
    u64::deserialize_reader(bytes).map(Duration::from_nanos)
}

pub(crate) fn write_option(time: &Option<Duration>, out: &mut impl Write) -> Result<()> {
    time.as_ref().map(count).serialize(out)
}

pub(crate) fn read_option(bytes: &mut impl Read) -> Result<Option<Duration>> {
    Ok(Option::deserialize_reader(bytes)?.map(Duration::from_nanos))
}

pub(crate) fn write_list(times: &[Duration], out: &mut impl Write) -> Result<()> {
    Vec::from_iter(times.iter().map(count)).serialize(out)
}

pub(crate) fn read_list(bytes: &mut impl Read) -> Result<Vec<Duration>> {
    Ok(Vec::deserialize_reader(bytes)?.into_iter().map(Duration::from_nanos).collect())
}
