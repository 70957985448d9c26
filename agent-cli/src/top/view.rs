//! What the person is looking at, and what their keys do.

use std::ops::ControlFlow;

use depute::Result;
use depute::store::{Record, RunId, Store, Subject};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use super::board::Board;
use super::pane::Pane;

/// What the last line says.
#[derive(Default)]
pub(super) enum Footer {
    #[default]
    Keys,
    /// It names its run, since the rows may move before the answer comes.
    ConfirmCancel(RunId),
    Notice(String),
}

pub(super) struct View {
    pub(super) board: Board,
    pub(super) table: TableState,
    pub(super) pane: Pane,
    pub(super) footer: Footer,
}

impl View {
    pub(super) fn new(board: Board) -> Self {
        let table = TableState::new().with_selected(0);
        Self { board, table, pane: Pane::default(), footer: Footer::Keys }
    }

    pub(super) fn selected(&self) -> Option<&Record> {
        self.board.runs.get(self.table.selected()?)
    }

    /// Reads the board again. The selection stays with its run.
    pub(super) fn refresh(&mut self, store: &Store) -> Result<()> {
        let selected = self.selected().map(|run| run.run_id.clone());
        self.board = Board::read(store, self.board.gate.limits, &self.board.runs)?;
        let row = self.board.runs.iter().position(|run| Some(&run.run_id) == selected.as_ref());
        self.table.select(row.or(Some(0)));
        Ok(())
    }

    /// Breaks on a key that quits.
    pub(super) fn press(&mut self, key: KeyEvent, store: &Store) -> ControlFlow<()> {
        use KeyCode::*;
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (std::mem::take(&mut self.footer), key.code) {
            (_, Char('c')) if control => return ControlFlow::Break(()),
            (_, Char(_)) if control => {}
            (_, Char('q')) => return ControlFlow::Break(()),
            (Footer::ConfirmCancel(id), Char('y' | 'Y')) => {
                if let Err(error) = store.request_cancel(&Subject::Run(id)) {
                    self.footer = Footer::Notice(error.to_string());
                }
            }
            (Footer::ConfirmCancel(_), _) => {}
            (_, Char('c')) => self.footer = self.offer_cancel(),
            (_, Up | Char('k')) => self.step(-1),
            (_, Down | Char('j')) => self.step(1),
            (_, PageUp | Char('b')) => self.pane.turn(-1),
            (_, PageDown | Char(' ')) => self.pane.turn(1),
            (_, Home | Char('g')) => self.pane.turn(isize::MIN),
            (_, End | Char('G')) => self.pane.turn(isize::MAX),
            (_, Tab) => self.pane.flip(),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn step(&mut self, rows: isize) {
        let last = self.board.runs.len().saturating_sub(1);
        let row = self.table.selected().unwrap_or(0).saturating_add_signed(rows);
        self.table.select(Some(row.min(last)));
    }

    fn offer_cancel(&self) -> Footer {
        match self.selected() {
            Some(run) if run.ending.is_none() => Footer::ConfirmCancel(run.run_id.clone()),
            Some(run) => Footer::Notice(format!("Run {} has ended already.", run.run_id)),
            None => Footer::Keys,
        }
    }
}
