//! Measures YAML in one pass, before a parser sees it.
//!
//! `serde_yaml` scans a whole document before it checks any limit, in time that grows with the
//! square of the bracket depth. Counting brackets is not enough, since those in strings, comments
//! and blocks of text are not structure. So this follows the same token rules, and builds nothing.

/// How big a document is, before aliases are expanded.
#[derive(Default)]
pub(crate) struct Extent {
    /// The most collections that were open at once.
    pub(crate) depth: usize,
    pub(crate) nodes: usize,
    pub(crate) has_aliases: bool,
}

pub(crate) fn measure(text: &str) -> Extent {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).as_bytes();
    let mut scanner = Scanner { text, ..Scanner::default() };
    while scanner.skip_to_token() {
        scanner.token();
        let depth = scanner.indents.len() + scanner.brackets;
        scanner.extent.depth = scanner.extent.depth.max(depth);
    }
    scanner.extent
}

#[derive(Default)]
struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    line_start: usize,
    /// The column of each open block collection.
    indents: Vec<usize>,
    brackets: usize,
    /// The column of what would be a key, were a `:` to follow on this line.
    key_column: Option<usize>,
    extent: Extent,
}

impl Scanner<'_> {
    fn token(&mut self) {
        let (byte, column) = (self.text[self.at], self.column());
        let in_block = self.brackets == 0;
        while in_block && self.indents.last().is_some_and(|&indent| indent > column) {
            self.indents.pop();
        }
        let stands_alone = self.is_blank(self.at + 1);
        match byte {
            _ if self.at_document_marker() => {
                self.indents.clear();
                self.at += 3;
            }
            b'-' | b'?' | b':' if stands_alone || (!in_block && byte != b'-') => {
                let column = self.key_column.take().unwrap_or(column);
                if in_block && self.indents.last().is_none_or(|&indent| indent < column) {
                    self.indents.push(column);
                }
                self.at += 1;
            }
            b']' | b'}' | b',' => {
                self.brackets = self.brackets.saturating_sub(usize::from(byte != b','));
                self.at += 1;
            }
            _ => {
                self.key_column.get_or_insert(column);
                self.extent.nodes += usize::from(!b"&!".contains(&byte));
                self.node(byte);
            }
        }
    }

    fn node(&mut self, first: u8) {
        self.at += 1;
        match first {
            b'[' | b'{' => self.brackets += 1,
            b'&' | b'*' => {
                let start = self.at;
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
                self.extent.has_aliases |= first == b'*' && self.at > start;
            }
            b'!' if self.text.get(self.at) == Some(&b'<') => self.skip_while(|byte| byte > b' '),
            b'!' => self.skip_while(|byte| byte > b' ' && !b",[]{}".contains(&byte)),
            b'|' | b'>' if self.brackets == 0 => self.block_text(),
            b'"' | b'\'' => self.quoted(first),
            _ => self.plain(),
        }
    }

    fn quoted(&mut self, quote: u8) {
        while let Some(&byte) = self.text.get(self.at) {
            self.advance();
            if byte == quote {
                break;
            } else if byte == b'\\' && quote == b'"' {
                self.advance();
            }
        }
    }

    fn plain(&mut self) {
        while let Some(&byte) = self.text.get(self.at) {
            if self.is_blank(self.at) {
                self.skip_blanks();
                let outdented = self.brackets == 0 && self.column() < self.inner_column();
                if outdented || self.text.get(self.at) == Some(&b'#') || self.at_document_marker() {
                    break;
                }
            } else if (byte == b':' && self.is_blank(self.at + 1))
                || (self.brackets > 0 && b",[]{}".contains(&byte))
            {
                break;
            } else {
                self.at += 1;
            }
        }
    }

    fn block_text(&mut self) {
        let least = self.inner_column().max(1);
        let header = self.text[self.at..].iter().take(2).take_while(|byte| **byte > b' ');
        let stated = header.copied().find(u8::is_ascii_digit);
        let mut indent = stated.map(|digit| least - 1 + usize::from(digit - b'0'));
        while self.at < self.text.len() {
            self.skip_line();
            self.advance();
            self.skip_while(|byte| byte == b' ');
            let column = self.column();
            if self.break_length(self.at) == 0 && column < *indent.get_or_insert(column.max(least))
            {
                break;
            }
        }
    }

    fn skip_to_token(&mut self) -> bool {
        loop {
            self.skip_blanks();
            match self.text[self.at..] {
                [] => return false,
                [b'#', ..] => self.skip_line(),
                [b'%', ..] if self.column() == 0 => self.skip_line(),
                [0xef, 0xbb, 0xbf, ..] if self.column() == 0 => {
                    self.at += 3;
                    self.line_start += 2;
                }
                _ => return true,
            }
        }
    }

    fn skip_blanks(&mut self) {
        while self.at < self.text.len() && self.is_blank(self.at) {
            self.advance();
        }
    }

    fn skip_line(&mut self) {
        while self.at < self.text.len() && self.break_length(self.at) == 0 {
            self.at += 1;
        }
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.text.get(self.at).is_some_and(|&byte| wanted(byte)) && !self.is_break(self.at) {
            self.at += 1;
        }
    }

    fn advance(&mut self) {
        let length = self.break_length(self.at);
        self.at = self.text.len().min(self.at + length.max(1));
        if length > 0 {
            self.line_start = self.at;
            self.key_column = None;
        }
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    /// The first column that lies inside the innermost block collection.
    fn inner_column(&self) -> usize {
        self.indents.last().map_or(0, |indent| indent + 1)
    }

    fn at_document_marker(&self) -> bool {
        self.column() == 0
            && matches!(self.text.get(self.at..self.at + 3), Some(b"---" | b"..."))
            && self.is_blank(self.at + 3)
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.text.get(at), None | Some(b' ' | b'\t')) || self.is_break(at)
    }

    fn is_break(&self, at: usize) -> bool {
        self.break_length(at) > 0
    }

    /// YAML 1.1 also ends a line at U+0085, U+2028 and U+2029.
    fn break_length(&self, at: usize) -> usize {
        match self.text[at..] {
            [b'\n' | b'\r', ..] => 1,
            [0xc2, 0x85, ..] => 2,
            [0xe2, 0x80, 0xa8 | 0xa9, ..] => 3,
            _ => 0,
        }
    }
}
