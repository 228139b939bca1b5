//! Converts safetensors weights to one quantised file, a third of the size and much faster on a CPU.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use sayso_inference::write_tensor;

use super::architecture::Architecture;
use super::safetensors::for_each_tensor;
use crate::ModelError;

/// Narrower models lose too much at four bits, and are small enough at eight.
const FOUR_BIT_WIDTH: usize = 2048;
/// The matrices that get eight bits in any model: an error in them costs the most, and they are cheap to use.
const PRECISE: [&str; 4] = ["embed_tokens", "lm_head", "k_proj", "v_proj"];

/// An upper estimate of the converted file's size, given 16-bit originals.
pub(super) fn converted_size(original: u64) -> u64 {
    if original > 2_000_000_000 { original / 20 * 7 } else { original / 5 * 4 }
}

/// `target` appears whole or not at all. The caller holds the lock on its folder.
pub(super) fn convert(sources: &[PathBuf], architecture: &Architecture, target: &Path) -> Result<(), ModelError> {
    let partial = target.with_extension("part");
    let written = write(sources, architecture.hidden_size < FOUR_BIT_WIDTH, &partial);
    written.and_then(|()| fs::rename(&partial, target).map_err(|error| ModelError::file(target, error))).inspect_err(
        |_| {
            // The first error is the one to report, and the next conversion overwrites any leftover.
            let _ = fs::remove_file(&partial);
        },
    )
}

fn write(sources: &[PathBuf], is_narrow: bool, path: &Path) -> Result<(), ModelError> {
    let unwritable = |error| ModelError::file(path, error);
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path).map_err(unwritable)?);
    for source in sources {
        for_each_tensor(source, |tensor| {
            write_tensor(&mut file, &tensor, is_narrow || PRECISE.iter().any(|part| tensor.name.contains(part)))
        })
        .map_err(|error| ModelError::file(source, format!("converting it failed: {error}")))?;
    }
    file.flush().and_then(|()| file.get_ref().sync_all()).map_err(unwritable)
}
