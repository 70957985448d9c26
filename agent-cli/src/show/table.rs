//! Columns that fit the terminal.

use unicode_width::UnicodeWidthChar;

use super::harmless;

const WIDEST_COLUMN: usize = 40;
const NARROWEST_LAST_COLUMN: usize = 12;
const WIDTH_OF_A_PIPE: usize = 160;

/// One line for each row. The last column takes the room that is left, and is cut to it.
pub(crate) fn table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> String {
    let terminal = rustix::termios::tcgetwinsize(std::io::stdout()).ok();
    let terminal = terminal.map(|size| usize::from(size.ws_col)).filter(|&columns| columns > 0);
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let limit = asked.or(terminal);

    // In a pipe a name is kept whole, since the next command may need it.
    let widest = limit.map_or(usize::MAX, |limit| WIDEST_COLUMN.min(limit / 2));
    let rows: Vec<_> = std::iter::once(heading.map(str::to_owned)).chain(rows).collect();
    let mut widths = [0; N];
    for row in &rows {
        for (most, cell) in widths.iter_mut().zip(&row[..N - 1]) {
            *most = fit(cell, widest).1.min(WIDEST_COLUMN).max(*most);
        }
    }
    let used: usize = widths[..N - 1].iter().map(|width| width + 2).sum();
    let last = limit.unwrap_or(WIDTH_OF_A_PIPE).saturating_sub(used).max(NARROWEST_LAST_COLUMN);

    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row[..N - 1].iter().zip(widths) {
            let (cell, taken) = fit(cell, widest);
            line += &cell;
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(taken) + 2));
        }
        line += &fit(&row[N - 1], last).0;
        match limit {
            Some(limit) if used + last > limit => text += fit(line.trim_end(), limit).0.trim_end(),
            _ => text += line.trim_end(),
        }
        text.push('\n');
    }
    text
}

/// `text` on one line of at most `most` cells, and how many it takes.
pub(crate) fn fit(text: &str, most: usize) -> (String, usize) {
    let start = &text[..text.floor_char_boundary(most.saturating_add(1).saturating_mul(4))];
    let (mut line, mut taken) = (String::with_capacity(start.len()), 0);
    for c in harmless(start).chars().map(|c| if c.is_whitespace() { ' ' } else { c }) {
        let width = c.width().unwrap_or(0);
        if taken + width > most {
            while taken >= most
                && let Some(last) = line.pop()
            {
                taken -= last.width().unwrap_or(0);
            }
            return (line + "…", taken + 1);
        }
        line.push(c);
        taken += width;
    }
    (line, taken)
}

/// Labels and their values, one under the other. An empty value is left out.
pub(crate) fn fields<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let rows: Vec<_> = rows.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let width = rows.iter().map(|(label, _)| label.len() + 2).max().unwrap_or(0);
    let indent = format!("\n{:width$}", "");
    let each = |(label, value): &(&str, String)| {
        format!("{label:width$}{}\n", value.trim_end().replace('\n', &indent))
    };
    rows.iter().map(each).collect()
}
