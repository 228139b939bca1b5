//! A dictation as words with their punctuation. Every position may be out of range, and then reads as no word.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use sayso_models::Mark;
use sayso_text::among;

use super::lexicon::{self, JOINERS, SUBORDINATORS};
use super::punctuate::capitalised;
use super::values::is_link;

const OPENERS: &[char] = &['"', '“', '„', '«', '\'', '‘', '`', '(', '[', '¿', '¡'];
const CLOSERS: &[char] = &['"', '”', '“', '»', '\'', '’', '`', ')', ']'];
const PAUSES: &[char] = &[',', ';', ':', '…', '—', '–', '-', '、', '，'];
const STOPS: &[char] = &['.', '!', '?', '。', '？', '！'];
const ABBREVIATIONS: &str = "mr mrs ms dr prof st vs etc approx jr sr mt inc ltd e.g i.e a.m p.m u.s u.k";
/// How many words a quotation may have. Past that, the quote mark is taken for a stray one.
const LONGEST_QUOTE: usize = 300;

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Its position in the text as it was read.
    pub id: usize,
    pub open: String,
    pub text: String,
    /// In lower case, with a straight apostrophe.
    pub key: String,
    pub mark: String,
    pub space: String,
    /// Quoted, at a bracket, or a list's bullet: it stays as it is.
    pub fixed: bool,
    pub bullet: bool,
}

impl Word {
    pub fn spell(&mut self, text: &str) {
        (self.text, self.key) = (text.into(), text.to_lowercase().replace('’', "'"));
    }

    pub fn ends_sentence(&self) -> bool {
        self.bullet || self.space.contains('\n') || (self.mark.contains(STOPS) && !self.mark.contains(".."))
    }

    pub fn pauses(&self) -> bool {
        self.ends_sentence() || self.mark.contains(PAUSES) || self.mark.contains("..")
    }

    pub fn is_capitalised(&self) -> bool {
        self.text.starts_with(char::is_uppercase) && !among(&self.key, "i i'm i've i'll i'd ok")
    }

    /// Of a script with no spaces, where it may be a whole sentence.
    pub fn is_unspaced(&self) -> bool {
        self.text.contains(|c| matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}'))
    }

    /// Whether its capitals are a matter of grammar, as they are not in a quotation, a link or "iPhone".
    fn is_plain(&self) -> bool {
        let is_odd = |c: char| c.is_uppercase() || c.is_ascii_digit() || c == '/';
        !self.fixed && !is_link(&self.key) && !self.text.chars().skip(1).any(is_odd)
    }

    pub fn capitalise(&mut self) {
        if self.is_plain() {
            self.text = capitalised(&self.text);
        }
    }

    pub fn decapitalise(&mut self) {
        if self.is_plain() {
            self.text = self.text.to_lowercase();
        }
    }

    pub fn mark(&self) -> Mark {
        match () {
            () if self.mark.contains(['?', '？']) => Mark::Question,
            () if self.mark.contains(STOPS) && !self.mark.contains("..") => Mark::Stop,
            () if self.mark.contains(PAUSES) => Mark::Comma,
            () => Mark::None,
        }
    }

    /// A mark of the same kind stays, as a colon does for a comma. So do closing quotes and brackets.
    pub fn punctuate(&mut self, mark: Mark) {
        let is_closed = self.mark.ends_with(CLOSERS) && self.mark() != Mark::None;
        let written = match mark {
            _ if self.bullet || self.is_unspaced() || is_closed || mark == self.mark() => return,
            Mark::Stop | Mark::Paragraph if self.text.ends_with('.') || is_link(&self.key) => "",
            Mark::Paragraph if self.mark() == Mark::Question => "?",
            Mark::Stop | Mark::Paragraph => ".",
            Mark::Question => "?",
            Mark::Comma => ",",
            Mark::None => "",
        };
        self.mark = format!("{}{written}", self.mark.trim_end_matches(|c| !CLOSERS.contains(&c)));
        if mark == Mark::Paragraph {
            self.space = "\n\n".into();
        }
    }

    /// Takes the apostrophes of `same`, which is this word as a model wrote it, and perhaps its capitals.
    pub fn respell(&mut self, same: &Self, with_capitals: bool) {
        if self.is_plain() {
            self.spell(&if with_capitals || self.is_capitalised() {
                same.text.clone()
            } else {
                same.text.to_lowercase()
            });
            self.open = same.open.matches(['¿', '¡']).collect();
        }
    }

