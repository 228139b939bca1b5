//! Splits a response's body into its JSON values: one for a whole reply, or one for each line of a stream.

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sayso_workflow::bounds;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::LARGEST_REPLY;

/// A stream wraps each word in some 200 bytes.
const LARGEST_BODY: usize = 32 * LARGEST_REPLY;
/// Of a whole reply, or one line of a stream. Escapes can make text three times as long.
const LARGEST_FRAME: usize = 4 << 20;
/// Parsed, a value takes up to a hundred times its text.
const MOST_VALUES: usize = 50_000;
/// How many responses may hold more than `SMALL_FRAME` at once. The others are not read on until one has ended.
const MOST_LARGE_FRAMES: usize = 4;
const SMALL_FRAME: usize = 64 << 10;

static LARGE_FRAMES: Semaphore = Semaphore::const_new(MOST_LARGE_FRAMES);

pub(super) enum Broken {
    Connection(reqwest::Error),
    TooLarge,
}

pub(super) struct Frames {
    response: Response,
    /// Server-sent events, or JSON lines. A server may ignore the request for either, or for neither.
    pub is_stream: bool,
    buffer: Vec<u8>,
    /// Where the next frame starts in `buffer`, and how far past that there is no line break.
    start: usize,
    scanned: usize,
    received: usize,
    has_ended: bool,
    room: Option<SemaphorePermit<'static>>,
}

impl Frames {
    pub fn new(response: Response) -> Self {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        let is_stream = response.status().is_success() && (kind.contains("event-stream") || kind.contains("ndjson"));
        Self {
            response,
            is_stream,
            buffer: Vec::new(),
            start: 0,
            scanned: 0,
            received: 0,
            has_ended: false,
            room: None,
        }
    }

    pub async fn next(&mut self) -> Result<Option<String>, Broken> {
        while let Some(line) = self.line().await? {
            let data = line.strip_prefix("data:").or((!self.is_stream || line.starts_with('{')).then_some(&line));
            if let Some(data) = data.map(str::trim).filter(|data| !data.is_empty()) {
                let is_dense = bounds::has_more_values(data.as_bytes(), MOST_VALUES);
                return if is_dense { Err(Broken::TooLarge) } else { Ok(Some(data.into())) };
            }
        }
        Ok(None)
    }

    /// The next line of a stream, or all of any other body.
    async fn line(&mut self) -> Result<Option<String>, Broken> {
        loop {
            // Some servers send events under the wrong content type.
            self.is_stream |= self.buffer.starts_with(b"data:") || self.buffer.starts_with(b"event:");
            let unread = if self.is_stream { &self.buffer[self.scanned..] } else { &[] };
            let line_end = unread.iter().position(|byte| *byte == b'\n').map(|at| self.scanned + at + 1);
            if let Some(end) = line_end.or(self.has_ended.then_some(self.buffer.len())) {
                let line = (end > self.start).then(|| String::from_utf8_lossy(&self.buffer[self.start..end]).into());
                (self.start, self.scanned) = (end, end);
                return Ok(line);
            }
            self.scanned += unread.len();
            self.buffer.drain(..self.start);
            (self.start, self.scanned) = (0, self.scanned - self.start);
            if self.buffer.len() <= SMALL_FRAME && self.room.take().is_some() {
                self.buffer.shrink_to(SMALL_FRAME);
            } else if self.buffer.len() > SMALL_FRAME && self.room.is_none() {
                self.room = LARGE_FRAMES.acquire().await.ok();
                // Growing by steps would leave each smaller copy with the allocator.
                self.buffer.reserve_exact(LARGEST_FRAME - self.buffer.len());
            }
            let chunk = self.response.chunk().await.map_err(Broken::Connection)?;
            self.has_ended = chunk.is_none();
            let chunk = chunk.unwrap_or_default();
            self.received += chunk.len();
            if self.received > LARGEST_BODY || self.buffer.len() + chunk.len() > LARGEST_FRAME {
                return Err(Broken::TooLarge);
            }
            self.buffer.extend_from_slice(&chunk);
        }
    }
}
