//! The text of a PDF.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use unicode_normalization::UnicodeNormalization;

use super::{LOCKED, damaged};

/// With `[page 2]` before each page, if there are several. A page that cannot be read says so, and spoils no other.
pub(super) fn text(bytes: &[u8]) -> Result<String, String> {
    let mut document = Document::load_mem(bytes).map_err(damaged)?;
    if document.is_encrypted() {
        // Many are encrypted only to forbid changes, and open with no password.
        document.decrypt("").map_err(|_| LOCKED)?;
    }
    let pages: Vec<_> = document.get_pages().into_keys().map(|number| page(&document, number)).collect();
    if pages.iter().all(Option::is_none) {
        return Err(damaged("no page can be read"));
    } else if pages.iter().flatten().all(String::is_empty) {
        return Err("it has no text, so it is probably a scan; make a copy with text recognition (OCR)".into());
    } else if let [Some(only)] = &pages[..] {
        return Ok(only.clone());
    }
    let marked = pages.iter().zip(1..).map(|(text, number)| match text.as_deref() {
        None => format!("[page {number} cannot be read]\n"),
        Some("") => format!("[page {number} has no text]\n"),
        Some(text) => format!("[page {number}]\n{text}"),
    });
    Ok(marked.collect())
}

fn page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let read = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    // A ligature such as `ﬁ` would hide its word from a search.
    let ligatures = '\u{fb00}'..='\u{fb06}';
    let spell = |letter: char| if ligatures.contains(&letter) { letter.nfkc().collect() } else { letter.to_string() };
    let text: String = text.chars().filter(|letter| *letter != '\0').map(spell).collect();
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    Some(lines.filter(|line| !line.is_empty()).map(|line| line + "\n").collect())
}
