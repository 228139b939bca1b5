//! Reads what people give on the command line: files, folders, JSON and lines of standard input.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytes;
use sayso_unix::expand_home;
use sayso_workflow::json;
use serde_json::Value;

/// Keeps a device or a mistaken path from filling the memory.
const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_LINE: u64 = 4 << 20;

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
    sayso_text::decode(&bytes).with_context(|| format!("cannot read `{}`", path.display()))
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
#[derive(Default)]
pub struct Lines {
    /// `None` until a line is wanted.
    source: Option<Box<dyn BufRead + Send>>,
    ready: VecDeque<Line>,
}

impl Lines {
    pub fn of_stdin() -> Self {
        Self::default()
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        if let Some(line) = self.ready.pop_front() {
            return Ok(Some(line));
        }
        let source = match &mut self.source {
            Some(source) => source,
            None => self.source.insert(as_utf8(BufReader::new(io::stdin()))?),
        };
        let mut bytes = Vec::new();
        if source.take(LONGEST_LINE).read_until(b'\n', &mut bytes)? as u64 == LONGEST_LINE && !bytes.ends_with(b"\n") {
            source.skip_until(b'\n')?;
            return Ok(Some(Err(format!("the line is longer than {} MiB", LONGEST_LINE >> 20))));
        }
        match sayso_text::decode(&bytes) {
            Ok(text) => self.ready.extend(text.lines().map(|line| Ok(line.into()))),
            Err(error) => self.ready.push_back(Err(format!("the line is not valid {} text", error.encoding))),
        }
        Ok(self.ready.pop_front())
    }
}

/// The library's reader waits for three bytes, so it is used only once a byte-order mark has come.
fn as_utf8(mut source: impl BufRead + Send + 'static) -> io::Result<Box<dyn BufRead + Send>> {
    Ok(match Encoding::for_bom(source.fill_buf()?) {
        Some(_) => Box::new(BufReader::new(DecodeReaderBytes::new(source))),
        None => Box::new(source),
    })
}

impl Iterator for Lines {
    type Item = Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().context("cannot read standard input").transpose()
    }
}
