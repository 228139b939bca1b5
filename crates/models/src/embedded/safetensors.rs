//! Reads a safetensors file one tensor at a time, so that converting a model never holds all of it in memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Error, Read, Result, Seek, SeekFrom};
use std::path::Path;

use sayso_inference::{Number, Tensor};
use serde::Deserialize;
use serde_json::Value;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

pub fn for_each_tensor(path: &Path, mut visit: impl FnMut(Tensor) -> Result<()>) -> Result<()> {
    let mut file = File::open(path)?;
    let mut prefix = [0; 8];
    file.read_exact(&mut prefix)?;
    let header_bytes = u64::from_le_bytes(prefix);
    if header_bytes > MAX_HEADER_BYTES {
        return Err(Error::other("it is not a safetensors file"));
    }
    let header = read_at(&mut file, 8, header_bytes)?;
    let mut entries: BTreeMap<String, Value> = serde_json::from_slice(&header)?;
    entries.remove("__metadata__");
    for (name, entry) in entries {
        let Entry { dtype, shape, data_offsets: (start, end) } = serde_json::from_value(entry)?;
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
        let data = read_at(&mut file, start.saturating_add(8 + header_bytes), end.saturating_sub(start))?;
        if shape.iter().try_fold(number.bytes(), |size, side| size.checked_mul(*side)) != Some(data.len()) {
            return Err(Error::other(format!("`{name}` is not the size that its shape says")));
        }
        visit(Tensor { name, shape, number, data })?;
    }
    Ok(())
}

fn read_at(file: &mut File, start: u64, bytes: u64) -> Result<Vec<u8>> {
    if start.saturating_add(bytes) > file.metadata()?.len() {
        return Err(Error::other("it is cut short"));
    }
    let mut data = vec![0; usize::try_from(bytes).map_err(Error::other)?];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut data)?;
    Ok(data)
}
