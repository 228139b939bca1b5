//! A loaded language model, and the loop that writes one reply. It always takes the likeliest token.

use std::sync::Arc;
use std::time::Instant;

use llguidance::toktrie::{TokEnv, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};

use super::grammar::grammar;
use super::install::{Installed, TOKENIZER};
use super::llama::{Architecture, Llama};
use super::memory::{Memory, Warm};
use super::vocabulary::{Prompt, Vocabulary};
use crate::{ModelError, Reply, Request, Shape};

/// The prompt is read this many tokens at a time, and a cancellation is noticed between them.
const CHUNK: usize = 64;
/// A prompt must leave room for this much of a reply.
const LEAST_REPLY: usize = 64;
/// Text with more bytes than this for each token of context is refused without tokenising it.
const MOST_BYTES_A_TOKEN: usize = 16;
const PENALTY: f32 = 1.1;
const PENALTY_WINDOW: usize = 64;
/// Prose is cut off once this many tokens are one passage said at least [`LOOP_REPEATS`] times over.
const LOOP_TOKENS: usize = 96;
const LOOP_REPEATS: usize = 3;

/// Whoever waits for the reply.
pub(super) trait Listener {
    fn is_gone(&self) -> bool;
    /// Whole characters only.
    fn text(&self, text: &str);
}

pub(super) struct Decoder {
    name: String,
    llama: Llama,
    vocabulary: Arc<Vocabulary>,
    /// Built on first need, as plain answers have no grammar.
    parsers: Option<ParserFactory>,
    warm: Warm,
}

impl Decoder {
    pub fn load(name: String, installed: &Installed) -> Result<Self, ModelError> {
        let vocabulary = Arc::new(Vocabulary::load(&installed.folder.join(TOKENIZER))?);
        let llama = Llama::load(Architecture::read(&installed.folder)?, &installed.weights).map_err(|error| {
            ModelError::file(
                &installed.weights,
                format!("{error}; see that the model's folder is complete, then delete this copy to have it made anew"),
            )
        })?;
        Ok(Self { name, llama, vocabulary, parsers: None, warm: Warm::default() })
    }

    pub fn generate(&mut self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        let prompt = self.prompt(request)?;
        let matcher = self.matcher(&request.shape)?;
        let recalled = self.warm.recall(&prompt.tokens, prompt.instructions).transpose();
        let mut memory = recalled.unwrap_or_else(|| self.llama.blank_memory()).map_err(|error| self.failed(error))?;
        let most = request.max_tokens.min(self.llama.architecture.context() - prompt.tokens.len());
        let reply = self.write(&prompt.tokens, most, matcher, &mut memory, listener);
        self.warm.keep(memory).map_err(|error| self.failed(error))?;
        reply
    }

    fn prompt(&self, request: &Request) -> Result<Prompt, ModelError> {
        let limit = self.llama.architecture.context().saturating_sub(request.max_tokens.min(LEAST_REPLY));
        let too_long = |tokens| ModelError::TooLong { model: self.name.clone(), tokens, limit };
        if request.bytes() > limit * MOST_BYTES_A_TOKEN {
            return Err(too_long(request.estimated_tokens()));
        }
        let prompt = self.vocabulary.prompt(&request.system, &request.messages).map_err(|error| self.failed(error))?;
        if prompt.tokens.len() > limit { Err(too_long(prompt.tokens.len())) } else { Ok(prompt) }
    }

    fn matcher(&mut self, shape: &Shape) -> Result<Option<Matcher>, ModelError> {
        let Some(grammar) = grammar(shape) else { return Ok(None) };
        let mut parsers = match self.parsers.take() {
            Some(parsers) => parsers,
            None => ParserFactory::new_simple(&(self.vocabulary.clone() as TokEnv)).map_err(|e| self.failed(e))?,
        };
        let parser = parsers.quiet().create_parser(grammar);
        self.parsers = Some(parsers);
        let parser = parser.map_err(|error| self.failed(format!("it cannot follow this schema: {error}")))?;
        Ok(Some(Matcher::new(Ok(parser))))
    }

