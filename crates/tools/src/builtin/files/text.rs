//! Text in the encodings that files come in.

use std::io::Read;

use cap_std::fs::OpenOptions;
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::workspace::{Place, Workspace};

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    /// The encoding that a file's first bytes announce, and the rest of them.
    pub fn split(bytes: &[u8]) -> (Self, &[u8]) {
        match bytes {
            [0xff, 0xfe, rest @ ..] => (Self::Utf16Le, rest),
            [0xfe, 0xff, rest @ ..] => (Self::Utf16Be, rest),
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => (Self::Utf8, rest),
        }
    }

    /// Without a byte order mark.
    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// The text in `bytes`, or `None` if they are binary. Bytes that are not UTF-8 are read as Windows-1252.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text: String = match Encoding::split(bytes) {
        (Encoding::Utf16Le, rest) => UTF_16LE.decode_without_bom_handling(rest).0.into(),
        (Encoding::Utf16Be, rest) => UTF_16BE.decode_without_bom_handling(rest).0.into(),
        (Encoding::Utf8, rest) => match str::from_utf8(rest) {
            Ok(text) => text.into(),
            Err(_) if rest.iter().any(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)) => return None,
            Err(_) => {
                let mend = |chunk: std::str::Utf8Chunk| {
                    format!("{}{}", chunk.valid(), WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0)
                };
                rest.utf8_chunks().map(mend).collect()
            }
        },
    };
    (!text.contains('\0')).then_some(text)
}

impl Workspace {
    /// A whole file, or `None` if it has more than `most` bytes.
    pub(super) fn read_up_to(&self, place: &Place, most: usize) -> Result<Option<Vec<u8>>, String> {
        let file = self.open_file(place, OpenOptions::new().read(true))?;
        if file.metadata().is_ok_and(|it| it.len() > most as u64) {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.take(most as u64 + 1).read_to_end(&mut bytes).map_err(|error| place.fault(error))?;
        Ok((bytes.len() <= most).then_some(bytes))
    }
}
