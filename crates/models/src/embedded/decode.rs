//! A loaded language model, and the steps from a request to its reply.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use llguidance::ParserFactory;
use llguidance::toktrie::TokEnv;
use parking_lot::{FairMutex, Mutex};
use sayso_inference::{Llama, PAGE};

use super::grammar::grammar;
use super::install::{Installed, TOKENIZER};
use super::network::Network;
use super::prompt::{Piece, standing_tools, tools, turns};
use super::reader::{Listener, Reader};
use super::vocabulary::{Prompt, Vocabulary};
use super::warm::Warm;
use super::writer::{Ending, Writer, whole_characters};
use super::{calls, gguf};
use crate::{Confidence, ModelError, Reply, Request, Shape, ToolSpec};

/// Beyond this, a prompt takes many minutes and gigabytes on a CPU, whatever the model allows.
const MAX_CONTEXT: usize = 16_384;
/// A prompt must leave room for this much of a reply.
const LEAST_REPLY: usize = 64;
/// Text with more bytes than this for each token of context is refused without tokenising it.
const MOST_BYTES_A_TOKEN: usize = 16;
/// With more tokens of standing tools, each token after them is too slow to be worth it.
const LONGEST_STANDING: usize = 7_500;

pub(super) struct Decoder {
    name: String,
    context: usize,
    is_smollm3: bool,
    /// Calls take turns at it.
    network: FairMutex<Network>,
    vocabulary: Arc<Vocabulary>,
    parsers: ParserFactory,
    warm: Mutex<Warm>,
}

impl Decoder {
    pub fn load(name: String, installed: &Installed, cache: &Path) -> Result<Self, ModelError> {
        let (context, network, vocabulary) = match installed {
            Installed::Converted { folder, weights, architecture } => {
                let vocabulary = Vocabulary::load(&folder.join(TOKENIZER))?;
                let llama = Llama::open(weights, architecture.dimensions()).map_err(|error| {
                    let cure = "see that the model's folder is complete, then delete this copy to have it made anew";
                    ModelError::file(weights, format!("{error}; {cure}"))
                })?;
                (architecture.context(), Network::Converted(llama), vocabulary)
            }
            Installed::Gguf(path) => {
                let (transformer, vocabulary) = gguf::load(path).map_err(|reason| ModelError::file(path, reason))?;
                (transformer.context, Network::Gguf(transformer), vocabulary)
            }
        };
        let warm = Warm::new(network.blank_memory(), cache.join("prompts"), installed.identity()).into();
        let (context, vocabulary) = (context.min(MAX_CONTEXT), Arc::new(vocabulary));
        // With no slices of the vocabulary, which are slow to build and speed up only whole masks.
        let parsers = ParserFactory::new(&(vocabulary.clone() as TokEnv), Default::default(), &[]);
        let mut parsers = parsers.map_err(|error| ModelError::failed(&name, error))?;
        parsers.quiet();
        let (is_smollm3, network) = (installed.is_smollm3(), network.into());
        Ok(Self { name, context, is_smollm3, network, vocabulary, parsers, warm })
    }

    /// Reads the standing tools of `request`, if that is still to do, for as long as `listener` stays.
    pub fn prepare(&self, request: &Request, listener: &dyn Listener) {
        let Some((Prompt { mut tokens, instructions }, false)) = self.standing_prompt(request) else { return };
        tokens.truncate(instructions);
        let memory = self.warm.lock().recall(&tokens, instructions);
        let mut reader = Reader::new(&self.network, listener, tokens, memory);
        // What was read before an interruption is kept too.
        let (_, memory) = (reader.read_all(), reader.memory.clone());
        drop(reader);
        tracing::debug!("the embedded model has {} of {instructions} tokens of standing tools", memory.tokens().len());
        self.warm.lock().keep(memory, instructions);
    }

    /// The prompt with the standing tools, if they fit, and whether they have been read.
    fn standing_prompt(&self, request: &Request) -> Option<(Prompt, bool)> {
        let standing = Some(standing_tools(request)).filter(|it| !it.is_empty())?;
        let prompt = self.prompt(request, standing).ok().filter(|it| it.instructions <= LONGEST_STANDING)?;
        let is_read = self.warm.lock().unread(&prompt.tokens[..prompt.instructions], prompt.instructions) < PAGE;
        Some((prompt, is_read))
    }

    pub fn generate(&self, request: &Request, listener: &dyn Listener) -> Result<Reply, ModelError> {
        let (began, short) = (Instant::now(), self.prompt(request, tools(request))?);
        let unread = |prompt: &Prompt| self.warm.lock().unread(&prompt.tokens, prompt.instructions);
        let standing = self.standing_prompt(request).filter(|(it, is_read)| *is_read && unread(it) < unread(&short));
        let saw_standing = standing.is_some();
        let Prompt { tokens, instructions } = standing.map_or(short, |(prompt, _)| prompt);
        let lasting = if tools(request).is_empty() && !saw_standing { 0 } else { instructions };
        let memory = self.warm.lock().recall(&tokens, lasting);
        let (start, known) = (tokens.len(), memory.tokens().len());
        let mut writer = Writer {
            reader: Reader::new(&self.network, listener, tokens, memory),
            vocabulary: &self.vocabulary,
            parsers: &self.parsers,
            listener,
            start,
            end: start.saturating_add(request.max_tokens).min(self.context),
        };
        let read = if request.max_tokens == 0 { writer.reader.read_all() } else { writer.reader.scores().map(drop) };
        let reading = began.elapsed().as_secs_f64();
        let reply = read.and_then(|()| write(&mut writer, request));
        let (tokens, memory, passes) = (writer.reader.tokens.len(), writer.reader.memory.clone(), writer.reader.passes);
        drop(writer);
        tracing::debug!(
            "the embedded model read {} tokens in {reading:.3} s, and wrote {} in {:.3} s and {passes} passes; it reused {known}",
            start - known,
            tokens - start,
            began.elapsed().as_secs_f64() - reading,
        );
        self.warm.lock().keep(memory, lasting);
        match reply {
            Ok(reply) => {
                let confidence = reply.confidence.map(|it| Confidence { saw_standing, ..it });
                Ok(Reply { tokens: tokens as u64, confidence, ..reply })
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(ModelError::Cancelled),
            Err(error) => Err(self.failed(error)),
        }
    }

    fn prompt(&self, request: &Request, tools: &[ToolSpec]) -> Result<Prompt, ModelError> {
        let limit = self.context.saturating_sub(request.max_tokens.min(LEAST_REPLY));
        let too_long = |tokens| ModelError::TooLong { model: self.name.clone(), tokens, limit };
        let turns = turns(request, tools, self.is_smollm3);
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
        (Shape::Calls { tools, choice, among, .. }, _) => {
            let callable = tools.iter().filter(|tool| among.is_empty() || among.contains(&tool.name));
            return calls::write(writer, &callable.cloned().collect::<Vec<_>>(), *choice);
        }
        (_, Some(grammar)) => {
            let written = writer.follow(writer.matcher(grammar)?)?;
            let confidence =
                Confidence { text: written.choices.iter().map(|it| it.1).product(), ..Confidence::default() };
            let (text, truncated) = (whole_characters(&written.bytes), !written.is_whole);
            return Ok(Reply { text, truncated, confidence: Some(confidence), ..Reply::default() });
        }
        (_, None) => writer.prose(None).map(|(text, ending)| (text, ending == Ending::Truncated))?,
    };
    Ok(Reply { text, truncated, ..Reply::default() })
}
