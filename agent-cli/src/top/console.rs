//! The terminal, borrowed until this is dropped or the program panics.

use std::io::{self, PipeReader, Read, Stdin, Write};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use depute::waiting::{Wake, poll_any};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event, KeyEvent};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::{DefaultTerminal, Frame, Terminal};

use crate::interrupts::Interrupts;

pub(super) struct Console {
    terminal: DefaultTerminal,
    signals: Interrupts,
    events: Receiver<Event>,
    /// Gets a byte with each event, and closes when there can be no more.
    bell: PipeReader,
    stdin: Stdin,
}

impl Console {
    pub(super) fn take() -> io::Result<Self> {
        let ((bell, mut ringer), (sender, events)) = (io::pipe()?, mpsc::channel());
        let console = Self {
            terminal: Terminal::new(CrosstermBackend::new(io::stdout()))?,
            signals: Interrupts::catch()?,
            events,
            bell,
            stdin: io::stdin(),
        };
        // A panic aborts, so no destructor runs.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), terminal::EnterAlternateScreen)?;
        // This starts the listening for resizes, which must come before the first frame is sized.
        event::poll(std::time::Duration::ZERO)?;
        // Crossterm offers no descriptor to wait on beside others.
        std::thread::spawn(move || {
            while let Ok(event) = event::read()
                && sender.send(event).is_ok()
                && ringer.write_all(&[0]).is_ok()
            {}
        });
        Ok(console)
    }

    pub(super) fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.draw(draw).map(drop)
    }

    /// A key or a resize, a signal, and a hang-up.
    pub(super) fn wakes(&self) -> [Wake<'_>; 3] {
        [Wake::Readable(self.bell.as_fd()), self.signals.wake(), Wake::Closed(self.stdin.as_fd())]
    }

    /// The keys pressed since the last call, or `None` when it is time to leave.
    pub(super) fn keys(&mut self) -> Option<Vec<KeyEvent>> {
        let [rang, _, hung_up] = poll_any(self.wakes(), Some(Instant::now()));
        if hung_up || self.signals.take() || rang && self.bell.read(&mut [0; 512]).ok()? == 0 {
            return None;
        }
        Some(self.events.try_iter().filter_map(|event| event.as_key_press_event()).collect())
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(io::stdout(), terminal::LeaveAlternateScreen, cursor::Show);
}
