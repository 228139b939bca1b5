//! Functions of floats, written so that the compiler can turn them into vector instructions.

use std::f32::consts::{LN_2, LOG2_E};

use crate::matrix::{LANES, Lanes};

/// Adding this leaves the nearest whole number in a float's low bits.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
pub(crate) fn lanes(mut each: impl FnMut(usize) -> f32) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (lane, value) in lanes.iter_mut().enumerate() {
        *value = each(lane);
    }
    lanes
}

/// One instruction, where `f32::max` takes three.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The nearest whole number from 0 to `most`.
#[inline(always)]
pub(crate) fn nearest(value: f32, most: f32) -> f32 {
    (smaller(larger(value, 0.0), most) + ROUNDER) - ROUNDER
}

#[inline(always)]
pub(crate) fn to_i8(value: f32) -> i8 {
    (value + ROUNDER).to_bits() as i8
}

/// The value of a finite 16-bit float: its sign and digits are moved into place, and its exponent is corrected.
#[inline(always)]
pub(crate) fn widen(half: u16) -> f32 {
    f32::from_bits((i32::from(half as i16) << 13) as u32 & 0x8fff_e000) * f32::from_bits((127 + 112) << 23)
}

/// Right to about five digits, for powers from -60 to 60. Beyond those it stays level, and clear of slow subnormals.
#[inline(always)]
pub(crate) fn exp(power: f32) -> f32 {
    let power = smaller(larger(power, -60.0), 60.0);
    let twos = power * LOG2_E + ROUNDER;
    let x = power - (twos - ROUNDER) * LN_2;
    let series = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0)))));
    series * f32::from_bits(twos.to_bits().wrapping_add(127) << 23)
}
