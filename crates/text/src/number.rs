//! The numbers that a text states, in figures or in English words.

use std::ops::Range;

use crate::piece::Pieces;

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const NTH_UNITS: &str = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth \
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth";
const NTH_TENS: &str = "twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth";

/// One number as it is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Numeral {
    pub span: Range<usize>,
    /// What it can mean, the likeliest first: `1,500` is 1500 or 1.5, and `50%` is 50 or 0.5.
    pub readings: Vec<f64>,
}

/// Every reading of every number in `text`, each once.
pub fn numbers(text: &str) -> Vec<f64> {
    let mut seen = std::collections::HashSet::new();
    numerals(text).into_iter().flat_map(|it| it.readings).filter(|it| seen.insert(it.to_bits())).collect()
}

/// The numbers in `text`, in order.
pub fn numerals(text: &str) -> Vec<Numeral> {
    let pieces = Pieces::of(text);
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(first) = pieces.0.get(at) {
        let Some((mut readings, end)) = pieces.numeral(at) else {
            at += 1;
            continue;
        };
        readings.retain(|it| it.is_finite());
        let last = pieces.0.get(end - 1).filter(|_| !readings.is_empty());
        found.extend(last.map(|last| Numeral { span: first.span.start..last.span.end, readings }));
        at = end;
    }
    found
}

/// The number below a hundred that one word in lower case spells: `seven`, `forty-five`.
pub fn cardinal(word: &str) -> Option<u8> {
    spelt(word, UNITS, TENS)
}

/// `1st`, `22nd`, `third` or `twenty-first`, in lower case.
pub fn ordinal(word: &str) -> Option<u8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)?.parse().ok());
    digits.or_else(|| spelt(word, NTH_UNITS, NTH_TENS))
}

fn spelt(word: &str, units: &str, tens: &str) -> Option<u8> {
    let place = |word: &str, list: &str| u8::try_from(list.split(' ').position(|it| it == word)?).ok();
    match word.split_once('-') {
        Some((ten, unit)) => Some(place(ten, TENS)? * 10 + 20 + place(unit, units).filter(|it| (1..10).contains(it))?),
        None => place(word, units).or_else(|| Some(place(word, tens)? * 10 + 20)),
    }
}

/// What a word such as `dozen` or `million` multiplies by.
pub fn scale(word: &str) -> Option<f64> {
    Some(match word.strip_suffix('s').unwrap_or(word) {
        "dozen" => 12.0,
        "hundred" => 1e2,
        "thousand" | "grand" => 1e3,
        "lakh" => 1e5,
        "million" => 1e6,
        "crore" => 1e7,
        "billion" | "bn" => 1e9,
        "trillion" => 1e12,
        _ => return None,
    })
}

/// A word or a sign that is a number by itself.
fn lone(word: &str) -> Option<f64> {
    Some(match word {
        "half" | "½" => 0.5,
        "quarter" | "¼" => 0.25,
        "¾" => 0.75,
        "⅓" => 1.0 / 3.0,
        "⅔" => 2.0 / 3.0,
        "once" | "single" => 1.0,
        "twice" | "double" | "couple" | "pair" => 2.0,
        "thrice" | "triple" => 3.0,
        _ => return None,
    })
}

/// `value` without the error that arithmetic in binary leaves: 2.3 million is 2300000, and 1.1% is 0.011.
fn rounded(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}

/// What figures with points and commas can mean, and whether they have thousands marked.
fn figures(text: &str) -> (Vec<f64>, bool) {
    let read = |thousands: char, point: char| {
        let (whole, fraction) = text.split_once(point).unwrap_or((text, "0"));
        let groups: Vec<_> = whole.split(thousands).collect();
        let is_grouped = match &groups[..] {
            [first, middle @ .., last] => {
                first.len() <= 3
                    && !first.starts_with('0')
                    && last.len() == 3
                    && middle.iter().all(|it| matches!(it.len(), 2 | 3))
            }
            _ => true,
        };
        let value = format!("{}.{fraction}", groups.concat()).parse::<f64>().ok();
        value.filter(|_| is_grouped).map(|value| (value, groups.len() > 1))
    };
    let both: Vec<_> = [read(',', '.'), read('.', ',')].into_iter().flatten().collect();
    let mut readings: Vec<f64> = both.iter().map(|it| it.0).collect();
    readings.dedup();
    (readings, both.iter().any(|it| it.1))
}

