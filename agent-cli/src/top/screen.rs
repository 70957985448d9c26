//! One frame: the limits, the list, the pane and the keys.

use depute::store::{Record, State, Store};
use jiff::{Timestamp, tz::TimeZone};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Row, Table};
use unicode_width::UnicodeWidthStr;

use super::board::Board;
use super::view::{Footer, View};
use crate::show::{self, table::fit};

/// Each column before the task's, and the narrowest screen that has room for it.
const COLUMNS: [(&str, u16); 8] = [
    ("ID", 0),
    ("STATE", 0),
    ("AGENT", 60),
    ("TARGET", 70),
    ("BEGAN", 100),
    ("TIME", 44),
    ("TOKENS", 110),
    ("COST", 110),
];
const WIDEST_CELL: usize = 16;
const LOWEST_WITH_A_PANE: u16 = 8;
/// The most needed first, since a narrow screen cuts the line short.
const KEYS: [(&str, &str); 5] =
    [("q", "quit"), ("↑↓", "select"), ("c", "cancel"), ("PgUp PgDn", "scroll"), ("Tab", "details")];

pub(super) fn draw(frame: &mut Frame, store: &Store, view: &mut View) {
    use Constraint::{Fill, Length};
    let height = frame.area().height;
    let rows = u16::try_from(view.board.runs.len() + 1).unwrap_or(u16::MAX);
    let (list, pane) = match height {
        LOWEST_WITH_A_PANE.. => (Length(rows.min(height / 5 * 2 + 1)), Fill(1)),
        _ => (Fill(1), Length(0)),
    };
    let [head, list, pane, foot] =
        Layout::vertical([Length(1), list, pane, Length(1)]).areas(frame.area());

    frame.render_widget(limits(&view.board), head);
    frame.render_widget(footer(view), foot);
    if view.board.runs.is_empty() {
        return frame.render_widget("No runs yet. They appear here as they start.", list);
    }
    draw_list(frame, list, store, view);
    draw_pane(frame, pane, store, view);
}

fn coloured(colour: Color) -> Style {
    if show::colours_are_wanted() { Style::new().fg(colour) } else { Style::new() }
}

fn limits(board: &Board) -> Line<'static> {
    let (gate, limits) = (board.gate, board.gate.limits);
    let gauge = |name: &str, used: usize, most: usize| {
        let style = if used >= most { coloured(Color::Yellow).bold() } else { Style::new() };
        Span::styled(format!("  {name} {used}/{most}"), style)
    };
    let mut line = Line::from(vec![
        "depute".bold(),
        gauge("slots", gate.active, limits.max_active),
        gauge("queue", gate.queued, limits.max_queued),
        gauge("starts", gate.recent_starts, limits.max_starts),
        format!(" in {}s", limits.window.as_secs()).into(),
    ]);
    if let unreadable @ 1.. = board.warnings.len() {
        let warning = format!("  {unreadable} unreadable: see `runs`");
        line.push_span(Span::styled(warning, coloured(Color::Red)));
    }
    line
}

fn footer(view: &View) -> Line<'static> {
    let alert = |text: &str| Line::styled(fit(text, 500).0, coloured(Color::Yellow).bold());
    match &view.footer {
        Footer::ConfirmCancel(id) => alert(&format!("Cancel {id}? y/n")),
        Footer::Notice(notice) => alert(notice),
        Footer::Keys => {
            KEYS.iter().flat_map(|(key, does)| [key.bold(), format!(" {does}   ").dim()]).collect()
        }
    }
}

fn cells(run: &Record) -> [String; COLUMNS.len()] {
    let [began, now] =
        [run.created_at, Timestamp::now()].map(|at| at.to_zoned_datetime(TimeZone::system()));
    let [tokens, cost] = show::run::spending(run);
    [
        run.run_id.to_string(),
        run.state().name().to_owned(),
        fit(&run.agent, WIDEST_CELL).0,
        fit(&run.target, WIDEST_CELL).0,
        began.strftime(if began.date() == now.date() { "%H:%M" } else { "%b %d" }).to_string(),
        show::run::duration(run),
        tokens,
        cost,
    ]
}

fn draw_list(frame: &mut Frame, area: Rect, store: &Store, view: &mut View) {
    let runs = &view.board.runs;
    let cells: Vec<_> = runs.iter().map(cells).collect();
    let columns: Vec<_> = (0..COLUMNS.len()).filter(|&at| area.width >= COLUMNS[at].1).collect();
    let widest = |at: usize| {
        cells.iter().map(|row| row[at].width()).fold(COLUMNS[at].0.len(), usize::max) as u16
    };
    let taken: u16 = columns.iter().map(|&at| widest(at) + 2).sum();
    let room = area.width.saturating_sub(taken + 2);

    let rows = runs.iter().zip(&cells).map(|(run, cells)| {
        let task = fit(&show::run::marked_title(store, run), room.into()).0;
        let style = |at: usize| match COLUMNS[at].0 {
            "STATE" => coloured(colour(run.state())),
            _ => Style::new(),
        };
        let cells = columns.iter().map(|&at| Span::styled(&cells[at], style(at)));
        Row::new(cells.chain([task.into()]))
    });
    let widths = columns.iter().map(|&at| widest(at)).chain((room > 0).then_some(room));
    let mut table = Table::new(rows, widths)
        .column_spacing(2)
        .highlight_symbol("> ")
        .row_highlight_style(Style::new().bold());
    if area.height > 1 {
        table =
            table.header(Row::new(columns.iter().map(|&at| COLUMNS[at].0).chain(["TASK"])).dim());
    }
    // The table scrolls only to keep the selection in sight, and would leave rows empty below.
    let last_offset = runs.len().saturating_sub(area.height.saturating_sub(1).into());
    *view.table.offset_mut() = view.table.offset().min(last_offset);
    frame.render_stateful_widget(table, area, &mut view.table);
}

fn colour(state: State) -> Color {
    match state {
        State::Running => Color::Cyan,
        State::Queued => Color::Yellow,
        State::Completed => Color::Green,
        State::Failed | State::TimedOut => Color::Red,
        State::Cancelled => Color::Magenta,
    }
}

fn draw_pane(frame: &mut Frame, area: Rect, store: &Store, view: &mut View) {
    let Some(run) = view.selected().filter(|_| !area.is_empty()).cloned() else { return };
    let block = Block::new().borders(Borders::TOP);
    let (inner, pane) = (block.inner(area), &mut view.pane);
    pane.fill(store, &run, inner.width.into(), inner.height.into());

    let position = pane.position().map(|lines| format!(" {lines} ")).unwrap_or_default();
    let title = format!("{}: {}", pane.title(), show::run::headline(&run));
    let title = fit(&title, usize::from(area.width).saturating_sub(position.len() + 3)).0;
    let title = Line::from(vec!["─ ".into(), title.bold(), " ".into()]);
    frame.render_widget(block.title(title).title(Line::from(position).right_aligned()), area);
    frame.render_widget(pane.in_sight().iter().map(String::as_str).collect::<Text>(), inner);
}
