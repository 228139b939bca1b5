//! Writes the parts of one reply: prose, or text that a grammar allows. It always takes the likeliest token.

use std::io;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};

use super::prompt::TAGS;
use super::reader::{Listener, Reader};
use super::vocabulary::Vocabulary;

/// Prose is cut off once this many tokens are one passage said at least [`LOOP_REPEATS`] times over.
const LOOP_TOKENS: usize = 96;
const LOOP_REPEATS: usize = 3;

pub(super) struct Writer<'a> {
    pub reader: Reader<'a>,
    pub vocabulary: &'a Vocabulary,
    pub parsers: &'a ParserFactory,
    pub listener: &'a dyn Listener,
    /// How many tokens the prompt has, and how many it and the reply may have together.
    pub start: usize,
    pub end: usize,
}

#[derive(PartialEq)]
pub(super) enum Ending {
    Finished,
    Truncated,
    /// The model wants to write a call's first token next.
    Calling,
}

/// Text that was written under a grammar.
#[derive(Default)]
pub(super) struct Written {
    pub bytes: Vec<u8>,
    /// For each token that was not forced: where it ends in `bytes`, and how likely the model thought it.
    pub choices: Vec<(usize, f32)>,
    pub is_whole: bool,
}

impl<'a> Writer<'a> {
    pub fn trie(&self) -> &'a TokTrie {
        self.vocabulary.tok_trie()
    }

    pub fn is_full(&self) -> bool {
        self.reader.tokens.len() >= self.end
    }

    /// The end of the turn, if nothing is allowed.
    pub fn best(&mut self, is_allowed: impl Fn(u32) -> bool) -> io::Result<u32> {
        let trie = self.trie();
        // A model may have more rows than its tokenizer has tokens.
        let best = self.reader.scores()?.best(&|token| (token as usize) < trie.vocab_size() && is_allowed(token));
        Ok(best.unwrap_or(trie.eos_token()))
    }

    /// Streams prose until the model stops, or picks `opener`. It never holds a tag, even one that is spelt out.
    ///
    /// Space at its end is held back until more follows.
    pub fn prose(&mut self, opener: Option<u32>) -> io::Result<(String, Ending)> {
        let (trie, mut bytes, mut sent) = (self.trie(), Vec::new(), String::new());
        let tags: Vec<_> = TAGS.iter().filter_map(|tag| trie.get_special_token(tag)).collect();
        loop {
            if self.is_full() || is_looping(&self.reader.tokens[self.start..]) {
                return Ok((sent, Ending::Truncated));
            }
            let spells_tag = |token| {
                let text = [&bytes[bytes.len().saturating_sub(32)..], trie.token(token)].concat();
                text.contains(&b'>') && TAGS.iter().any(|tag| whole_characters(&text).contains(tag))
            };
            let token = self.best(|token| Some(token) == opener || !(tags.contains(&token) || spells_tag(token)))?;
            // Where a call begins with a mere `<`, it can only be the first thing said.
            if Some(token) == opener && (trie.is_special_token(token) || sent.is_empty()) {
                return Ok((sent, Ending::Calling));
            }
            if trie.is_special_token(token) {
                return Ok((sent, Ending::Finished));
            }
            self.reader.tokens.push(token);
            bytes.extend(trie.token(token));
            let text = whole_characters(&bytes);
            self.listener.text(&text.trim_end()[sent.len()..]);
            sent = text.trim_end().into();
        }
    }

    pub fn matcher(&self, grammar: TopLevelGrammar) -> io::Result<Matcher> {
        let parser = self.parsers.create_parser(grammar);
        let parser = parser.map_err(|error| io::Error::other(format!("it cannot follow this schema: {error}")))?;
        Ok(Matcher::new(Ok(parser)))
    }

    pub fn follow(&mut self, mut matcher: Matcher) -> io::Result<Written> {
        let (trie, mut written) = (self.trie(), Written::default());
        loop {
            // Tokens that the grammar forces need no choosing, and are read with the next pass.
            for token in matcher.consume_ff_tokens() {
                self.reader.tokens.push(token);
                written.bytes.extend(trie.token(token));
            }
            if let Some(error) = matcher.get_error() {
                return Err(io::Error::other(error));
            }
            if matcher.is_stopped() || self.is_full() {
                return Ok(Written { is_whole: matcher.is_stopped(), ..written });
            }
            // The model's favourite usually fits, and finding every token that does takes much longer.
            let mut token = self.best(|_| true)?;
            if trie.is_special_token(token) || matcher.try_consume_tokens(&[token]).map_err(io::Error::other)? == 0 {
                let allowed = matcher.compute_mask_or_eos().map_err(io::Error::other)?;
                token = self.best(|token| allowed.is_allowed(token))?;
                if trie.is_special_token(token) {
                    return Ok(Written { is_whole: true, ..written });
                }
                matcher.consume_token(token).map_err(io::Error::other)?;
            }
            written.bytes.extend(trie.token(token));
            written.choices.push((written.bytes.len(), self.reader.scores()?.probability(token)));
            self.reader.tokens.push(token);
        }
    }
}

/// Without a character whose other bytes are still to come, or bytes that can never be one.
pub(super) fn whole_characters(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| chunk.valid()).collect()
}

fn is_looping(written: &[u32]) -> bool {
    let Some(tail) = written.last_chunk::<LOOP_TOKENS>() else { return false };
    (1..=LOOP_TOKENS / LOOP_REPEATS).any(|period| tail[period..] == tail[..LOOP_TOKENS - period])
}
