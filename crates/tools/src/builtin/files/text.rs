//! Text as a file has it: its encoding, its byte-order mark and its line endings.

use std::io::Read;

use cap_std::fs::OpenOptions;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::workspace::{Place, Workspace};

/// The text in `bytes`: UTF-8, unless a byte-order mark or `encoding` says otherwise. The error goes on from "it".
pub fn decode(bytes: &[u8], encoding: Option<&str>) -> Result<String, String> {
    let (text, encoding, is_malformed) = named(encoding)?.decode(bytes);
    if text.contains('\0') {
        Err("is a binary file, not text".into())
    } else if is_malformed {
        let cure = "save it as UTF-8, or give its `encoding`, such as windows-1252, windows-1251 or shift_jis";
        Err(format!("is not {} text; {cure}", encoding.name()))
    } else {
        Ok(text.into())
    }
}

fn named(encoding: Option<&str>) -> Result<&'static Encoding, String> {
    let Some(label) = encoding else { return Ok(UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| format!("cannot be read as `{label}`, which is not an encoding"))
}

/// How a file is written, so that what is added to it is written the same way.
pub(super) struct Style<'a> {
    pub mark: &'a [u8],
    encoding: &'static Encoding,
    is_crlf: bool,
}

impl<'a> Style<'a> {
    /// Of a file that has these `bytes`, and so this `text`.
    pub fn of(bytes: &'a [u8], text: &str, encoding: Option<&str>) -> Result<Self, String> {
        let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((named(encoding)?, 0));
        let is_crlf = 2 * text.matches("\r\n").count() > text.matches('\n').count();
        Ok(Self { mark: &bytes[..mark], encoding, is_crlf })
    }

    /// `text` with the file's line endings.
    pub fn lines(&self, text: &str) -> String {
        if self.is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        let units = text.encode_utf16();
        match self.encoding.encode(text) {
            _ if self.encoding == UTF_16LE => Ok(units.flat_map(u16::to_le_bytes).collect()),
            _ if self.encoding == UTF_16BE => Ok(units.flat_map(u16::to_be_bytes).collect()),
            (bytes, _, false) => Ok(bytes.into()),
            (.., true) => Err(format!("is in {}, which lacks some of the new characters", self.encoding.name())),
        }
    }
}

impl Workspace {
    /// A whole file, or `None` if it has more than `most` bytes.
    pub(super) fn read_up_to(&self, place: &Place, most: usize) -> Result<Option<Vec<u8>>, String> {
        let file = self.open_file(place, OpenOptions::new().read(true))?;
        if file.metadata().is_ok_and(|it| it.len() > most as u64) {
            return Ok(None);
        }
        self.read_start(place, most + 1).map(|bytes| (bytes.len() <= most).then_some(bytes))
    }

    pub(super) fn read_start(&self, place: &Place, count: usize) -> Result<Vec<u8>, String> {
        let (file, mut bytes) = (self.open_file(place, OpenOptions::new().read(true))?, Vec::new());
        file.take(count as u64).read_to_end(&mut bytes).map_err(|error| place.fault(error))?;
        Ok(bytes)
    }
}
