//! `system.calculate`: arithmetic as people and models write it. Whole numbers are exact up to 38 digits.

use std::f64::consts::{E, PI};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::figure::{EXACT, deviation, median, tidy};

const MAX_DEPTH: usize = 64;
const FUNCTIONS: &str = "sqrt, cbrt, abs, round, floor, ceil, exp, ln, log, log2, sin, cos, tan, asin, acos, atan, pow, \
    factorial, choose, perm, gcd, min, max, sum, mean, median, stdev";

#[derive(Deserialize)]
pub(super) struct Calculate {
    expression: String,
}

pub(super) fn calculate(args: Calculate) -> Result<Value, String> {
    let source = args.expression.to_lowercase().replace("**", "^").replace("math.", "");
    let source =
        source.replace(['−', '–'], "-").replace('[', "(").replace(']', ")").replace(['$', '€', '£', '¥', '₹'], "");
    let source = source.trim_matches(|it: char| it.is_whitespace() || it == '=' || it == '?');
    let mut parser = Parser { rest: source, depth: 0, lists: 0, spaces_commas: source.contains(", ") };
    let result = match parser.sum()? {
        _ if !parser.rest.trim().is_empty() => return Err(parser.stuck()),
        Whole(whole) => i64::try_from(whole).map_or_else(|_| whole.to_string().into(), Value::from),
        Real(real) => tidy(real),
    };
    Ok(json!({ "result": result }))
}

#[derive(Clone, Copy)]
enum Number {
    Whole(i128),
    Real(f64),
}
use Number::{Real, Whole};

type Computed = Result<Number, String>;

impl Number {
    fn of(real: f64) -> Computed {
        match real {
            _ if real.is_nan() => Err("the result is not a real number".into()),
            _ if real.is_infinite() => Err("the result is infinite, or too large".into()),
            _ if real.fract() == 0.0 && real.abs() < EXACT => Ok(Whole(real as i128)),
            _ => Ok(Real(real)),
        }
    }

    fn real(self) -> f64 {
        match self {
            Whole(whole) => whole as f64,
            Real(real) => real,
        }
    }

    fn count(self) -> Result<i128, String> {
        match self {
            Whole(whole) if whole >= 0 => Ok(whole),
            _ => Err(format!("{} must be a whole number, and not negative", self.real())),
        }
    }

    /// Exactly if that can be done.
    fn with(self, other: Self, exact: fn(i128, i128) -> Option<i128>, rough: fn(f64, f64) -> f64) -> Computed {
        let exact = if let (Whole(a), Whole(b)) = (self, other) { exact(a, b) } else { None };
        exact.map_or_else(|| Self::of(rough(self.real(), other.real())), |whole| Ok(Whole(whole)))
    }

    fn plus(self, other: Self) -> Computed {
        // What lies beyond the fifteenth digit of the larger one is noise, which a difference would bring to the front.
        self.with(other, i128::checked_add, |a, b| rounded(a + b, 14 - a.abs().max(b.abs()).log10().floor() as i32))
    }

    fn times(self, other: Self) -> Computed {
        self.with(other, i128::checked_mul, |a, b| a * b)
    }

    fn over(self, other: Self) -> Computed {
        if other.real() == 0.0 {
            return Err("that divides by zero".into());
        }
        self.with(other, |a, b| a.checked_div(b).filter(|it| it * b == a), |a, b| a / b)
    }

    fn power(self, other: Self) -> Computed {
        self.with(other, |a, b| a.checked_pow(b.try_into().ok()?), f64::powf)
    }
}

/// A half goes away from zero, and 1.005 counts as a half although its float is just below.
fn rounded(number: f64, decimals: i32) -> f64 {
    let shift = |number: f64, by: i32| format!("{number}e{by}").parse::<f64>().ok().filter(|it| it.is_finite());
    shift(number, decimals).and_then(|it| shift(it.round(), -decimals)).unwrap_or(number)
}

/// The ways to take `taken` of `all`. The loop ends early, since a product of 1,100 such factors is too large.
fn ways(all: Number, taken: Number, is_ordered: bool) -> Computed {
    let (all, taken) = (all.count()?, taken.count()?);
    if taken > all {
        return Ok(Whole(0));
    }
    (0..if is_ordered { taken } else { taken.min(all - taken) })
        .try_fold(Whole(1), |ways, at| ways.times(Whole(all - at))?.over(Whole(if is_ordered { 1 } else { at + 1 })))
}

