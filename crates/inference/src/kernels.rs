//! The two inner loops, plainly and for AVX2, AVX-512 and NEON, and the mapping of a file. All `unsafe` is here.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

use crate::floats::{lanes, widen};
use crate::matrix::{BLOCK, Group, LANES, Lanes, OFFSET_UNIT, Patch, RUN};

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: a file of weights gets its name once it is whole, and is then only ever deleted, never written to.
    unsafe { Mmap::map(file) }
}

/// Whether the versions for this kind of CPU run. Only [`Self::best`] can say so, and it asks the CPU.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    is_fast: bool,
    #[cfg(target_arch = "x86_64")]
    has_vnni: bool,
}

impl Kernels {
    #[cfg(test)]
    pub const PLAIN: Self = Self {
        is_fast: false,
        #[cfg(target_arch = "x86_64")]
        has_vnni: false,
    };

    /// The best, and those that a lesser CPU of this kind would use.
    #[cfg(test)]
    pub fn all() -> Vec<Self> {
        vec![Self::best(), Self { is_fast: Self::best().is_fast, ..Self::PLAIN }]
    }

    pub fn best() -> Self {
        let is_fast = cfg_select! {
            target_arch = "x86_64" => {
                is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
            }
            target_arch = "aarch64" => { std::arch::is_aarch64_feature_detected!("dotprod") }
            _ => { false }
        };
        Self {
            is_fast,
            #[cfg(target_arch = "x86_64")]
            has_vnni: is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw"),
        }
    }

    /// Lets the compiler use the best vector instructions for whatever is inlined into `work`.
    #[inline(always)]
    pub fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if self.has_vnni {
            // SAFETY: the CPU has the features.
            return unsafe { avx512::vectorised(work) };
        } else if self.is_fast {
            // SAFETY: the CPU has the features.
            return unsafe { avx2::vectorised(work) };
        }
        work()
    }

    /// Adds the product of `patch` and each token's numbers to that token's sums.
    #[inline]
    pub fn multiply(self, patch: Patch, tokens: &[Group], sums: &mut [Lanes]) {
        #[cfg(target_arch = "x86_64")]
        if self.has_vnni {
            // SAFETY: the CPU has the features.
            return unsafe { avx512::multiply(patch, tokens, sums) };
        } else if self.is_fast {
            // SAFETY: the CPU has the features.
            return unsafe { avx2::multiply(patch, tokens, sums) };
        }
        #[cfg(target_arch = "aarch64")]
        if self.is_fast {
            // SAFETY: the CPU has the feature.
            return unsafe { neon::multiply(patch, tokens, sums) };
        }
        multiply(patch, tokens, sums);
    }

    /// Adds `factors[k][row] * halves[k]`, for each of an even number of `k`, to four rows of sums.
    #[inline]
    pub fn mix(self, factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
        #[cfg(target_arch = "x86_64")]
        if self.has_vnni {
            // SAFETY: the CPU has the features.
            return unsafe { avx512::mix(factors, halves, sums) };
        } else if self.is_fast {
            // SAFETY: the CPU has the features.
            return unsafe { avx2::mix(factors, halves, sums) };
        }
        mix(factors, halves, sums);
    }
}

fn multiply(patch: Patch, tokens: &[Group], sums: &mut [Lanes]) {
    for row in 0..LANES {
        let levels = patch.levels(row);
        for (token, sums) in tokens.iter().zip(&mut *sums) {
            let mut total = 0;
            let blocks = levels.as_chunks::<BLOCK>().0.iter().zip(token.values.as_chunks::<BLOCK>().0);
            for (block, (levels, values)) in blocks.enumerate() {
                let dot: i32 = levels.iter().zip(values).map(|(a, b)| i32::from(i16::from(*a) * i16::from(*b))).sum();
                total += dot * i32::from(patch.scale(row, block))
                    - i32::from(token.sums[block]) * i32::from(patch.offset(row, block)) * i32::from(OFFSET_UNIT);
            }
            sums[row] += total as f32 * (patch.unit(row) * token.unit);
        }
    }
}

