//! Reads a safetensors file from start to end, one tensor at a time, so that it can be converted as it arrives.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Error, Read, Result};
use std::path::Path;

use sayso_inference::{Number, Tensor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// A tensor that is still to be read.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(default)]
    pub name: String,
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
    /// The unused bytes before it.
    #[serde(default)]
    gap: u64,
}

/// The tensors, in the order in which they follow.
pub(super) fn read_header(from: &mut impl Read) -> Result<Vec<Entry>> {
    let header_bytes = read(from, 8)?.try_into().map_or(u64::MAX, u64::from_le_bytes);
    if header_bytes > MAX_HEADER_BYTES {
        return Err(Error::other("it is not a safetensors file"));
    }
    let mut header: BTreeMap<String, Value> = serde_json::from_slice(&read(from, header_bytes)?)?;
    header.remove("__metadata__");
    let entries = header.into_iter().map(|(name, entry)| Ok(Entry { name, ..serde_json::from_value(entry)? }));
    let (mut entries, mut end) = (entries.collect::<Result<Vec<_>>>()?, 0);
    entries.sort_by_key(|entry| entry.data_offsets);
    for entry in &mut entries {
        entry.gap = entry.data_offsets.0.checked_sub(end).ok_or_else(|| Error::other("its tensors overlap"))?;
        end = entry.data_offsets.1;
    }
    Ok(entries)
}

impl Entry {
    /// Its place in the file, from the end of the one before it.
    pub fn bytes(&self) -> u64 {
        self.gap.saturating_add(self.data_offsets.1.saturating_sub(self.data_offsets.0))
    }

    pub fn read(&self, from: &mut impl Read) -> Result<Tensor> {
        let Self { name, dtype, shape, data_offsets: (start, end), gap } = self.clone();
        let number = match dtype.as_str() {
            "BF16" => Number::Bf16,
            "F16" => Number::F16,
            "F32" => Number::F32,
            other => {
                return Err(Error::other(format!(
                    "`{name}` holds {other} numbers, where unquantised weights are needed"
                )));
            }
        };
        io::copy(&mut from.take(gap), &mut io::sink())?;
        let data = read(from, end.saturating_sub(start))?;
        if shape.iter().try_fold(number.bytes(), |size, side| size.checked_mul(*side)) != Some(data.len()) {
            return Err(Error::other(format!("`{name}` is not the size that its shape says")));
        }
        Ok(Tensor { name, shape, number, data })
    }
}

pub fn for_each_tensor(path: &Path, mut visit: impl FnMut(Tensor) -> Result<()>) -> Result<()> {
    let mut file = File::open(path)?;
    read_header(&mut file)?.iter().try_for_each(|entry| visit(entry.read(&mut file)?))
}

fn read(from: &mut impl Read, bytes: u64) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    if from.take(bytes).read_to_end(&mut data)? as u64 == bytes {
        Ok(data)
    } else {
        Err(Error::other("it is cut short"))
    }
}