    fn write(
        &self,
        prompt: &[u32],
        most: usize,
        mut matcher: Option<Matcher>,
        memory: &mut Memory,
        listener: &dyn Listener,
    ) -> Result<Reply, ModelError> {
        let trie = self.vocabulary.tok_trie();
        let mut unread = prompt[memory.tokens().len()..].to_vec();
        let mut output = Output { trie, listener, tokens: Vec::new(), text: String::new(), pending: Vec::new() };
        memory.reserve(unread.len()).map_err(|error| self.failed(error))?;
        let (began, read, mut first) = (Instant::now(), unread.len(), None);
        let truncated = loop {
            if let Some(matcher) = &mut matcher {
                // Tokens that the grammar forces need no choosing, and are read with the next batch.
                for token in matcher.consume_ff_tokens() {
                    output.push(token);
                    unread.push(token);
                }
                if let Some(error) = matcher.get_error() {
                    return Err(self.failed(error));
                }
                if matcher.is_stopped() {
                    break false;
                }
            }
            if output.tokens.len() >= most || (matcher.is_none() && is_looping(&output.tokens)) {
                break true;
            }
            let scores = self.read(&unread, memory, listener)?;
            first.get_or_insert_with(|| began.elapsed());
            let token = match &mut matcher {
                Some(matcher) => best_allowed(&scores, matcher, trie).map_err(|error| self.failed(error))?,
                None => best_fresh(scores, &output.tokens, trie),
            };
            if trie.is_special_token(token) {
                break false;
            }
            output.push(token);
            unread = vec![token];
        };
        let reading = first.unwrap_or_default().as_secs_f64();
        let (written, writing) = (output.tokens.len(), began.elapsed().as_secs_f64() - reading);
        tracing::debug!(
            "the embedded model read {read} tokens in {reading:.3} s, and wrote {written} in {writing:.3} s"
        );
        Ok(Reply {
            fallback: None,
            tokens: (prompt.len() + output.tokens.len()) as u64,
            text: output.text,
            truncated,
            calls: Vec::new(),
        })
    }

    fn read(&self, tokens: &[u32], memory: &mut Memory, listener: &dyn Listener) -> Result<Vec<f32>, ModelError> {
        let mut scores = Vec::new();
        for chunk in tokens.chunks(CHUNK) {
            if listener.is_gone() {
                return Err(ModelError::Cancelled);
            }
            scores = self.llama.forward(chunk, memory).map_err(|error| self.failed(error))?;
        }
        Ok(scores)
    }

    fn failed(&self, reason: impl ToString) -> ModelError {
        // A grammar's error goes on to quote the whole grammar.
        ModelError::failed(&self.name, reason.to_string().lines().next().unwrap_or_default())
    }
}

fn best(scores: &[f32], trie: &TokTrie, is_allowed: impl Fn(u32) -> bool) -> u32 {
    let mut best = (trie.eos_token(), f32::NEG_INFINITY);
    // A model may have more rows than its tokenizer has tokens.
    for (token, &score) in (0..trie.vocab_size() as u32).zip(scores) {
        if score > best.1 && is_allowed(token) {
            best = (token, score);
        }
    }
    best.0
}

fn best_allowed(scores: &[f32], matcher: &mut Matcher, trie: &TokTrie) -> Result<u32, String> {
    let allowed = matcher.compute_mask_or_eos().map_err(|error| error.to_string())?;
    let token = best(scores, trie, |token| allowed.is_allowed(token));
    if token != trie.eos_token() {
        matcher.consume_token(token).map_err(|error| error.to_string())?;
    }
    Ok(token)
}

/// Recent words are slightly discouraged. Digits and punctuation are not, as `1000000` has to repeat.
fn best_fresh(mut scores: Vec<f32>, written: &[u32], trie: &TokTrie) -> u32 {
    let mut recent = written[written.len().saturating_sub(PENALTY_WINDOW)..].to_vec();
    recent.sort_unstable();
    recent.dedup();
    for token in recent {
        let is_word = trie.token(token).iter().filter(|byte| byte.is_ascii_alphabetic()).count() > 1;
        if let Some(score) = scores.get_mut(token as usize).filter(|_| is_word) {
            *score = if *score > 0.0 { *score / PENALTY } else { *score * PENALTY };
        }
    }
    best(&scores, trie, |_| true)
}

fn is_looping(written: &[u32]) -> bool {
    let Some(tail) = written.last_chunk::<LOOP_TOKENS>() else { return false };
    (1..=LOOP_TOKENS / LOOP_REPEATS).any(|period| tail[period..] == tail[..LOOP_TOKENS - period])
}

/// The reply so far.
struct Output<'a> {
    trie: &'a TokTrie,
    listener: &'a dyn Listener,
    tokens: Vec<u32>,
    text: String,
    /// The start of a character whose other bytes are in tokens still to come.
    pending: Vec<u8>,
}

impl Output<'_> {
    fn push(&mut self, token: u32) {
        self.tokens.push(token);
        let bytes = [std::mem::take(&mut self.pending).as_slice(), self.trie.token(token)].concat();
        let start = self.text.len();
        for chunk in bytes.utf8_chunks() {
            self.text.push_str(chunk.valid());
            // Bytes that can never be a character are dropped when the next ones arrive.
            self.pending = chunk.invalid().to_vec();
        }
        self.listener.text(&self.text[start..]);
    }
}