fn call(name: &str, args: &[Number]) -> Computed {
    let reals: Vec<_> = args.iter().map(|it| it.real()).collect();
    let sum = || args.iter().try_fold(Whole(0), |sum, it| sum.plus(*it));
    // So that floor(4.35 * 100) is 435.
    let clean = |real: f64| tidy(real).as_f64().unwrap_or(real);
    Number::of(match (name, args, &reals[..]) {
        ("sum", ..) => return sum(),
        ("mean" | "avg" | "average", ..) => return sum()?.over(Whole(args.len() as i128)),
        ("pow" | "power", [base, exponent], _) => return base.power(*exponent),
        ("factorial" | "fact", [all], _) => return ways(*all, *all, true),
        ("choose" | "comb" | "binomial" | "ncr" | "c", [all, taken], _) => return ways(*all, *taken, false),
        ("perm" | "npr", [all, taken], _) => return ways(*all, *taken, true),
        ("gcd", [a, b], _) => {
            let (mut a, mut b) = (a.count()?, b.count()?);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            return Ok(Whole(a));
        }
        ("min", ..) => reals.into_iter().fold(f64::INFINITY, f64::min),
        ("max", ..) => reals.into_iter().fold(f64::NEG_INFINITY, f64::max),
        ("median", ..) => median(reals),
        ("stdev" | "stddev", ..) => deviation(reals),
        ("round", _, [x]) => clean(*x).round(),
        ("round", _, [x, decimals]) => rounded(clean(*x), decimals.clamp(-300.0, 300.0) as i32),
        ("floor", _, [x]) => clean(*x).floor(),
        ("ceil", _, [x]) => clean(*x).ceil(),
        ("abs", _, [x]) => x.abs(),
        ("sqrt" | "√", _, [x]) => x.sqrt(),
        ("cbrt", _, [x]) => x.cbrt(),
        ("exp", _, [x]) => x.exp(),
        ("ln", _, [x]) => x.ln(),
        ("log" | "log10", _, [x]) => x.log10(),
        ("log2", _, [x]) => x.log2(),
        ("log", _, [x, base]) => x.log(*base),
        ("sin", _, [x]) => rounded(x.sin(), 15),
        ("cos", _, [x]) => rounded(x.cos(), 15),
        ("tan", _, [x]) => {
            if rounded(x.cos(), 15) == 0.0 {
                f64::INFINITY
            } else {
                rounded(x.tan(), 15)
            }
        }
        ("asin", _, [x]) => x.asin(),
        ("acos", _, [x]) => x.acos(),
        ("atan", _, [x]) => x.atan(),
        ("radians", _, [x]) => x.to_radians(),
        ("degrees", _, [x]) => x.to_degrees(),
        _ => return Err(format!("there is no function `{name}` of {} numbers; there are {FUNCTIONS}", args.len())),
    })
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// How many lists of arguments are open. In one, a comma may end a number.
    lists: usize,
    /// Whether the writer puts a space after the comma between arguments.
    spaces_commas: bool,
}

