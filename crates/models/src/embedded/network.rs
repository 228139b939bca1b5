//! The two kinds of forward pass behind one face: Sayso's own, and candle's for a GGUF file.

use std::io;

use sayso_inference::{Llama, Scores};

use super::gguf::{self, Transformer};

pub(super) enum Network {
    Converted(Llama),
    Gguf(Transformer),
}

/// What a network has read.
#[derive(Clone)]
pub(super) enum Memory {
    Paged(sayso_inference::Memory),
    Gguf(gguf::Memory),
}

impl Network {
    pub fn blank_memory(&self) -> Memory {
        match self {
            Self::Converted(llama) => Memory::Paged(llama.blank_memory()),
            Self::Gguf(_) => Memory::Gguf(gguf::Memory::default()),
        }
    }

    /// See [`Llama::read`].
    pub fn read(
        &self,
        tokens: &[u32],
        wanted: usize,
        memory: &mut Memory,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<Vec<Scores>> {
        match (self, memory) {
            (Self::Converted(llama), Memory::Paged(memory)) => llama.read(tokens, wanted, memory, stop),
            (Self::Gguf(transformer), Memory::Gguf(memory)) => {
                let scores = transformer.read(tokens, wanted, memory, stop);
                scores.map_err(|error| io::Error::other(gguf::reason(error)))?.ok_or(io::ErrorKind::Interrupted.into())
            }
            _ => Err(io::Error::other("it was given another model's memory")),
        }
    }
}

impl Memory {
    pub fn tokens(&self) -> &[u32] {
        match self {
            Self::Paged(memory) => memory.tokens(),
            Self::Gguf(memory) => &memory.tokens,
        }
    }

    pub fn truncate(&mut self, tokens: usize) {
        match self {
            Self::Paged(memory) => memory.truncate(tokens),
            Self::Gguf(memory) => memory.tokens.truncate(tokens),
        }
    }

    /// The space that these take together.
    pub fn bytes<'a>(memories: impl Iterator<Item = &'a Self>) -> usize {
        let (mut paged, mut bytes) = (Vec::new(), 0);
        memories.for_each(|memory| match memory {
            Self::Paged(memory) => paged.push(memory),
            Self::Gguf(memory) => bytes += memory.bytes(),
        });
        bytes + sayso_inference::Memory::bytes(paged.into_iter())
    }
}
