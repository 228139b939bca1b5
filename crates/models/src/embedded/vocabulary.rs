//! Turns a conversation into tokens in the model's chat format, and tokens back into bytes.
//!
//! Control tokens and tags enter a prompt only by id, from here. The same characters in anyone's text stay plain text.

use std::path::Path;

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokenizers::{AddedVocabulary, Tokenizer};

use super::chat_template::{ChatTemplate, Segment};
use super::prompt::{Piece, TAGS, Turn};
use crate::ModelError;

/// The control tokens of a chat format.
enum Format {
    ChatMl { start: u32, end: u32 },
    Llama3 { begin: u32, header: u32, body: u32, end: u32 },
    Own { template: Box<ChatTemplate>, end: u32 },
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

    /// A turn ends with the first control token that the template puts after the model's words.
    fn own(template: ChatTemplate, trie: &TokTrie) -> Result<Self, String> {
        let segments = template.render(&["user", "assistant", "user"])?;
        let mut after = segments.iter().skip_while(|it| !matches!(it, Segment::Message(1)));
        let end = after.find_map(|it| if let Segment::Markup(it) = it { control_token(it, trie) } else { None });
        let (_, end, _) = end.ok_or("its chat template ends no turn with a control token")?;
        Ok(Self::Own { template: template.into(), end })
    }

    fn end_of_turn(&self) -> u32 {
        match *self {
            Self::ChatMl { end, .. } | Self::Llama3 { end, .. } | Self::Own { end, .. } => end,
        }
    }
}

/// The first control token that `markup` spells, between the text before and after it.
fn control_token<'a>(markup: &'a str, trie: &TokTrie) -> Option<(&'a str, u32, &'a str)> {
    markup.match_indices(['<', '[']).find_map(|(start, _)| {
        let end = start + markup[start..].find(['>', ']'])? + 1;
        Some((&markup[..start], trie.get_special_token(&markup[start..end])?, &markup[end..]))
    })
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
        Self::new(&file, None).map_err(|error| ModelError::file(path, error))
    }

    /// `file` is the text of a `tokenizer.json`.
    pub fn new(file: &str, template: Option<ChatTemplate>) -> tokenizers::Result<Self> {
        let (tokenizer, trie) = std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| tokenizer(file));
            let trie = trie(file);
            (tokenizer.join().unwrap_or_else(|_| Err("it is not a tokenizer".into())), trie)
        });
        let (tokenizer, trie) = (tokenizer?, trie?);
        let format = match template {
            Some(template) => Format::own(template, &trie)?,
            None => Format::detect(&trie)
                .ok_or("it has neither ChatML's nor Llama 3's chat tokens; use the model as a GGUF file instead")?,
        };
        Ok(Self { tokenizer, trie: trie.with_eos_token(format.end_of_turn()), format })
    }

    pub fn prompt(&self, turns: &[Turn]) -> tokenizers::Result<Prompt> {
        let mut draft = Draft { vocabulary: self, tokens: Vec::new(), text: String::new(), instructions: 0 };
        match &self.format {
            &Format::ChatMl { start, end } => {
                for turn in turns {
                    draft.token(start)?.text(turn.speaker).text("\n").pieces(turn)?;
                    if turn.is_closed {
                        draft.token(end)?.text("\n");
                    }
                    draft.end(turn)?;
                }
            }
            &Format::Llama3 { begin, header, body, end } => {
                draft.token(begin)?;
                for turn in turns {
                    draft.token(header)?.text(turn.speaker).token(body)?.text("\n\n").pieces(turn)?;
                    if turn.is_closed {
                        draft.token(end)?;
                    }
                    draft.end(turn)?;
                }
            }
            Format::Own { template, .. } => {
                let speakers: Vec<_> = turns.iter().filter(|it| it.is_closed).map(|it| it.speaker).collect();
                for segment in template.render(&speakers)? {
                    match segment {
                        Segment::Markup(markup) => draft.markup(&markup)?,
                        Segment::Message(index) => draft.pieces(&turns[index])?.end(&turns[index])?,
                    }
                }
            }
        }
        draft.flush()?;
        Ok(Prompt { tokens: draft.tokens, instructions: draft.instructions })
    }

    /// A model with no token for a tag spells it out.
    pub fn tag(&self, tag: &str) -> Vec<u32> {
        self.trie.get_special_token(tag).map_or_else(|| self.tokenize(tag), |token| vec![token])
    }

    fn encode(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false)?.get_ids().to_vec())
    }
}

/// A prompt as it is put together.
struct Draft<'a> {
    vocabulary: &'a Vocabulary,
    tokens: Vec<u32>,
    /// What has come since the last control token.
    text: String,
    instructions: usize,
}

impl Draft<'_> {
    fn flush(&mut self) -> tokenizers::Result<()> {
        self.tokens.extend(self.vocabulary.encode(&std::mem::take(&mut self.text))?);
        Ok(())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.text += text;
        self
    }

    fn token(&mut self, token: u32) -> tokenizers::Result<&mut Self> {
        self.flush()?;
        self.tokens.push(token);
        Ok(self)
    }

    /// Only for text that a template wrote.
    fn markup(&mut self, mut markup: &str) -> tokenizers::Result<()> {
        while let Some((before, token, after)) = control_token(markup, &self.vocabulary.trie) {
            self.text(before).token(token)?;
            markup = after;
        }
        self.text(markup);
        Ok(())
    }

    fn pieces(&mut self, turn: &Turn) -> tokenizers::Result<&mut Self> {
        for piece in &turn.pieces {
            match piece {
                Piece::Text(words) => self.text += words,
                Piece::Tag(tag) => self.markup(tag)?,
            }
        }
        Ok(self)
    }

    fn end(&mut self, turn: &Turn) -> tokenizers::Result<()> {
        if turn.speaker == "system" {
            self.flush()?;
            self.instructions = self.tokens.len();
        }
        Ok(())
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
