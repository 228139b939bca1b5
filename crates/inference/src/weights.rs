//! The file of converted weights, which is mapped into memory and used as it lies.
//!
//! It is one tensor after another. Each has a line of text padded to 256 bytes, `planes rows columns name`, then its
//! patches. A vector has no planes, and holds plain floats. Everything is padded to a multiple of 64 bytes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use half::{bf16, f16};
use memmap2::Mmap;
use rayon::prelude::*;

use crate::kernels::{Kernels, map};
use crate::matrix::{GROUP, LANES, Lanes, Matrix, PATCH_BYTES};
use crate::quantise::quantise;

const HEADER_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub enum Number {
    Bf16,
    F16,
    F32,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::Bf16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }

    fn floats(self, bytes: &[u8]) -> Vec<f32> {
        match self {
            Self::Bf16 => bytes.as_chunks().0.iter().map(|it| bf16::from_le_bytes(*it).to_f32()).collect(),
            Self::F16 => bytes.as_chunks().0.iter().map(|it| f16::from_le_bytes(*it).to_f32()).collect(),
            Self::F32 => bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)).collect(),
        }
    }
}

/// Unconverted weights, row by row. `data` is as long as `shape` and `number` say.
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub number: Number,
    pub data: Vec<u8>,
}

/// Appends a tensor to a file of weights. A `precise` matrix takes twice the space and time.
pub fn write_tensor(file: &mut dyn Write, tensor: &Tensor, precise: bool) -> io::Result<()> {
    let Tensor { name, shape, number, data } = tensor;
    let (planes, rows, columns) = match shape[..] {
        [columns] if columns > 0 => (0, 1, columns),
        [rows, columns] if rows > 0 && columns > 0 => (1 + usize::from(precise), rows, columns),
        _ => return Err(io::Error::other(format!("`{name}` is neither a vector nor a matrix"))),
    };
    let mut header = format!("{planes} {rows} {columns} {name}").into_bytes();
    header.resize(HEADER_BYTES, b' ');
    file.write_all(&header)?;
    if planes == 0 {
        let mut floats = number.floats(data);
        floats.resize(columns.next_multiple_of(LANES), 0.0);
        return file.write_all(&floats.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>());
    }
    let tiles = data.par_chunks(LANES * columns * number.bytes());
    let tiles: Vec<_> = tiles.map(|tile| convert_tile(&number.floats(tile), columns, planes)).collect();
    (0..planes).try_for_each(|plane| tiles.iter().try_for_each(|tile| file.write_all(tile[plane].as_flattened())))
}

/// Each plane's patches.
fn convert_tile(rows: &[f32], columns: usize, planes: usize) -> Vec<Vec<[u8; PATCH_BYTES]>> {
    let mut patches = vec![vec![[0; PATCH_BYTES]; columns.div_ceil(GROUP)]; planes];
    for group in 0..columns.div_ceil(GROUP) {
        let mut turned = [[0.0; LANES]; GROUP];
        for (lane, row) in rows.chunks(columns).enumerate() {
            turned.iter_mut().zip(&row[group * GROUP..]).for_each(|(column, weight)| column[lane] = *weight);
        }
        for plane in &mut patches {
            Kernels::best().vectorised(
                #[inline(always)]
                || quantise(&mut turned, &mut plane[group]),
            );
        }
    }
    patches
}

struct Entry {
    planes: usize,
    shape: [usize; 2],
    bytes: Range<usize>,
}

pub(crate) struct Weights {
    file: Mmap,
    entries: HashMap<String, Entry>,
}

impl Weights {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, mut entries, mut next) = (map(&File::open(path)?)?, HashMap::new(), 0);
        while next < file.len() {
            let (name, entry) = entry_at(&file, next).ok_or_else(|| io::Error::other("it is damaged or cut short"))?;
            next = entry.bytes.end;
            entries.insert(name.to_owned(), entry);
        }
        Ok(Self { file, entries })
    }

    pub fn shape(&self, name: &str) -> Option<[usize; 2]> {
        self.entries.get(name).map(|entry| entry.shape)
    }

    fn entry(&self, name: &str, shape: [usize; 2]) -> io::Result<&Entry> {
        let entry = self.entries.get(name).ok_or_else(|| io::Error::other(format!("it lacks `{name}`")))?;
        if entry.shape != shape {
            return Err(io::Error::other(format!("`{name}` is {:?}, where {shape:?} is needed", entry.shape)));
        }
        Ok(entry)
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> io::Result<Matrix<'_>> {
        let Entry { planes: planes @ 1.., bytes, .. } = self.entry(name, [rows, columns])? else {
            return Err(io::Error::other(format!("`{name}` is not a matrix")));
        };
        let patches = self.file[bytes.clone()].as_chunks().0;
        Ok(Matrix { patches, rows, columns, planes: *planes, kernels: Kernels::best() })
    }

    pub fn vector(&self, name: &str, length: usize) -> io::Result<Vec<Lanes>> {
        let bytes = &self.file[self.entry(name, [1, length])?.bytes.clone()];
        Ok(Number::F32.floats(bytes).as_chunks().0.to_vec())
    }
}

fn entry_at(file: &[u8], start: usize) -> Option<(&str, Entry)> {
    let mut words = str::from_utf8(file.get(start..start + HEADER_BYTES)?).ok()?.trim_end().splitn(4, ' ');
    let mut number = || words.next()?.parse::<usize>().ok();
    let (planes, rows, columns) = (number()?, number()?, number()?);
    let factors = match planes {
        0 => [1, 1, columns.div_ceil(LANES), size_of::<Lanes>()],
        _ => [planes, rows.div_ceil(LANES), columns.div_ceil(GROUP), PATCH_BYTES],
    };
    let start = start + HEADER_BYTES;
    let bytes = start..start.checked_add(factors.into_iter().try_fold(1, usize::checked_mul)?)?;
    (bytes.end <= file.len())
        .then_some((words.next().unwrap_or_default(), Entry { planes, shape: [rows, columns], bytes }))
}
