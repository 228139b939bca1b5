//! Filters a reply as it arrives.
//!
//! Any sentence can turn into a claim with its last word, so each is held until it ends, and no longer. Code blocks
//! pass at once. The result does not depend on how the reply was cut into pieces.

use sayso_text::among;
use serde_json::Value;

use super::sentence::Judge;
use super::{Facts, deed};

const FENCE: &str = "```";
const CLOSERS: [char; 8] = ['"', '”', '\'', '’', ')', '*', '」', '）'];

pub struct Filter {
    judge: Judge,
    /// The sentence so far, or inside a code block the line so far.
    held: String,
    /// The white space before it.
    gap: String,
    /// The white space before the withheld sentences that came just before it.
    earlier_gap: Option<String>,
    in_quotes: bool,
    in_code: bool,
    shown: String,
}

impl Filter {
    pub fn new(facts: Facts) -> Self {
        Self {
            judge: Judge::new(facts),
            held: String::new(),
            gap: String::new(),
            earlier_gap: None,
            in_quotes: false,
            in_code: false,
            shown: String::new(),
        }
    }

    /// For a reply that was asked to be a story, a draft or a translation, in which "I" is somebody else.
    #[must_use]
    pub fn composing(mut self, composing: bool) -> Self {
        self.judge.composing = composing;
        self
    }

    /// For a reply about `material`, which may repeat that an invoice "has been paid" if the material says "paid".
    #[must_use]
    pub fn having_read<'a>(mut self, material: impl IntoIterator<Item = &'a Value>) -> Self {
        material.into_iter().for_each(|each| deed::note_reported(each, &mut self.judge.reported));
        self
    }

    /// Takes the next piece of the reply, and returns what can now be shown.
    pub fn push(&mut self, piece: &str) -> &str {
        let before = self.shown.len();
        piece.chars().for_each(|c| if self.in_code { self.take_code(c) } else { self.take_prose(c) });
        &self.shown[before..]
    }

    /// Ends the reply, and returns the last of what can be shown.
    pub fn finish(&mut self) -> &str {
        let before = self.shown.len();
        if !self.in_code {
            self.end_sentence();
        }
        &self.shown[before..]
    }

    /// All that was shown.
    pub fn text(&self) -> &str {
        &self.shown
    }

    /// Whether anything was withheld.
    pub fn corrected(&self) -> bool {
        !self.withheld().is_empty()
    }

    /// The sentences that were withheld.
    pub fn withheld(&self) -> &[String] {
        &self.judge.withheld
    }

    fn take_code(&mut self, c: char) {
        self.shown.push(c);
        self.held.push(c);
        self.in_code = self.held.trim_start() != FENCE;
        if c == '\n' || !self.in_code {
            self.held.clear();
        }
    }

    fn take_prose(&mut self, c: char) {
        if c == '\n' && self.held.starts_with(FENCE) && self.held.matches(FENCE).count() == 1 {
            self.show();
            self.shown.push(c);
            (self.in_code, self.judge.instructing) = (true, true);
            return;
        }
        if c == '\n' || self.ends_before(c) {
            self.end_sentence();
        }
        if self.held.is_empty() && c.is_whitespace() {
            self.gap.push(c);
            return;
        }
        match c {
            '"' => self.in_quotes = !self.in_quotes,
            '“' | '「' | '«' => self.in_quotes = !self.held.contains('„'),
            '”' | '」' | '»' => self.in_quotes = false,
            _ => {}
        }
        self.held.push(c);
    }

    fn ends_before(&self, next: char) -> bool {
        if self.in_quotes || self.is_verbatim() {
            return false;
        }
        let text = self.held.trim_end_matches(CLOSERS);
        if text.ends_with(['。', '！', '？']) {
            return !CLOSERS.contains(&next);
        }
        if !next.is_whitespace() {
            return false;
        }
        match text.strip_suffix('.') {
            Some(text) => {
                let numbers_a_step = text.chars().all(|c| c.is_ascii_digit());
                let last = text.rsplit([' ', '(']).next().unwrap_or_default();
                !numbers_a_step && !among(last, "e.g i.e vs Mr Mrs Ms Dr St z.B")
            }
            None => text.ends_with(['!', '?', '।', '؟']),
        }
    }

    fn is_verbatim(&self) -> bool {
        self.held.starts_with('>') || self.held.starts_with(FENCE)
    }

    fn end_sentence(&mut self) {
        self.in_quotes = false;
        if self.held.is_empty() {
            return;
        }
        if self.judge.allows(&self.held) {
            self.show();
        } else {
            self.earlier_gap = Some(self.widest_gap());
            self.held.clear();
        }
    }

    fn show(&mut self) {
        let gap = self.widest_gap();
        if !self.shown.is_empty() {
            self.shown.push_str(&gap);
        }
        self.shown.push_str(&std::mem::take(&mut self.held));
    }

    /// Of the gaps around withheld sentences, the one that keeps the paragraphs apart.
    fn widest_gap(&mut self) -> String {
        let gap = std::mem::take(&mut self.gap);
        self.earlier_gap
            .take()
            .filter(|earlier| earlier.matches('\n').count() > gap.matches('\n').count())
            .unwrap_or(gap)
    }
}