impl Parser<'_> {
    fn take(&mut self, options: &[&str]) -> bool {
        let rest = self.rest.trim_start();
        let follows = |option: &&str| {
            let is_word = option.starts_with(|it: char| it.is_ascii_alphabetic());
            rest.strip_prefix(*option).filter(|after| !(is_word && after.starts_with(char::is_alphabetic)))
        };
        options.iter().find_map(follows).map(|after| self.rest = after).is_some()
    }

    fn stuck(&self) -> String {
        let place = match self.rest.trim() {
            "" => "it ends too early".into(),
            rest => format!("`{}` cannot be read", sayso_text::show::clip(rest, 20)),
        };
        format!("{place}; write only numbers, + - * / ^ % ! ( ) and functions, as in `sqrt(2) * 1.5`")
    }

    fn sum(&mut self) -> Computed {
        let (mut sum, is_of_shares) = self.product()?;
        loop {
            let Some((_, sign)) = [("+", 1), ("-", -1)].into_iter().find(|(sign, _)| self.take(&[sign])) else {
                return Ok(sum);
            };
            let (term, is_share) = self.product()?;
            // As on a calculator, 80 + 15% is 92. But 10% + 5% is 15%.
            sum = sum.plus(if is_share && !is_of_shares { term.times(sum)? } else { term }.times(Whole(sign))?)?;
        }
    }

    /// And whether it is a percentage alone.
    fn product(&mut self) -> Result<(Number, bool), String> {
        let before = self.rest;
        let mut product = self.signed()?;
        let mut is_share = before[..before.len() - self.rest.len()].ends_with('%');
        loop {
            product = if self.take(&["*", "×", "·", "x", "of", "times"]) || self.rest.starts_with(['(', 'π', 'p']) {
                product.times(self.signed()?)?
            } else if self.take(&["//"]) {
                call("floor", &[product.over(self.signed()?)?])?
            } else if self.take(&["/", "÷"]) {
                product.over(self.signed()?)?
            } else if self.take(&["%", "mod"]) {
                product.with(self.signed()?, i128::checked_rem_euclid, f64::rem_euclid)?
            } else if self.take(&["choose"]) {
                ways(product, self.signed()?, false)?
            } else {
                return Ok((product, is_share));
            };
            is_share = false;
        }
    }

    fn signed(&mut self) -> Computed {
        self.depth += 1;
        let number = if self.depth > MAX_DEPTH {
            Err(format!("the expression is nested more than {MAX_DEPTH} deep"))
        } else if self.take(&["-"]) {
            self.signed()?.times(Whole(-1))
        } else {
            self.take(&["+"]);
            let base = self.suffixed()?;
            if self.take(&["^"]) { base.power(self.signed()?) } else { Ok(base) }
        };
        self.depth -= 1;
        number
    }

    fn suffixed(&mut self) -> Computed {
        let mut number = self.atom()?;
        loop {
            let after_percent = self.rest.trim_start().strip_prefix('%').map(str::trim_start);
            let is_remainder =
                after_percent.is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit() || it == '('));
            number = if !is_remainder && self.take(&["%", "percent"]) {
                number.over(Whole(100))?
            } else if self.take(&["!"]) {
                ways(number, number, true)?
            } else if self.take(&["°", "degrees", "deg"]) {
                Number::of(number.real().to_radians())?
            } else if self.take(&["²"]) {
                number.times(number)?
            } else {
                return Ok(number);
            };
        }
    }

    fn atom(&mut self) -> Computed {
        if self.take(&["("]) {
            let inner = self.sum()?;
            return if self.take(&[")"]) { Ok(inner) } else { Err(self.stuck()) };
        } else if self.take(&["√"]) {
            return call("sqrt", &[self.signed()?]);
        }
        self.rest = self.rest.trim_start();
        if !self.rest.starts_with(char::is_alphabetic) {
            return self.number();
        }
        let (name, after) =
            self.rest.split_at(self.rest.find(|it: char| !it.is_alphanumeric()).unwrap_or(self.rest.len()));
        let constant = [("pi", PI), ("π", PI), ("e", E)].into_iter().find(|(it, _)| *it == name);
        if constant.is_none() && !after.trim_start().starts_with('(') {
            return Err(self.stuck());
        }
        self.rest = after;
        constant.map_or_else(|| call(name, &self.arguments()?), |(_, value)| Ok(Real(value)))
    }

    /// `(1, 2)`, or `((1, 2))` from a list in brackets.
    fn arguments(&mut self) -> Result<Vec<Number>, String> {
        self.take(&["("]);
        let inner = self.rest.trim_start().strip_prefix('(').and_then(|it| it.split_once(')'));
        let is_list = inner.is_some_and(|(items, after)| !items.contains('(') && after.trim_start().starts_with(')'));
        let is_list = is_list && self.take(&["("]);
        self.lists += 1;
        let mut args = vec![self.sum()?];
        while self.take(&[",", ";"]) {
            args.push(self.sum()?);
        }
        self.lists -= 1;
        if self.take(&[")"]) && (!is_list || self.take(&[")"])) { Ok(args) } else { Err(self.stuck()) }
    }

    fn number(&mut self) -> Computed {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let mut end = digits(self.rest);
        let may_group = (1..=3).contains(&end) && (self.lists == 0 || self.spaces_commas);
        while may_group && self.rest[end..].strip_prefix([',', '_']).is_some_and(|it| digits(it) == 3) {
            end += 4;
        }
        end += self.rest[end..].strip_prefix('.').map_or(0, |it| 1 + digits(it));
        let exponent =
            ["e-", "e+", "e"].iter().find_map(|mark| Some((mark.len(), digits(self.rest[end..].strip_prefix(mark)?))));
        end += exponent.filter(|(_, count)| *count > 0).map_or(0, |(mark, count)| mark + count);
        let text = self.rest[..end].replace([',', '_'], "");
        let number = text.parse().map(Whole).or_else(|_| Number::of(text.parse().map_err(|_| self.stuck())?))?;
        self.rest = &self.rest[end..];
        Ok(number)
    }
}