impl Pieces {
    /// The readings of the number that starts at `at`, and where it ends.
    pub fn numeral(&self, at: usize) -> Option<(Vec<f64>, usize)> {
        let (mut readings, mut end) = if self.is_figure(at) { self.in_figures(at) } else { self.in_words(at)? };
        let first = *readings.first()?;
        if self.is(end, "and") && self.is(end + 1, "a") && self.is(end + 2, "half quarter") {
            readings = vec![first + lone(self.text(end + 2))?];
            end += 3;
        }
        let suffix = match self.text(end) {
            "k" if self.is_joined(end) => Some(1e3),
            "m" if self.is_joined(end) => Some(1e6),
            "b" if self.is_joined(end) => Some(1e9),
            _ => None,
        };
        let scaled = self.skip(end, "a");
        if let Some(scale) = suffix.or(scale(self.text(scaled))) {
            // The bare number stays a reading: `5m` may be metres, and a tool may count in millions.
            readings.splice(0..0, readings.iter().map(|it| rounded(it * scale)).collect::<Vec<_>>());
            end = if suffix.is_some() { end + 1 } else { scaled + 1 };
        } else if self.is(end, "% percent") || self.is(end, "per") && self.is(end + 1, "cent") {
            readings.extend(readings.iter().map(|it| rounded(it / 100.0)).collect::<Vec<_>>());
            end = self.skip(end + 1, "cent");
        } else if self.is(end, "pm") && first < 12.0 {
            readings.push(first + 12.0);
        }
        let sign = at.wrapping_sub(1 + usize::from(self.follows(at, "$ € £ .") && self.is_joined(at)));
        let is_hyphen = self.is_joined(sign) && self.text(sign.wrapping_sub(1)).ends_with(char::is_alphanumeric);
        if self.is(sign, "-") && self.is_joined(sign.wrapping_add(1)) && self.is_figure(at) && !is_hyphen {
            readings.iter_mut().for_each(|it| *it = 0.0 - *it);
        } else if self.is(sign, "minus negative") {
            readings.splice(0..0, readings.iter().map(|it| 0.0 - it).collect::<Vec<_>>());
        }
        Some((readings, end))
    }

    fn in_figures(&self, at: usize) -> (Vec<f64>, usize) {
        let (text, before) = (self.text(at), at.wrapping_sub(1));
        let (mut readings, is_grouped) = figures(text);
        if !is_grouped || self.follows(at, "[ (") {
            // A list with no spaces, or a version.
            let parts = text.split(',').flat_map(|it| it.split(if it.matches('.').count() > 1 { '.' } else { ',' }));
            readings.extend(parts.filter(|it| *it != text).filter_map(|it| it.parse::<f64>().ok()));
        }
        let ends_sentence =
            self.is_joined(before) && self.text(before.wrapping_sub(1)).ends_with(char::is_alphanumeric);
        if self.follows(at, ".") && self.is_joined(at) && !ends_sentence {
            readings = format!("0.{text}").parse().map_or(readings, |it| vec![it]);
        }
        let plain = |at: usize| self.text(at).parse::<f64>().ok().filter(|_| self.is_figure(at));
        let power = |at: usize| {
            let figure = self.skip(at, "- +");
            let power = format!("{text}e{}{}", if figure > at { self.text(at) } else { "" }, self.text(figure));
            Some((power.parse::<f64>().ok().filter(|_| self.is_joined(at))?, figure + 1))
        };
        let fraction = |at: usize| {
            let is_one =
                self.is(at + 1, "/") && self.is_joined(at + 1) && !self.is(at + 3, "/") && !self.follows(at, "/");
            plain(at).zip(plain(at + 2)).filter(|_| is_one)
        };
        let Some(whole) = plain(at) else { return (readings, at + 1) };
        if let Some((value, end)) = power(at + 2).filter(|_| self.is(at + 1, "e") && self.is_joined(at + 1)) {
            (vec![value], end)
        } else if let Some((value, end)) =
            power(at + 4).filter(|_| self.is(at + 1, "x × *") && self.is(at + 2, "10") && self.is(at + 3, "^"))
        {
            (vec![value], end)
        } else if let Some((above, below)) = fraction(at) {
            (vec![above / below, above, below], at + 3)
        } else if let Some((above, below)) = fraction(at + 1) {
            (vec![whole + above / below, whole, above / below, above, below], at + 4)
        } else if self.is(at + 1, "½ ¼ ¾ ⅓ ⅔") {
            (vec![whole + lone(self.text(at + 1)).unwrap_or_default()], at + 2)
        } else {
            // `1 500 000`. Each group is read again by itself, since these may be three numbers.
            let is_group = |at: &usize| self.text(*at).len() == 3 && self.is_figure(*at);
            let groups: String = (at + 1..at + 6).take_while(is_group).map(|at| self.text(at)).collect();
            readings.extend(
                format!("{text}{groups}").parse::<f64>().ok().filter(|_| !groups.is_empty() && text.len() <= 3),
            );
            (readings, at + 1)
        }
    }

