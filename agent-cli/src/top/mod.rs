//! `top`: a live view of the runs, the queue and the limits.

mod board;
mod console;
mod news;
mod pane;
mod screen;
mod view;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use depute::store::Store;
use depute::waiting::poll_any;
use depute::{Exit, Kind, Problem, Result, Runs, Settings};

use self::board::Board;
use self::console::Console;
use self::news::News;
use self::view::View;
use crate::show;

/// However much the children print, they cause at most one redraw in this time.
const FRAME: Duration = Duration::from_millis(100);

pub(crate) fn open(runs: &Runs, json: bool) -> Result<Exit> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    let can_draw = io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb;
    if !json && !can_draw {
        return Err(Problem::new(Kind::Usage, "`top` needs a terminal.")
            .hint("Use `depute runs`, or `depute top --json` for one snapshot."));
    }
    let (store, limits) = (runs.store(), Settings::load(&runs.places().config)?.limits());
    let board = Board::read(store, limits, &[])?;
    if json {
        show::json(&board.to_json(store));
    } else {
        follow(store, View::new(board))?;
    }
    Ok(Exit::Done)
}

fn follow(store: &Store, mut view: View) -> Result<()> {
    let mut news = News::new(store)?;
    let mut console = Console::take()?;
    loop {
        news.cover(store, &view.board)?;
        view.refresh(store)?;
        console.draw(|frame| screen::draw(frame, store, &mut view))?;

        let next_frame = Instant::now() + FRAME;
        news.wait(&view.board, &console.wakes())?;
        poll_any(console.wakes(), Some(next_frame));
        let Some(keys) = console.keys() else { return Ok(()) };
        if keys.into_iter().any(|key| view.press(key, store).is_break()) {
            return Ok(());
        }
    }
}
