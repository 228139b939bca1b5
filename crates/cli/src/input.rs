//! Reads what people give on the command line: files, folders, JSON and lines of standard input.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use sayso_core::{json, text};
use sayso_unix::expand_home;
use serde_json::Value;

/// Keeps a device or a mistaken path from filling the memory.
const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_LINE: usize = 4 << 20;

/// The text of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let mut fill = |source: &mut dyn Read| source.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
    let read = if path == "-" {
        fill(&mut io::stdin())
    } else {
        std::fs::File::open(expand_home(path)).and_then(|mut it| fill(&mut it))
    };
    if read.with_context(|| format!("cannot read `{}`", path.display()))? as u64 > LARGEST_FILE {
        bail!("`{}` is larger than {} MiB", path.display(), LARGEST_FILE >> 20);
    }
    text::decode(&bytes).with_context(|| format!("cannot read `{}`", path.display()))
}

pub fn read_json(path: &Path) -> Result<Value> {
    json::parse(&read(path)?).map_err(|mistake| anyhow!(mistake.render(&path.to_string_lossy())))
}

/// The value of `option`: a JSON object, or `@` and the file that holds one.
pub fn object(option: &str, given: &str) -> Result<serde_json::Map<String, Value>> {
    let value = match given.strip_prefix('@') {
        Some(file) => read_json(Path::new(file))?,
        None => json::typed(given).map_err(|mistake| anyhow!("`{option}`, {mistake}"))?,
    };
    match value {
        Value::Object(fields) => Ok(fields),
        _ => bail!(r#"`{option}` takes a JSON object, such as {{"to": "ann@example.com"}}, or `@FILE`"#),
    }
}

/// The real path of a folder to work in.
pub fn workspace(path: &Path) -> Result<String> {
    let unusable = |why: &dyn std::fmt::Display| {
        anyhow!("cannot work in `{}`: {why}; give an existing folder with `--workspace`", path.display())
    };
    let real = expand_home(path).canonicalize().map_err(|error| unusable(&error))?;
    if !real.is_dir() {
        return Err(unusable(&"it is not a folder"));
    }
    real.into_os_string().into_string().map_err(|_| unusable(&"its path is not valid UTF-8"))
}

/// One line of standard input, or why it cannot be read as text.
pub type Line = Result<String, String>;

/// The lines of standard input. It waits for no more input than the next line needs.
pub struct Lines {
    source: Box<dyn BufRead + Send>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
    ready: VecDeque<Line>,
    partial: Line,
    after_return: bool,
}

impl Lines {
    pub fn of_stdin() -> Self {
        let (source, decoder) = (Box::new(io::BufReader::new(io::stdin())), Some(UTF_8.new_decoder()));
        Self { source, decoder, ready: VecDeque::new(), partial: Ok(String::new()), after_return: false }
    }

    fn read(&mut self) -> Result<Option<Line>> {
        while self.ready.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.source.fill_buf()?;
            let (mut text, is_last) = (String::with_capacity(3 * bytes.len() + 16), bytes.is_empty());
            let (outcome, length) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            let encoding = decoder.encoding().name();
            self.source.consume(length);
            text.chars().for_each(|c| self.push(c));
            if let DecoderResult::Malformed(..) = outcome {
                (self.partial, self.after_return) = (Err(format!("the line is not valid {encoding} text")), false);
            }
            if is_last {
                self.decoder = None;
                self.ready.extend(Some(self.partial.clone()).filter(|line| line.as_deref() != Ok("")));
            }
        }
        Ok(self.ready.pop_front())
    }

    fn push(&mut self, c: char) {
        match (c, &mut self.partial) {
            ('\n', _) if self.after_return => {}
            ('\n' | '\r', line) => self.ready.push_back(std::mem::replace(line, Ok(String::new()))),
            // Files that were joined have a mark at the start of each.
            ('\u{feff}', Ok(line)) if line.is_empty() => {}
            (_, Ok(line)) if line.len() < LONGEST_LINE => line.push(c),
            (_, Ok(_)) => self.partial = Err(format!("the line is longer than {} MiB", LONGEST_LINE >> 20)),
            (_, Err(_)) => {}
        }
        self.after_return = c == '\r';
    }
}

impl Iterator for Lines {
    type Item = Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().context("cannot read standard input").transpose()
    }
}
