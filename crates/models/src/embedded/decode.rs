//! A loaded language model, and the steps from a request to its reply.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use llguidance::ParserFactory;
use llguidance::toktrie::TokEnv;
use sayso_inference::Llama;

use super::architecture::Architecture;
use super::calls;
use super::grammar::grammar;
use super::install::{Installed, TOKENIZER};
use super::prompt::{Piece, tools, turns};
use super::reader::{Listener, Reader};
use super::vocabulary::{Prompt, Vocabulary};
use super::warm::Warm;
use super::writer::{Ending, Writer, whole_characters};
use crate::{ModelError, Reply, Request, Shape};

/// A prompt must leave room for this much of a reply.
const LEAST_REPLY: usize = 64;
/// Text with more bytes than this for each token of context is refused without tokenising it.
const MOST_BYTES_A_TOKEN: usize = 16;

pub(super) struct Decoder {
    name: String,
    architecture: Architecture,
    llama: Llama,
    vocabulary: Arc<Vocabulary>,
    parsers: ParserFactory,
    warm: Warm,
}

impl Decoder {
    pub fn load(name: String, installed: Installed, cache: &Path) -> Result<Self, ModelError> {
        let warm = Warm::new(cache.join("prompts"), installed.identity());
        let Installed { folder, weights, architecture } = installed;
        let vocabulary = Arc::new(Vocabulary::load(&folder.join(TOKENIZER))?);
        let llama = Llama::open(&weights, architecture.dimensions()).map_err(|error| {
            let cure = "see that the model's folder is complete, then delete this copy to have it made anew";
            ModelError::file(&weights, format!("{error}; {cure}"))
        })?;
        // With no slices of the vocabulary, which are slow to build and speed up only whole masks.
        let parsers = ParserFactory::new(&(vocabulary.clone() as TokEnv), Default::default(), &[]);
        let mut parsers = parsers.map_err(|error| ModelError::failed(&name, error))?;
        parsers.quiet();
        Ok(Self { name, architecture, llama, vocabulary, parsers, warm })
    }

    pub fn generate(&mut self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        let (began, Prompt { tokens, instructions }) = (Instant::now(), self.prompt(request)?);
        let lasting = if tools(request).is_empty() { 0 } else { instructions };
        let memory = self.warm.recall(&tokens, lasting, self.llama.blank_memory());
        let (start, known) = (tokens.len(), memory.tokens().len());
        let mut writer = Writer {
            reader: Reader::new(&self.llama, listener, tokens, memory),
            vocabulary: &self.vocabulary,
            parsers: &self.parsers,
            listener,
            start,
            end: start.saturating_add(request.max_tokens).min(self.architecture.context()),
        };
        let read = if request.max_tokens == 0 { writer.reader.read_all() } else { writer.reader.scores().map(drop) };
        let reading = began.elapsed().as_secs_f64();
        let reply = read.and_then(|()| write(&mut writer, request));
        let Reader { tokens, memory, passes, .. } = writer.reader;
        tracing::debug!(
            "the embedded model read {} tokens in {reading:.3} s, and wrote {} in {:.3} s and {passes} passes; it reused {known}",
            start - known,
            tokens.len() - start,
            began.elapsed().as_secs_f64() - reading,
        );
        self.warm.keep(memory, lasting);
        match reply {
            Ok(reply) => Ok(Reply { tokens: tokens.len() as u64, ..reply }),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(ModelError::Cancelled),
            Err(error) => Err(self.failed(error)),
        }
    }

    fn prompt(&self, request: &Request) -> Result<Prompt, ModelError> {
        let limit = self.architecture.context().saturating_sub(request.max_tokens.min(LEAST_REPLY));
        let too_long = |tokens| ModelError::TooLong { model: self.name.clone(), tokens, limit };
        let turns = turns(request, self.architecture.is_smollm3());
        let length = |piece: &Piece| if let Piece::Text(text) = piece { text.len() } else { 1 };
        let bytes: usize = turns.iter().flat_map(|turn| &turn.pieces).map(length).sum();
        if bytes > limit * MOST_BYTES_A_TOKEN {
            return Err(too_long(bytes.div_ceil(4)));
        }
        let prompt = self.vocabulary.prompt(&turns).map_err(|error| self.failed(error))?;
        if prompt.tokens.len() > limit { Err(too_long(prompt.tokens.len())) } else { Ok(prompt) }
    }

    fn failed(&self, reason: impl ToString) -> ModelError {
        // A grammar's error goes on to quote the whole grammar.
        ModelError::failed(&self.name, reason.to_string().lines().next().unwrap_or_default())
    }
}

fn write(writer: &mut Writer, request: &Request) -> io::Result<Reply> {
    let (text, truncated) = match (&request.shape, grammar(&request.shape)) {
        _ if request.max_tokens == 0 => (String::new(), true),
        (Shape::Calls { tools, choice, among }, _) => {
            let callable = tools.iter().filter(|tool| among.is_empty() || among.contains(&tool.name));
            return calls::write(writer, &callable.cloned().collect::<Vec<_>>(), *choice);
        }
        (_, Some(grammar)) => {
            let written = writer.follow(writer.matcher(grammar)?)?;
            (whole_characters(&written.bytes), !written.is_whole)
        }
        (_, None) => writer.prose(None).map(|(text, ending)| (text, ending == Ending::Truncated))?,
    };
    Ok(Reply { text, truncated, ..Reply::default() })
}
