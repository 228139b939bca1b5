//! Finds the JSON objects in what a server writes, however it frames them.
//!
//! Servers put logs before and after a message, spread it over lines, leave off its line break, and send events under
//! any content type. So a message ends at its closing brace, and nothing around it has to be in order.

use std::mem;

/// Of a line that holds no object, in bytes.
const KEPT: usize = 4096;
const EVENT_DATA: &[u8] = b"data:";

pub(super) enum Piece {
    /// `stands_alone` is false if words come before it on its line, as in a log that quotes a message.
    Object { bytes: Vec<u8>, stands_alone: bool },
    /// Any other line, such as an event's `id`.
    Line(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Splitter {
    /// The open object, or else the line so far.
    buffer: Vec<u8>,
    /// Where the present line starts in `buffer`.
    line_start: usize,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    follows_words: bool,
    /// Whether the line, or the open object's first line, began with `data:`.
    is_event: bool,
    last: Last,
}

/// What the last byte ended.
#[derive(Clone, Copy, Default, PartialEq)]
enum Last {
    #[default]
    Nothing,
    CarriageReturn,
    EventData,
}

impl Splitter {
    /// The pieces that end in `bytes`.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Piece> {
        bytes.iter().filter_map(|byte| self.take(*byte)).collect()
    }

    fn take(&mut self, byte: u8) -> Option<Piece> {
        match (mem::take(&mut self.last), byte) {
            (Last::EventData, b' ') => return None,
            (Last::CarriageReturn, b'\n') if self.depth == 0 => return None,
            (_, b'\r' | b'\n') => return self.end_line(byte),
            (_, b'{') if self.depth == 0 || self.was_cut_off() => {
                *self = Self { follows_words: self.follows_words, is_event: self.is_event, ..Self::default() };
            }
            _ if self.depth == 0 => {
                // Lists of messages and byte order marks are no words.
                self.follows_words |= !byte.is_ascii_whitespace() && !b"[,]\xef\xbb\xbf".contains(&byte);
                self.buffer.extend((self.buffer.len() < KEPT).then_some(byte));
                if self.buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.buffer) == EVENT_DATA {
                    *self = Self { is_event: true, last: Last::EventData, ..Self::default() };
                }
                return None;
            }
            _ => {}
        }
        self.buffer.push(byte);
        match byte {
            _ if mem::take(&mut self.is_escaped) => {}
            b'\\' if self.in_string => self.is_escaped = true,
            b'"' => self.in_string = !self.in_string,
            b':' if self.is_event && self.buffer[self.line_start..] == *EVENT_DATA => {
                self.buffer.truncate(self.line_start);
                self.last = Last::EventData;
            }
            b'{' if !self.in_string => self.depth += 1,
            b'}' if !self.in_string => self.depth -= 1,
            _ => {}
        }
        (self.depth == 0).then(|| {
            self.line_start = 0;
            Piece::Object { bytes: mem::take(&mut self.buffer), stands_alone: !self.follows_words }
        })
    }

    /// Whether a brace here begins a line where the open object can take no value.
    fn was_cut_off(&self) -> bool {
        self.buffer.len() == self.line_start
            && (self.in_string || !matches!(self.buffer.trim_ascii_end().last(), Some(b':' | b'[' | b',')))
    }

    fn end_line(&mut self, byte: u8) -> Option<Piece> {
        // A log's stray brace must not swallow the lines after it.
        let goes_on =
            self.depth > 0 && (self.line_start > 0 || self.buffer.trim_ascii() == b"{" || may_be_message(&self.buffer));
        let line = (!goes_on).then(|| Piece::Line(mem::take(self).buffer));
        if goes_on {
            self.buffer.push(byte);
            self.line_start = self.buffer.len();
        }
        if byte == b'\r' {
            self.last = Last::CarriageReturn;
        }
        line
    }
}

/// Whether it names a key of JSON-RPC's.
pub(super) fn may_be_message(bytes: &[u8]) -> bool {
    [&b"\"jsonrpc\""[..], b"\"id\"", b"\"result\""].iter().any(|key| bytes.windows(key.len()).any(|it| it == *key))
}
