//! From an Ogg Opus file to what Whisper takes: stretches of 16 kHz sound, each as a log-mel spectrogram.

use std::f64::consts::TAU;

use candle_core::{Device, Tensor};
use candle_transformers::models::whisper::{HOP_LENGTH, N_FFT, N_FRAMES, N_SAMPLES, SAMPLE_RATE};
use opus_pure::{MAX_PACKET_SAMPLES, OggOpusReader};

use crate::ModelError;

const LONGEST_MINUTES: usize = 10;
const BINS: usize = N_FFT / 2 + 1;
/// A stretch that never gets louder than this is silence, for which Whisper would make words up.
const SILENCE: f32 = 0.003;

/// Mono samples at 16 kHz.
pub fn decode(audio: &[u8]) -> Result<Vec<f32>, ModelError> {
    let unreadable = |error: opus_pure::Error| {
        ModelError::Recording(format!("cannot be read as Ogg Opus ({error}); `opusenc` converts other formats"))
    };
    let mut reader = OggOpusReader::new(audio).map_err(unreadable)?;
    let channels = usize::from(reader.head().channel_count).max(1);
    let mut decoder = reader.head().decoder(SAMPLE_RATE as i32).map_err(unreadable)?;
    let (mut block, mut samples) = (vec![0.0; MAX_PACKET_SAMPLES * channels], Vec::new());
    for packet in reader.packets() {
        let count = decoder.decode(&packet.map_err(unreadable)?.data, MAX_PACKET_SAMPLES, &mut block);
        let frames = block.chunks(channels).take(count.map_err(unreadable)?);
        samples.extend(frames.map(|frame| frame.iter().sum::<f32>() / channels as f32));
        if samples.len() > LONGEST_MINUTES * 60 * SAMPLE_RATE {
            return Err(ModelError::Recording(format!("is over {LONGEST_MINUTES} minutes long; send it in parts")));
        }
    }
    Ok(samples)
}

/// Stretches of up to 30 seconds, each ending at the quietest moment of its last five, so that no word is cut.
pub fn stretches(mut samples: &[f32]) -> Vec<&[f32]> {
    let (mut all, step) = (Vec::new(), SAMPLE_RATE / 5);
    while !samples.is_empty() {
        let loudness = |at: &usize| samples.iter().skip(*at).take(step).map(|it| it.abs()).sum::<f32>();
        let moments = (N_SAMPLES - 5 * SAMPLE_RATE..N_SAMPLES).step_by(step).filter(|_| samples.len() > N_SAMPLES);
        let quietest = moments.min_by(|a, b| loudness(a).total_cmp(&loudness(b)));
        let stretch;
        (stretch, samples) = samples.split_at(quietest.map_or(samples.len(), |at| at + step / 2));
        all.extend(stretch.iter().any(|it| it.abs() > SILENCE).then_some(stretch));
    }
    all
}

/// The short Fourier transform is a product of matrices here, which needs no other library and is fast enough.
pub fn spectrogram(stretch: &[f32], bands: usize) -> candle_core::Result<Tensor> {
    let mut padded = [&[0.0; N_FFT / 2], stretch].concat();
    padded.resize(N_SAMPLES + N_FFT, 0.0);
    let frames = padded.windows(N_FFT).step_by(HOP_LENGTH).take(N_FRAMES).collect::<Vec<_>>().concat();
    let frames = Tensor::from_vec(frames, (N_FRAMES, N_FFT), &Device::Cpu)?;
    let power = |wave: fn(f64) -> f64| {
        let angle = |turns: usize| TAU * turns as f64 / N_FFT as f64;
        frames.matmul(&matrix(N_FFT, BINS, |at, bin| (0.5 - 0.5 * angle(at).cos()) * wave(angle(at * bin)))?)?.sqr()
    };
    let mel = (power(f64::cos)? + power(f64::sin)?)?.matmul(&mel_filters(bands)?)?;
    let log = (mel.maximum(1e-10f32)?.log()? / std::f64::consts::LN_10)?;
    let floor = log.max_all()?.to_scalar::<f32>()? - 8.0;
    log.maximum(floor)?.affine(0.25, 1.0)?.t()?.unsqueeze(0)?.contiguous()
}

/// Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above.
fn mel_filters(bands: usize) -> candle_core::Result<Tensor> {
    let (step, highest) = (6.4f64.ln() / 27.0, SAMPLE_RATE as f64 / 2.0);
    let edge = |index: usize| match (15.0 + (highest / 1000.0).ln() / step) * index as f64 / (bands + 1) as f64 {
        mel if mel < 15.0 => mel * 200.0 / 3.0,
        mel => 1000.0 * ((mel - 15.0) * step).exp(),
    };
    matrix(BINS, bands, |bin, band| {
        let (low, peak, high) = (edge(band), edge(band + 1), edge(band + 2));
        let hertz = highest * bin as f64 / (BINS - 1) as f64;
        ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0.0) * 2.0 / (high - low)
    })
}

fn matrix(rows: usize, columns: usize, cell: impl Fn(usize, usize) -> f64) -> candle_core::Result<Tensor> {
    let cells: Vec<_> = (0..rows * columns).map(|at| cell(at / columns, at % columns) as f32).collect();
    Tensor::from_vec(cells, (rows, columns), &Device::Cpu)
}