    /// A number below a hundred in one or two words, where it ends, and whether it is an ordinal.
    pub fn small(&self, at: usize) -> Option<(u8, usize, bool)> {
        let unit = self.skip(at + 1, "-");
        let read = |word: &str, end| {
            cardinal(word).map(|it| (it, end, false)).or_else(|| ordinal(word).map(|it| (it, end, true)))
        };
        let alone = read(self.text(at), at + 1)?;
        read(&format!("{}-{}", self.text(at), self.text(unit)), unit + 1).or(Some(alone))
    }

    fn in_words(&self, at: usize) -> Option<(Vec<f64>, usize)> {
        if let Some(value) = lone(self.text(at)) {
            return Some((vec![value], at + 1));
        }
        let (mut total, mut group, mut end) = (0.0, 0.0, at);
        let (mut takes_small, mut below) = (true, f64::INFINITY);
        loop {
            let next = if end > at && takes_small { self.skip(end, "and -") } else { end };
            if let Some((value, after, is_ordinal)) = self.small(next).filter(|_| takes_small) {
                (group, end, takes_small) = (group + f64::from(value), after, false);
                if is_ordinal {
                    let share = (self.follows(at, "a") && value > 2).then(|| 1.0 / group);
                    return Some(([total + group].into_iter().chain(share).collect(), end));
                }
            } else if let Some(scale) = scale(self.text(end)).filter(|it| *it < below && (*it > 1e2 || group < 1e2)) {
                group = if end == at { scale } else { group * scale };
                if scale > 1e2 {
                    (total, group, below) = (total + group, 0.0, scale);
                }
                (end, takes_small) = (end + 1, true);
            } else {
                break;
            }
        }
        let value = (end > at).then_some(total + group)?;
        let digit = |at: usize| cardinal(self.text(at)).filter(|it| *it < 10).map(|it| char::from(b'0' + it));
        let decimals: String = (end + 1..end + 10).map_while(digit).collect();
        if self.is(end, "point") && !decimals.is_empty() {
            return Some((vec![format!("{value}.{decimals}").parse().ok()?], end + 1 + decimals.len()));
        }
        // "Nineteen sixty-one".
        if let Some((years, after, false)) = self.small(end).filter(|it| (13.0..=20.0).contains(&value) && it.0 >= 10) {
            return Some((vec![value * 100.0 + f64::from(years), value, f64::from(years)], after));
        }
        let part = self.skip(end, "-");
        let word = self.text(part);
        let parts = match word.strip_suffix('s').or((value == 1.0).then_some(word)) {
            Some("half") => Some(2),
            Some("quarter") => Some(4),
            word => word.and_then(ordinal).filter(|it| *it > 2),
        };
        Some(parts.map_or((vec![value], end), |parts| (vec![value / f64::from(parts), value], part + 1)))
    }
}