fn mix(factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
    let mut wide = *sums;
    for (factors, halves) in factors.iter().zip(halves) {
        let values = lanes(|lane| widen(halves[lane]));
        for (factor, wide) in factors.iter().zip(&mut wide) {
            *wide = lanes(|lane| wide[lane] + factor * values[lane]);
        }
    }
    *sums = wide;
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::array::from_fn;

    use bytemuck::{cast, pod_read_unaligned as load};

    use super::*;
    use crate::matrix::{BLOCKS, GROUP, OFFSETS, PATCH_BYTES, SCALES, UNITS};

    /// The pairs of runs in a patch.
    const PAIRS: usize = GROUP / RUN / 2;
    /// From this many sets of four tokens on, it pays to unpack a patch's levels once for them all.
    const UNPACK_ONCE_FROM: usize = 2;

    /// One number, or one run of bytes, for each of a patch's rows.
    type Rows = [__m256i; 2];

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    struct Factors {
        scales: [Rows; BLOCKS],
        /// Negated, and for two blocks at a time.
        offsets: [Rows; BLOCKS / 2],
        units: [__m256; 2],
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn multiply(Patch(bytes): Patch, tokens: &[Group], sums: &mut [Lanes]) {
        let zero = _mm256_setzero_si256();
        let mut factors =
            Factors { scales: [[zero; 2]; _], offsets: [[zero; 2]; _], units: load(&bytes[UNITS..UNITS + 64]) };
        for (index, scales) in factors.scales.as_flattened_mut().iter_mut().enumerate() {
            let wide = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load(&bytes[SCALES + index * 8..][..8])));
            *scales = _mm256_or_si256(wide, _mm256_slli_epi32::<16>(wide));
        }
        for (index, offsets) in factors.offsets.as_flattened_mut().iter_mut().enumerate() {
            let wide = _mm256_cvtepu8_epi16(load(&bytes[OFFSETS + index * 16..][..16]));
            *offsets = _mm256_mullo_epi16(wide, _mm256_set1_epi16(-OFFSET_UNIT));
        }
        let unpack = |pair: usize| -> [Rows; 2] {
            let ([a, b], low): (Rows, _) = (load(&bytes[pair * 64..][..64]), _mm256_set1_epi8(15));
            let (c, d) = (_mm256_srli_epi16::<4>(a), _mm256_srli_epi16::<4>(b));
            [[_mm256_and_si256(a, low), _mm256_and_si256(b, low)], [_mm256_and_si256(c, low), _mm256_and_si256(d, low)]]
        };
        // Patches are used in order, so a later one is fetched little by little while this one is worked on.
        let later = bytes.as_ptr().wrapping_add(2 * PATCH_BYTES);
        let fetch = |offset: usize| _mm_prefetch::<_MM_HINT_T0>(later.wrapping_add(offset).cast());
        let streamed = |pair: usize| {
            fetch(pair * PATCH_BYTES / PAIRS);
            unpack(pair)
        };
        let ((fours, rest), (four_sums, rest_sums)) = (tokens.as_chunks::<4>(), sums.as_chunks_mut::<4>());
        if fours.len() < UNPACK_ONCE_FROM {
            for (tokens, sums) in fours.iter().zip(four_sums) {
                tile::<4>(&factors, streamed, tokens, sums);
            }
        } else {
            let (unpacked, step): ([_; PAIRS], _) = (from_fn(unpack), (PATCH_BYTES / PAIRS).div_ceil(fours.len()));
            for (index, (tokens, sums)) in fours.iter().zip(four_sums).enumerate() {
                let levels = |pair: usize| {
                    fetch((index * PAIRS + pair) * step);
                    unpacked[pair]
                };
                tile::<4>(&factors, levels, tokens, sums);
            }
        }
        match rest.len() {
            1 => tile::<1>(&factors, streamed, rest, rest_sums),
            2 => tile::<2>(&factors, streamed, rest, rest_sums),
            3 => tile::<3>(&factors, streamed, rest, rest_sums),
            _ => {}
        }
    }

    /// A block's products stay in sixteen bits, as each lane adds up at most 16 × 15 × 127.
    #[inline]
    #[target_feature(enable = "avx2,fma,f16c")]
    fn tile<const N: usize>(
        factors: &Factors,
        levels: impl Fn(usize) -> [Rows; 2],
        tokens: &[Group],
        sums: &mut [Lanes],
    ) {
        let (tokens, sums, zero) = (&tokens[..N], &mut sums[..N], _mm256_setzero_si256());
        let mut totals = [[zero; 2]; N];
        for (token, totals) in tokens.iter().zip(&mut totals) {
            for (offsets, pair) in factors.offsets.iter().zip(token.sums.as_chunks::<2>().0) {
                for half in 0..2 {
                    let product = _mm256_madd_epi16(offsets[half], _mm256_set1_epi32(cast(*pair)));
                    totals[half] = _mm256_add_epi32(totals[half], product);
                }
            }
        }
        for block in 0..BLOCKS {
            let mut dots = [[zero; 2]; N];
            for pair in block * 4..block * 4 + 4 {
                for (run, levels) in levels(pair).into_iter().enumerate() {
                    for (token, dots) in tokens.iter().zip(&mut dots) {
                        let values = _mm256_set1_epi32(cast(token.values.as_chunks::<RUN>().0[pair * 2 + run]));
                        for half in 0..2 {
                            dots[half] = pin(_mm256_add_epi16(dots[half], _mm256_maddubs_epi16(levels[half], values)));
                        }
                    }
                }
            }
            for (dots, totals) in dots.iter().zip(&mut totals) {
                for half in 0..2 {
                    let scaled = _mm256_madd_epi16(dots[half], factors.scales[block][half]);
                    totals[half] = _mm256_add_epi32(totals[half], scaled);
                }
            }
        }
        for ((token, totals), sums) in tokens.iter().zip(totals).zip(sums) {
            let mut wide: [__m256; 2] = cast(*sums);
            for half in 0..2 {
                let unit = _mm256_mul_ps(factors.units[half], _mm256_set1_ps(token.unit));
                wide[half] = _mm256_add_ps(wide[half], _mm256_mul_ps(_mm256_cvtepi32_ps(totals[half]), unit));
            }
            *sums = cast(wide);
        }
    }

    /// Stops the compiler from reordering a chain of sums into one that needs more registers than there are.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn pin(mut value: __m256i) -> __m256i {
        // SAFETY: there is no instruction.
        unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags)) };
        value
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn mix(factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
        let mut wide: [[__m256; 2]; 4] = cast(*sums);
        for (factors, halves) in factors.iter().zip(halves) {
            let [low, high]: [__m128i; 2] = cast(*halves);
            let values = [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)];
            for (factor, wide) in factors.iter().zip(&mut wide) {
                for half in 0..2 {
                    wide[half] = _mm256_fmadd_ps(_mm256_set1_ps(*factor), values[half], wide[half]);
                }
            }
        }
        *sums = cast(wide);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;
    use std::array::from_fn;

    use bytemuck::{cast, pod_read_unaligned as load};

    use super::*;
    use crate::matrix::{BLOCKS, OFFSETS, PATCH_BYTES, SCALES, UNITS};

    #[target_feature(enable = "avx512bw,avx512vnni")]
    pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// A vector holds one number, or one run of bytes, for each of a patch's rows.
    struct Factors {
        scales: [__m512i; BLOCKS],
        /// Negated, and for two blocks at a time.
        offsets: [__m512i; BLOCKS / 2],
    }

    #[target_feature(enable = "avx512bw,avx512vnni")]
    pub fn multiply(patch: Patch, tokens: &[Group], sums: &mut [Lanes]) {
        let scales = from_fn(|block| _mm512_cvtepu8_epi32(load(&patch.0[SCALES + block * 16..][..16])));
        let offsets = from_fn(|pair| {
            let wide = _mm512_cvtepu8_epi16(load(&patch.0[OFFSETS + pair * 32..][..32]));
            _mm512_mullo_epi16(wide, _mm512_set1_epi16(-OFFSET_UNIT))
        });
        let (factors, mut done) = (Factors { scales, offsets }, 0);
        while done < tokens.len() {
            let (tokens, sums) = (&tokens[done..], &mut sums[done..]);
            done += match tokens.len() {
                1 => tile::<1>(patch, &factors, tokens, sums),
                2 => tile::<2>(patch, &factors, tokens, sums),
                3 => tile::<3>(patch, &factors, tokens, sums),
                4..8 => tile::<4>(patch, &factors, tokens, sums),
                _ => tile::<8>(patch, &factors, tokens, sums),
            };
        }
    }

    /// Takes the first `N` tokens, and returns that number.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vnni")]
    fn tile<const N: usize>(Patch(bytes): Patch, factors: &Factors, tokens: &[Group], sums: &mut [Lanes]) -> usize {
        let (tokens, zero, low) = (&tokens[..N], _mm512_setzero_si512(), _mm512_set1_epi8(15));
        let (mut totals, later) = ([zero; N], bytes.as_ptr().wrapping_add(2 * PATCH_BYTES));
        for (token, total) in tokens.iter().zip(&mut totals) {
            for (offsets, pair) in factors.offsets.iter().zip(token.sums.as_chunks::<2>().0) {
                *total = _mm512_dpwssd_epi32(*total, *offsets, _mm512_set1_epi32(cast(*pair)));
            }
        }
        for (block, scales) in factors.scales.iter().enumerate() {
            let mut dots = [zero; N];
            for pair in block * 4..block * 4 + 4 {
                _mm_prefetch::<_MM_HINT_T0>(later.wrapping_add(pair * PATCH_BYTES / (4 * BLOCKS)).cast());
                let both: __m512i = load(&bytes[pair * 64..][..64]);
                let levels = [_mm512_and_si512(both, low), _mm512_and_si512(_mm512_srli_epi16::<4>(both), low)];
                for (run, levels) in levels.into_iter().enumerate() {
                    for (token, dot) in tokens.iter().zip(&mut dots) {
                        let values = _mm512_set1_epi32(cast(token.values.as_chunks::<RUN>().0[pair * 2 + run]));
                        *dot = _mm512_dpbusd_epi32(*dot, levels, values);
                    }
                }
            }
            for (dot, total) in dots.into_iter().zip(&mut totals) {
                *total = _mm512_add_epi32(*total, _mm512_mullo_epi32(dot, *scales));
            }
        }
        for ((token, total), sums) in tokens.iter().zip(totals).zip(sums) {
            let unit = _mm512_mul_ps(load(&bytes[UNITS..]), _mm512_set1_ps(token.unit));
            *sums = cast(_mm512_add_ps(cast(*sums), _mm512_mul_ps(_mm512_cvtepi32_ps(total), unit)));
        }
        N
    }

    /// Even and odd steps have sums of their own, so that neither waits for the other.
    #[target_feature(enable = "avx512bw,avx512vnni")]
    pub fn mix(factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
        let mut wide: [[__m512; 4]; 2] = [cast(*sums), [_mm512_setzero_ps(); 4]];
        let step = |wide: &mut [__m512; 4], factors: &[f32; 4], halves: &[u16; LANES]| {
            let values = _mm512_cvtph_ps(cast(*halves));
            *wide = from_fn(|row| _mm512_fmadd_ps(_mm512_set1_ps(factors[row]), values, wide[row]));
        };
        for (factors, halves) in factors.as_chunks::<2>().0.iter().zip(halves.as_chunks::<2>().0) {
            step(&mut wide[0], &factors[0], &halves[0]);
            step(&mut wide[1], &factors[1], &halves[1]);
        }
        *sums = from_fn(|row| cast(_mm512_add_ps(wide[0][row], wide[1][row])));
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;
    use std::array::from_fn;

    use bytemuck::{cast, pod_read_unaligned as load};

    use super::*;
    use crate::matrix::{BLOCKS, UNITS};

    #[target_feature(enable = "dotprod")]
    pub fn multiply(patch: Patch, tokens: &[Group], sums: &mut [Lanes]) {
        let scales = from_fn(|block| from_fn(|row| i32::from(patch.scale(row, block))));
        let offsets = from_fn(|block| from_fn(|row| i32::from(i16::from(patch.offset(row, block)) * OFFSET_UNIT)));
        for (tokens, sums) in tokens.chunks(4).zip(sums.chunks_mut(4)) {
            match tokens.len() {
                1 => tile::<1>(patch, &scales, &offsets, tokens, sums),
                2 => tile::<2>(patch, &scales, &offsets, tokens, sums),
                3 => tile::<3>(patch, &scales, &offsets, tokens, sums),
                _ => tile::<4>(patch, &scales, &offsets, tokens, sums),
            }
        }
    }

    type Factors = [[i32; LANES]; BLOCKS];

    /// A vector holds a quarter of the rows.
    #[inline]
    #[target_feature(enable = "dotprod")]
    fn tile<const N: usize>(
        Patch(bytes): Patch,
        scales: &Factors,
        offsets: &Factors,
        tokens: &[Group],
        sums: &mut [Lanes],
    ) {
        let (tokens, mut totals) = (&tokens[..N], [[vdupq_n_s32(0); 4]; N]);
        for block in 0..BLOCKS {
            let values: [[int8x16_t; 2]; N] = from_fn(|token| cast(tokens[token].values.as_chunks::<BLOCK>().0[block]));
            let [scales, offsets]: [[int32x4_t; 4]; 2] = cast([scales[block], offsets[block]]);
            for quarter in 0..4 {
                let mut dots = [vdupq_n_s32(0); N];
                for half in 0..2 {
                    let pair = |pair: usize| load(&bytes[(block * 4 + half * 2 + pair) * 64 + quarter * 16..][..16]);
                    let (a, b, low): (uint8x16_t, uint8x16_t, _) = (pair(0), pair(1), vdupq_n_u8(15));
                    let levels = [vandq_u8(a, low), vshrq_n_u8::<4>(a), vandq_u8(b, low), vshrq_n_u8::<4>(b)];
                    for (sum, values) in dots.iter_mut().zip(&values) {
                        *sum = dot::<1>(dot::<0>(*sum, levels[0], values[half]), levels[1], values[half]);
                        *sum = dot::<3>(dot::<2>(*sum, levels[2], values[half]), levels[3], values[half]);
                    }
                }
                for ((totals, dot), token) in totals.iter_mut().zip(dots).zip(tokens) {
                    let scaled = vmlaq_s32(totals[quarter], dot, scales[quarter]);
                    totals[quarter] = vmlsq_n_s32(scaled, offsets[quarter], token.sums[block].into());
                }
            }
        }
        let units: Lanes = load(&bytes[UNITS..]);
        for ((token, totals), sums) in tokens.iter().zip(totals).zip(sums) {
            let totals: [i32; LANES] = cast(totals);
            *sums = lanes(|row| sums[row] + totals[row] as f32 * (units[row] * token.unit));
        }
    }

    /// Adds each row's product with run `AT` of `values`. Stable Rust has no function for this instruction.
    #[inline]
    #[target_feature(enable = "dotprod")]
    fn dot<const AT: usize>(mut sums: int32x4_t, levels: uint8x16_t, values: int8x16_t) -> int32x4_t {
        // SAFETY: it uses only these registers.
        unsafe {
            std::arch::asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[{3}]",
                inout(vreg) sums, in(vreg) levels, in(vreg) values, const AT,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }
}