    fn read(chunk: &str, space: &str) -> Self {
        let body = chunk.trim_start_matches(OPENERS);
        let mut text = body.trim_end_matches(|c| [CLOSERS, PAUSES, STOPS].iter().any(|set| set.contains(&c)));
        let is_initial = text.len() == 1 && text != "I" && text.starts_with(char::is_uppercase);
        if is_initial || among(&text.to_lowercase(), ABBREVIATIONS) {
            text = body.get(..=text.len()).filter(|it| it.ends_with('.')).unwrap_or(text);
        }
        let (open, mark) = (&chunk[..chunk.len() - body.len()], &body[text.len()..]);
        let fixed = !open.trim_matches(['¿', '¡']).is_empty() || mark.contains(CLOSERS) || text.is_empty();
        let mut word = Self { open: open.into(), mark: mark.into(), space: space.into(), fixed, ..Self::default() };
        word.spell(text);
        word
    }
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub words: Vec<Word>,
    /// The ids of the words that the speaker took back, or that a rule replaced. Their facts need not survive.
    pub withdrawn: HashSet<usize>,
}

impl Text {
    pub fn read(source: &str) -> Self {
        let mut words: Vec<Word> = Vec::new();
        let mut rest = source.trim();
        while !rest.is_empty() {
            let chunk = rest.split(char::is_whitespace).next().unwrap_or(rest);
            let joined = ["—", "…", "..."].iter().filter_map(|dash| Some(chunk.find(dash)? + dash.len())).min();
            let (chunk, after) = rest.split_at(joined.filter(|_| !chunk.contains('/')).unwrap_or(chunk.len()));
            rest = after.trim_start();
            let mut word = Word { id: words.len(), ..Word::read(chunk, &after[..after.len() - rest.len()]) };
            let starts_line = words.last().is_none_or(|last| last.space.contains('\n'));
            let numbered = word.text.len() < 3 && word.text.parse::<u8>().is_ok() && among(&word.mark, ". )");
            word.bullet = starts_line && (numbered || among(chunk, "- * • # ## ### >"));
            word.fixed |= word.bullet;
            match words.last_mut() {
                Some(last) if word.text.is_empty() && word.open.is_empty() && !starts_line => {
                    last.mark = format!("{}{}{chunk}", last.mark, last.space);
                    last.space = word.space;
                }
                _ => words.push(word),
            }
        }
        fix_quotations(&mut words);
        Self { words, withdrawn: HashSet::new() }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn is_english(&self) -> bool {
        lexicon::is_english(self.words.iter().filter(|word| !word.fixed).map(|word| word.key.as_str()))
    }

    /// Empty for a word that must stay as it is, so that no rule matches it.
    pub fn key(&self, at: usize) -> &str {
        self.words.get(at).filter(|word| !word.fixed).map_or("", |word| &word.key)
    }

    pub fn is(&self, at: usize, list: &str) -> bool {
        !self.key(at).is_empty() && among(self.key(at), list)
    }

    /// The word before `at`, unless a sentence ends between them.
    pub fn before(&self, at: usize) -> &str {
        if self.starts_sentence(at) { "" } else { self.key(at - 1) }
    }

    pub fn follows(&self, at: usize, list: &str) -> bool {
        !self.starts_sentence(at) && self.is(at - 1, list)
    }

    pub fn has(&self, at: usize, test: impl Fn(&Word) -> bool) -> bool {
        self.words.get(at).is_some_and(test)
    }

    /// The end of the text counts too, so this also says whether a sentence ends before `at`.
    pub fn starts_sentence(&self, at: usize) -> bool {
        at == 0 || at >= self.len() || self.has(at - 1, Word::ends_sentence)
    }

    pub fn after_pause(&self, at: usize) -> bool {
        self.starts_sentence(at) || self.has(at - 1, Word::pauses)
    }

    pub fn starts_clause(&self, at: usize) -> bool {
        self.after_pause(at) || self.follows(at, JOINERS) || self.follows(at, SUBORDINATORS)
    }

    pub fn sentence(&self, at: usize) -> Range<usize> {
        let start = (0..=at).rfind(|it| self.starts_sentence(*it)).unwrap_or(0);
        start..(at + 1..self.len()).find(|it| self.starts_sentence(*it)).unwrap_or(self.len())
    }

    pub fn sentences(&self) -> Vec<Range<usize>> {
        (0..self.len()).filter(|at| self.starts_sentence(*at)).map(|at| self.sentence(at)).collect()
    }

    /// The position after the first pause from `at` on.
    pub fn next_pause(&self, at: usize) -> usize {
        (at + 1..self.len()).find(|it| self.after_pause(*it)).unwrap_or(self.len())
    }

    /// The end of the longest of `phrases`, which have bars between them, that stands at `at` with no pause inside.
    pub fn phrase(&self, at: usize, phrases: &str) -> Option<usize> {
        let first = Some(self.key(at)).filter(|key| !key.is_empty())?;
        let end = |phrase: &str| {
            let fits = |next: usize, word| self.key(next) == word && (next == at || !self.after_pause(next));
            phrase.split(' ').try_fold(at, |next, word| fits(next, word).then_some(next + 1))
        };
        phrases.split('|').filter(|phrase| phrase.starts_with(first)).filter_map(end).max()
    }

    pub fn spell(&mut self, at: usize, text: &str) {
        self.words.get_mut(at).into_iter().for_each(|word| word.spell(text));
    }

    pub fn set_mark(&mut self, at: usize, mark: &str) {
        self.words.get_mut(at).filter(|word| !word.fixed).into_iter().for_each(|word| word.mark = mark.into());
    }

    /// Takes words out. If they ended a sentence or a line, the word before them now does.
    pub fn cut(&mut self, range: Range<usize>) -> Vec<Word> {
        let (start, whole) = (range.start.min(self.len()), self.starts_sentence(range.start));
        let cut: Vec<Word> = self.words.drain(start..range.end.clamp(start, self.words.len())).collect();
        if let (Some(last), Some(before)) = (cut.last(), self.words.get_mut(start.wrapping_sub(1))) {
            if last.ends_sentence() && !whole {
                before.mark =
                    format!("{}{}", before.mark.trim_end_matches(PAUSES).trim_end_matches(['.', ' ']), last.mark);
            }
            if before.space.is_empty() || last.space.matches('\n').count() > before.space.matches('\n').count() {
                before.space.clone_from(&last.space);
            }
        }
        cut
    }

    /// Like [`Self::cut`], for words whose facts go with them.
    pub fn withdraw(&mut self, range: Range<usize>) {
        let cut = self.cut(range);
        self.withdrawn.extend(cut.iter().map(|word| word.id));
    }

    /// Puts `new` in the place of words that are withdrawn, with the punctuation that was around those.
    pub fn replace(&mut self, range: Range<usize>, mut new: Vec<Word>) {
        let Some(old) = self.words.get(range.clone()) else { return };
        if let (Some(was), Some(first)) = (old.first(), new.first_mut()) {
            first.open.clone_from(&was.open);
        }
        if let (Some(was), Some(last)) = (old.last(), new.last_mut()) {
            (last.mark, last.space) = (was.mark.clone(), was.space.clone());
        }
        self.withdrawn.extend(self.words.splice(range, new).map(|word| word.id));
    }

    /// Like [`Self::replace`], with words that were not dictated. Returns the position after them.
    pub fn rewrite(&mut self, range: Range<usize>, phrase: &str) -> usize {
        let new: Vec<Word> = Self::read(phrase).words.into_iter().map(|it| Word { id: usize::MAX, ..it }).collect();
        let end = range.start + new.len();
        self.replace(range, new);
        end
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self { words: self.words.get(range).unwrap_or_default().to_vec(), withdrawn: HashSet::new() }
    }

    pub fn without(&self, ids: &HashSet<usize>) -> Self {
        let mut rest = self.clone();
        for at in (0..self.len()).rev().filter(|at| self.has(*at, |word| ids.contains(&word.id))) {
            // A question mark that is withdrawn must not make a question of the words before it.
            if rest.has(at, |word| word.mark.contains('?')) {
                rest.set_mark(at, ".");
            }
            rest.cut(at..at + 1);
        }
        rest
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut space = "";
        for word in &self.words {
            write!(f, "{space}{}{}{}", word.open, word.text, word.mark)?;
            space = &word.space;
        }
        Ok(())
    }
}

fn fix_quotations(words: &mut [Word]) {
    let mut at = 0;
    while let Some(rest) = words.get_mut(at..).filter(|rest| !rest.is_empty()) {
        let opener = rest.first().map(|word| word.open.clone()).unwrap_or_default();
        let closes = |(n, word): (usize, &Word)| match opener.chars().find(|c| !"([¿¡".contains(*c)) {
            Some('`') if opener.starts_with("```") => n > 0 && word.open.starts_with("```"),
            Some('`') => word.mark.contains('`'),
            Some('\'' | '‘') => word.mark.contains(['\'', '’']),
            Some(_) => word.mark.contains(['"', '”', '“', '»']),
            None => true,
        };
        let last = rest.iter().take(LONGEST_QUOTE).enumerate().position(closes).unwrap_or(0);
        rest.iter_mut().take(last + 1).for_each(|word| word.fixed |= last > 0);
        at += last + 1;
    }
}
