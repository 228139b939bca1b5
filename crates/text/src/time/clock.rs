//! Times of day, and what to make of those that do not say which half of the day they are in.

use jiff::civil::Time;

use super::words::{Cursor, among};

/// A time of day as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clock {
    pub hour: u32,
    pub minute: u32,
    /// Whether the hour is known to be on the 24-hour clock.
    pub certain: bool,
    /// Whether it was only a number, which need not be a time at all.
    pub bare: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DayPart {
    Morning,
    Afternoon,
    Evening,
    Night,
}

impl DayPart {
    const NAMES: [(Self, &str, i8); 4] = [
        (Self::Morning, "morning", 8),
        (Self::Afternoon, "afternoon", 14),
        (Self::Evening, "evening", 18),
        (Self::Night, "night", 22),
    ];

    pub fn named(word: &str) -> Option<Self> {
        Self::NAMES.iter().find(|it| it.1 == word.strip_suffix('s').unwrap_or(word)).map(|it| it.0)
    }

    pub fn time(self, assumptions: &mut Vec<String>) -> Time {
        let (_, name, hour) = Self::NAMES[self as usize];
        assumptions.push(format!("\"{name}\" means {hour:02}:00"));
        Time::constant(hour, 0, 0, 0)
    }
}

impl Clock {
    /// Reads `8`, `9:30`, `5 pm`, `17h30`, `noon` or `half past six`.
    pub fn read(cursor: &mut Cursor) -> Option<Self> {
        cursor.attempt(|it| {
            let shift = if it.run(&["half", "past"]) {
                30
            } else {
                i32::from(it.run(&["quarter", "past"])) * 15 - i32::from(it.run(&["quarter", "to"])) * 15
            };
            let mut clock = Self::digits(it)?;
            clock.bare &= !it.skip("o'clock oclock uhr") && shift == 0;
            if let Some(half) = it.take("am pm") {
                let hour = if clock.hour > 12 {
                    // `13 am` is put out of range, to be reported.
                    clock.hour.saturating_add(if half == "am" { 24 } else { 0 })
                } else {
                    clock.hour % 12 + if half == "pm" { 12 } else { 0 }
                };
                clock = Self { hour, certain: true, bare: false, ..clock };
            }
            it.skip("sharp");
            if shift < 0 {
                clock.hour = match clock.hour {
                    1 if !clock.certain => 12,
                    hour @ ..=24 => (hour + 23) % 24,
                    out_of_range => out_of_range,
                };
            }
            clock.minute += shift.rem_euclid(60).unsigned_abs();
            // A number that is no time of day is a count of something; `25:00` is a mistake to be reported.
            (!clock.bare || clock.hour < 24).then_some(clock)
        })
    }

    fn digits(cursor: &mut Cursor) -> Option<Self> {
        if cursor.run(&["12", "noon"]) || cursor.skip("noon midday") {
            return Some(Self { hour: 12, minute: 0, certain: true, bare: false });
        }
        if cursor.run(&["12", "midnight"]) || cursor.skip("midnight") {
            return Some(Self { hour: 0, minute: 0, certain: true, bare: false });
        }
        let word = cursor.peek();
        let padded = word.starts_with('0');
        if let Some(number) = cursor.number() {
            let (hour, minute) = if word.len() == 4 && padded { (number / 100, number % 100) } else { (number, 0) };
            return Some(Self { hour, minute, certain: padded || hour > 12, bare: true });
        }
        cursor.word(|word| {
            let (hour, minute) = word.split_once([':', '.', 'h'])?;
            let minute = minute.strip_suffix(":00").unwrap_or(minute);
            let two_digits = |part: &str| part.parse().ok().filter(|_| part.len() <= 2 && !part.starts_with('+'));
            let (hour, minute) = (two_digits(hour)?, two_digits(minute).filter(|_| minute.len() == 2)?);
            Some(Self { hour, minute, certain: padded || hour > 12 || word.contains('h'), bare: word.contains('.') })
        })
    }

    /// Whether the next word makes the number just read a quantity, as in "at 5 percent".
    pub fn counts(cursor: &Cursor) -> bool {
        among(cursor.peek(), "% percent degrees times x gb mb kb") || crate::duration::unit(cursor.peek()).is_some()
    }

    pub fn take_literally(&mut self) {
        self.certain |= !self.bare;
    }

    /// The time. Without more to go on, 1 to 6 are in the afternoon and 7 to 11 in the morning.
    pub fn time(self, part: Option<DayPart>, assumptions: &mut Vec<String>) -> Result<Time, String> {
        let later = match part {
            Some(DayPart::Morning) => false,
            Some(DayPart::Afternoon | DayPart::Evening) => true,
            Some(DayPart::Night) => (6..12).contains(&self.hour),
            None => !(7..12).contains(&self.hour),
        };
        let hour = if self.certain { self.hour } else { self.hour % 12 + if later { 12 } else { 0 } };
        let hour = if (hour, self.minute) == (24, 0) { 0 } else { hour };
        let time =
            i8::try_from(hour).ok().zip(i8::try_from(self.minute).ok()).and_then(|(h, m)| Time::new(h, m, 0, 0).ok());
        let time = time.ok_or("that is not a time of day; write one such as `17:30` or `5:30pm`")?;
        if !self.certain && part.is_none() {
            let written =
                if self.minute == 0 { self.hour.to_string() } else { format!("{}:{:02}", self.hour, self.minute) };
            assumptions.push(format!("\"{written}\" means {}", time.strftime("%H:%M")));
        }
        Ok(time)
    }
}
