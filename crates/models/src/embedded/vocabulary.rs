//! Turns a conversation into tokens in the model's chat format, and tokens back into bytes.
//!
//! Control tokens and tags enter a prompt only by id, from here. The same characters in anyone's text stay plain text.

use std::path::Path;

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokenizers::{AddedVocabulary, Tokenizer};

use super::prompt::{Piece, TAGS, Turn};
use crate::ModelError;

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
    /// How many of the tokens reach to the end of the system text and the tools.
    pub instructions: usize,
}

/// What llguidance needs of `tokenizer.json`, which is a small part.
#[derive(Deserialize)]
struct Spellings {
    added_tokens: Vec<Map<String, Value>>,
    decoder: Value,
    model: Words,
}

#[derive(Deserialize)]
struct Words {
    vocab: Value,
}

pub(super) struct Vocabulary {
    /// It has no added tokens, so no text can become one.
    tokenizer: Tokenizer,
    trie: TokTrie,
    format: Format,
}

impl Vocabulary {
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let file = std::fs::read_to_string(path).map_err(|error| ModelError::file(path, error))?;
        let (tokenizer, trie) = std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| tokenizer(&file));
            let trie = trie(&file);
            (tokenizer.join().unwrap_or_else(|_| Err("it is not a tokenizer".into())), trie)
        });
        let tokenizer = tokenizer.map_err(|error| ModelError::file(path, error))?;
        let trie = trie.map_err(|error| ModelError::file(path, error))?;
        let format = Format::detect(&trie).ok_or_else(|| {
            let reason = "it has neither ChatML's nor Llama 3's chat tokens; serve the model with Ollama instead";
            ModelError::file(path, reason)
        })?;
        Ok(Self { tokenizer, trie: trie.with_eos_token(format.end_of_turn()), format })
    }

    pub fn prompt(&self, turns: &[Turn]) -> tokenizers::Result<Prompt> {
        let mut tokens = match self.format {
            Format::ChatMl { .. } => Vec::new(),
            Format::Llama3 { begin, .. } => vec![begin],
        };
        let mut instructions = 0;
        for turn in turns {
            self.add_turn(turn, &mut tokens)?;
            if turn.speaker == "system" {
                instructions = tokens.len();
            }
        }
        Ok(Prompt { tokens, instructions })
    }

    fn add_turn(&self, Turn { speaker, pieces, is_closed }: &Turn, tokens: &mut Vec<u32>) -> tokenizers::Result<()> {
        let (open, mut text, after) = match self.format {
            Format::ChatMl { start, .. } => (vec![start], format!("{speaker}\n"), "\n"),
            Format::Llama3 { header, body, .. } => {
                ([vec![header], self.encode(speaker)?, vec![body]].concat(), "\n\n".into(), "")
            }
        };
        tokens.extend(open);
        for piece in pieces {
            match piece {
                Piece::Text(words) => text += words,
                Piece::Tag(tag) => match self.trie.get_special_token(tag) {
                    Some(token) => tokens.extend(self.encode(&std::mem::take(&mut text))?.into_iter().chain([token])),
                    None => text += tag,
                },
            }
        }
        tokens.extend(self.encode(&text)?);
        if *is_closed {
            tokens.push(self.format.end_of_turn());
            tokens.extend(self.encode(after)?);
        }
        Ok(())
    }

    /// A model with no token for a tag spells it out.
    pub fn tag(&self, tag: &str) -> Vec<u32> {
        self.trie.get_special_token(tag).map_or_else(|| self.tokenize(tag), |token| vec![token])
    }

    fn encode(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false)?.get_ids().to_vec())
    }
}

fn tokenizer(file: &str) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer: Tokenizer = file.parse()?;
    tokenizer.with_padding(None).with_truncation(None)?.with_added_vocabulary(AddedVocabulary::new());
    Ok(tokenizer)
}

/// Tags count as control tokens, so that no grammar takes one for text.
fn trie(file: &str) -> tokenizers::Result<TokTrie> {
    let Spellings { mut added_tokens, decoder, model } = serde_json::from_str(file)?;
    for token in &mut added_tokens {
        if token.get("content").is_some_and(|content| TAGS.iter().any(|tag| content == tag)) {
            token.insert("special".into(), true.into());
        }
    }
    let mut json = json!({"added_tokens": added_tokens, "decoder": decoder});
    json["model"]["vocab"] = model.vocab;
    let words = llguidance::token_bytes_from_tokenizer_json(&json)?;
    Ok(TokTrie::from(&TokRxInfo::new(words.len() as u32, 0), &words))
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
