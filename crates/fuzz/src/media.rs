//! Model weights and recordings. Lengths and checksums are filled in, or few inputs would get past them.

use std::io::Write;

use opus_pure::{OggOpusWriter, OpusHead};
use sayso_models::parsers::{decode_sound, for_each_tensor};

const DATA: usize = 64;

/// The input is a header. No tensor is larger than its file.
pub fn safetensors(header: &[u8]) {
    let framed = [&(header.len() as u64).to_le_bytes(), header, &[0; DATA]].concat();
    for bytes in [header, &framed] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        let _refused = for_each_tensor(file.path(), |tensor| {
            assert!(tensor.data.len() <= bytes.len());
            Ok(())
        });
    }
}

/// The input is packets, with a comma between them. A recording, whole or cut short, is refused or gives finite sound.
pub fn ogg(packets: &[u8]) {
    let head = OpusHead::new(1 + u8::from(packets.len().is_multiple_of(2)), 48_000).unwrap();
    let mut writer = OggOpusWriter::new(Vec::new(), head).unwrap();
    for packet in packets.split(|byte| *byte == b',').take(8) {
        let _refused = writer.write_packet_with_duration(packet, 960);
    }
    let recording = writer.finish().unwrap();
    for bytes in [packets, &recording, &recording[..packets.len() % recording.len()]] {
        assert!(decode_sound(bytes).ok().is_none_or(|samples| samples.iter().all(|it| it.is_finite())));
    }
}
