//! Numbers that the calculator and queries work out.

use serde_json::Value;

/// Whole numbers up to here are exact in a float.
pub(crate) const EXACT: f64 = 9_007_199_254_740_992.0;

/// `0.30000000000000004` as `0.3`, and `12.0` as `12`.
pub(crate) fn tidy(number: f64) -> Value {
    let reread = |text: String| text.parse().unwrap_or(number);
    let short = reread(format!("{number:.6}"));
    let number = match number.abs() {
        size if size.fract() == 0.0 && size < EXACT => number,
        // A difference of two close amounts has its noise well before the fifteenth digit.
        size if size >= 1e-3 && (short - number).abs() <= 1e-10 => reread(format!("{short:.14e}")),
        _ => reread(format!("{number:.14e}")),
    };
    if number.fract() == 0.0 && number.abs() < EXACT { (number as i64).into() } else { number.into() }
}

pub(crate) fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_by(f64::total_cmp);
    let middle = [numbers.len().saturating_sub(1) / 2, numbers.len() / 2];
    middle.iter().map(|at| numbers.get(*at).unwrap_or(&f64::NAN) / 2.0).sum()
}

/// The standard deviation of a sample.
pub(crate) fn deviation(numbers: Vec<f64>) -> f64 {
    let count = numbers.len() as f64;
    let mean = numbers.iter().sum::<f64>() / count;
    (numbers.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt()
}
