//! Turns a conversation into tokens in the model's chat format, and tokens back into bytes.
//!
//! Control tokens enter a prompt only by id, from here. The same characters in anyone's text stay plain text.

use std::path::Path;

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::Tokenizer;

use super::read;
use crate::{Message, ModelError, Role};

/// The control tokens of a chat format.
enum Format {
    ChatMl { start: u32, end: u32 },
    Llama3 { begin: u32, header: u32, body: u32, end: u32 },
}

impl Format {
    fn detect(trie: &TokTrie) -> Option<Self> {
        let id = |name| trie.get_special_token(name);
        let chat_ml = || Some(Self::ChatMl { start: id("<|im_start|>")?, end: id("<|im_end|>")? });
        let llama3 = || {
            let (header, body) = (id("<|start_header_id|>")?, id("<|end_header_id|>")?);
            Some(Self::Llama3 { begin: id("<|begin_of_text|>")?, header, body, end: id("<|eot_id|>")? })
        };
        chat_ml().or_else(llama3)
    }

    fn end_of_turn(&self) -> u32 {
        match *self {
            Self::ChatMl { end, .. } | Self::Llama3 { end, .. } => end,
        }
    }
}

pub(super) struct Prompt {
    pub tokens: Vec<u32>,
    /// How many of the tokens reach to the end of the system text.
    pub instructions: usize,
}

pub(super) struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    format: Format,
}

impl Vocabulary {
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let file = read(path)?;
        let mut tokenizer = Tokenizer::from_bytes(&file).map_err(|error| ModelError::file(path, error))?;
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| ModelError::file(path, error))?;
        tokenizer.set_encode_special_tokens(true);
        let json = serde_json::from_slice(&file).map_err(|error| ModelError::file(path, error))?;
        let words =
            llguidance::token_bytes_from_tokenizer_json(&json).map_err(|error| ModelError::file(path, error))?;
        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, 0), &words);
        let format = Format::detect(&trie).ok_or_else(|| {
            let reason = "it has neither ChatML's nor Llama 3's chat tokens; serve the model with Ollama instead";
            ModelError::file(path, reason)
        })?;
        Ok(Self { tokenizer, trie: trie.with_eos_token(format.end_of_turn()), format })
    }

    pub fn prompt(&self, system: &str, messages: &[Message]) -> tokenizers::Result<Prompt> {
        let mut tokens = match self.format {
            Format::ChatMl { .. } => Vec::new(),
            Format::Llama3 { begin, .. } => vec![begin],
        };
        if !system.is_empty() {
            tokens.extend(self.turn("system", Some(system))?);
        }
        let instructions = tokens.len();
        for message in messages {
            let speaker = match message.role {
                Role::User | Role::Tool => "user",
                Role::Assistant => "assistant",
            };
            tokens.extend(self.turn(speaker, Some(&message.text))?);
        }
        tokens.extend(self.turn("assistant", None)?);
        Ok(Prompt { tokens, instructions })
    }

    /// With no text, the turn is left open for the model.
    fn turn(&self, speaker: &str, text: Option<&str>) -> tokenizers::Result<Vec<u32>> {
        let words = text.unwrap_or_default();
        let (open, close) = match self.format {
            Format::ChatMl { start, end } => {
                (vec![vec![start], self.encode(&format!("{speaker}\n{words}"))?], vec![vec![end], self.encode("\n")?])
            }
            Format::Llama3 { header, body, end, .. } => (
                vec![vec![header], self.encode(speaker)?, vec![body], self.encode(&format!("\n\n{words}"))?],
                vec![vec![end]],
            ),
        };
        Ok(open.into_iter().chain(close.into_iter().filter(|_| text.is_some())).flatten().collect())
    }

    fn encode(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false)?.get_ids().to_vec())
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    /// A tokenizer may add a space or drop a byte, and a grammar needs exactly these bytes.
    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        let usual = str::from_utf8(bytes).ok().and_then(|text| self.encode(text).ok());
        usual.filter(|tokens| self.trie.decode_raw(tokens) == bytes).unwrap_or_else(|| self.trie.greedy_tokenize(bytes))
    }
}
