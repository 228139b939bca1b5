//! What the model has read: its keys and values, as 16-bit floats, in pages that memories with one beginning share.

use std::collections::HashSet;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use half::f16;

use crate::Dimensions;
use crate::matrix::{LANES, Lanes};

/// The tokens in a page.
pub const PAGE: usize = 32;

type Halves = [u16; LANES];

pub fn common_prefix(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// A clone shares every page, until either writes to one.
#[derive(Clone)]
pub struct Memory {
    tokens: Vec<u32>,
    /// For each layer and head: its keys, 16 tokens to a row, then its values, 16 of a token's numbers to a row.
    /// Places past the end of `tokens` mean nothing.
    pages: Vec<Arc<Vec<Halves>>>,
    layers: usize,
    heads: usize,
    head_size: usize,
}

impl Memory {
    pub(crate) fn new(Dimensions { layers, key_heads, head_size, .. }: &Dimensions) -> Self {
        Self { tokens: Vec::new(), pages: Vec::new(), layers: *layers, heads: *key_heads, head_size: *head_size }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub fn truncate(&mut self, tokens: usize) {
        self.tokens.truncate(tokens);
        self.pages.truncate(self.tokens.len().div_ceil(PAGE));
    }

    /// The space that these take together.
    pub fn bytes<'a>(memories: impl Iterator<Item = &'a Self>) -> usize {
        let (mut seen, pages) = (HashSet::new(), memories.flat_map(|memory| &memory.pages));
        pages.filter(|page| seen.insert(Arc::as_ptr(page))).map(|page| size_of_val(&page[..])).sum()
    }

    /// A page as [`Self::load_page`] reads it, if it is full.
    pub fn page(&self, index: usize) -> Option<&[u8]> {
        (index < self.tokens.len() / PAGE).then(|| bytemuck::cast_slice(self.pages[index].as_flattened()))
    }

    /// Appends the page that reading `tokens` once gave, in place of a last page that is not full.
    pub fn load_page(&mut self, tokens: &[u32; PAGE], from: &mut dyn Read) -> io::Result<()> {
        let mut page = self.blank_page();
        from.read_exact(bytemuck::cast_slice_mut(page.as_flattened_mut()))?;
        self.truncate(self.tokens.len() / PAGE * PAGE);
        self.pages.push(Arc::new(page));
        self.commit(tokens);
        Ok(())
    }

    fn blank_page(&self) -> Vec<Halves> {
        vec![[0; LANES]; self.head(self.layers, 0).start]
    }

    fn head(&self, layer: usize, head: usize) -> Range<usize> {
        let rows = 2 * PAGE * self.head_size / LANES;
        let start = (layer * self.heads + head) * rows;
        start..start + rows
    }

    /// Stores one layer's keys and values for the token that is `ahead` places past the end.
    pub(crate) fn write(&mut self, layer: usize, ahead: usize, keys: &[Lanes], values: &[Lanes]) {
        let (place, size) = (self.tokens.len() + ahead, self.head_size);
        if place / PAGE == self.pages.len() {
            self.pages.push(Arc::new(self.blank_page()));
        }
        // An infinity would spoil even the sums in which it has no weight.
        let half = |number: f32| f16::from_f32(number.clamp(f16::MIN.to_f32(), f16::MAX.to_f32())).to_bits();
        for (head, (keys, values)) in keys.chunks(size / LANES).zip(values.chunks(size / LANES)).enumerate() {
            let (rows, slot) = (self.head(layer, head), place % PAGE);
            let page = Arc::make_mut(&mut self.pages[place / PAGE]);
            let (key_rows, value_rows) = page[rows].split_at_mut(PAGE * size / LANES);
            for (row, key) in key_rows[slot / LANES * size..].iter_mut().zip(keys.as_flattened()) {
                row[slot % LANES] = half(*key);
            }
            for (row, values) in value_rows[slot..].iter_mut().step_by(PAGE).zip(values) {
                *row = values.map(half);
            }
        }
    }

    /// One head's keys and values in one page.
    pub(crate) fn read(&self, page: usize, layer: usize, head: usize) -> (&[Halves], &[Halves]) {
        self.pages[page][self.head(layer, head)].split_at(PAGE * self.head_size / LANES)
    }

    /// Counts the written tokens in, once every layer has them.
    pub(crate) fn commit(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
    }
}
