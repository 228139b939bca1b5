//! The text of a DOCX file: a line for each paragraph, and for each row of a table.

use std::error::Error;
use std::io::{BufRead, BufReader, Cursor};

use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use zip::ZipArchive;

use super::{MAX_TEXT, check_package, damaged};

/// In the order in which they are given. A name may have a number after it.
const PARTS: [&str; 5] = ["word/header", "word/document", "word/footnotes", "word/endnotes", "word/footer"];

pub(super) fn text(bytes: &[u8]) -> Result<String, String> {
    check_package(bytes)?;
    let mut package = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let names: Vec<String> =
        (0..package.len()).filter_map(|at| Some(package.name_for_index(at)?.ok()?.into())).collect();
    if !names.iter().any(|name| name.starts_with("word/document")) {
        return Err(damaged("it has no body"));
    }
    let mut text = String::new();
    for name in
        PARTS.iter().flat_map(|part| names.iter().filter(move |it| it.starts_with(part) && it.ends_with(".xml")))
    {
        add_part(BufReader::new(package.by_name(name).map_err(damaged)?), &mut text).map_err(damaged)?;
    }
    Ok(text.lines().map(str::trim_end).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect())
}

fn add_part(xml: impl BufRead, text: &mut String) -> Result<(), Box<dyn Error>> {
    let (mut reader, mut buffer) = (Reader::from_reader(xml), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut is_in_text, mut cells) = (false, 0_usize);
    while text.len() <= 2 * MAX_TEXT {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => is_in_text = true,
                "tc" => cells += 1,
                "tab" => text.push('\t'),
                "br" | "cr" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "noBreakHyphen" => text.push('-'),
                "numPr" => text.push_str("- "),
                // A second copy of a text box, the old place of moved text, and the positions of tab stops.
                "Fallback" | "moveFrom" | "tabs" => _ = reader.read_to_end_into(tag.name(), &mut Vec::new())?,
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => is_in_text = false,
                "p" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "tc" => {
                    cells = cells.saturating_sub(1);
                    text.push_str("| ");
                }
                "tr" => {
                    text.truncate(text.strip_suffix("| ").map_or(text.len(), str::len));
                    text.push('\n');
                }
                _ => {}
            },
            Event::Text(part) if is_in_text => text.push_str(&part),
            Event::GeneralRef(name) if is_in_text => match name.resolve_char_ref()? {
                Some(letter) => text.push(letter),
                None => text.push_str(resolve_predefined_entity(&name).unwrap_or_default()),
            },
            Event::Eof => break,
            _ => {}
        }
        buffer.clear();
    }
    Ok(())
}
