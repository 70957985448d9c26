//! Limits concurrent jobs and their start rate across processes, under a disk lock.
//!
//! Every process that names the same directory shares one [`Gate`] and its [`Limits`]. A job takes
//! a [`Ticket`], and with it either a slot or a place in a first-in, first-out queue. There is no
//! daemon, and nothing has to be cleaned up after a crash: a holder is known by its
//! [`BirthToken`] and by a [`Lifeline`] that the kernel closes when it dies.
//!
//! ```
//! use agent_admission::{BirthToken, Busy, Error, Gate, Limits};
//!
//! let dir = tempfile::tempdir()?;
//! let gate = Gate::new(dir.path(), Limits { max_active: 1, ..Limits::default() });
//! let me = [BirthToken::current()];
//!
//! let first = gate.ticket()?;
//! first.admit(&me)?;
//!
//! let second = gate.ticket()?;
//! assert!(matches!(second.admit(&me), Err(Error::Busy(Busy::Active { limit: 1 }))));
//!
//! first.release();
//! second.admit(&me)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod birth_token;
mod error;
mod gate;
mod lifeline;
mod lifeline_dir;
mod limits;
mod lock;
mod lookout;
mod nanoseconds;
mod os;
mod rules;
mod socket;
mod state;
mod state_file;
mod ticket;

pub use birth_token::{BirthToken, Liveness};
pub use error::{Busy, Error};
pub use gate::{Gate, Snapshot};
pub use lifeline::{Lifeline, Tether};
pub use limits::Limits;
pub use lookout::Lookout;
pub use rules::Admission;
pub use socket::socket_dir;
pub use ticket::{Ticket, Turn};
