//! Makes tables of what a file holds: finds the header, and tells numbers and dates from text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sayso_text::show::clip;
use serde_json::Value;

use super::delimited::{self, cell};
use super::{Format, date, extension, json, number, sheets};
use crate::builtin::decode;

pub(super) type Grid = Vec<Vec<Value>>;

/// What programs write for a number that is missing.
const MISSING: [&str; 9] = ["-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"];

pub(super) struct Table {
    /// That of its sheet or list, if its file has several; else the file's, without the extension.
    pub name: String,
    pub path: String,
    pub columns: Vec<String>,
    /// Each as long as `columns`, with only numbers, text and nulls.
    pub rows: Grid,
    /// What was guessed or left out in reading it.
    pub notes: Vec<String>,
}

/// The tables in a file. There is at least one.
pub(super) fn read(path: &str, bytes: &[u8]) -> Result<Vec<Table>, String> {
    let mut delimiter = None;
    let mut lists = match Format::of(path.as_ref(), bytes) {
        Some(Format::Sheets) => sheets::read(bytes)?.into_iter().map(|(name, grid)| (name, None, grid)).collect(),
        Some(_) => return Err("it is a document, not a table; use `files.read`".into()),
        None => {
            let text = decode(bytes, None).map_err(|why| format!("it {why}"))?;
            if ["json", "jsonl", "ndjson"].contains(&extension(path).as_str()) {
                json::read(&text)?
            } else {
                delimiter = delimited::delimiter(&text);
                vec![(String::new(), None, delimited::read(&text, delimiter.unwrap_or(b','))?)]
            }
        }
    };
    lists.iter_mut().for_each(|(.., grid)| clean(grid));
    lists.retain(|(.., grid)| !grid.is_empty());
    let is_alone = match lists.len() {
        0 => return Err("it has no rows".into()),
        count => count == 1,
    };
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    let table = |(name, columns, rows): json::List| {
        let name = if is_alone { stem.to_string() } else { name };
        let mut table = Table { name, path: path.into(), columns: Vec::new(), rows, notes: Vec::new() };
        let columns = columns.unwrap_or_else(|| table.take_header());
        table.name_columns(columns);
        table.read_numbers(delimiter == Some(b';'));
        table.drop_total();
        table.drop_subtotals();
        (0..table.columns.len()).for_each(|at| table.read_dates(at));
        table
    };
    Ok(lists.into_iter().map(table).collect())
}

/// The header of a delimited file that starts with `rows`, and the decimal mark of each column.
pub(super) fn layout(mut rows: Grid, delimiter: u8) -> Option<(Vec<String>, Vec<char>)> {
    clean(&mut rows);
    let first = rows.first()?.iter().map(cell).collect();
    let mut table = Table { name: String::new(), path: String::new(), columns: Vec::new(), rows, notes: Vec::new() };
    let header = Some(table.take_header()).filter(|it| !it.is_empty()).unwrap_or(first);
    table.name_columns(header.clone());
    Some((header, table.decimal_marks().into_iter().map(|it| it.unwrap_or(usual_mark(delimiter == b';'))).collect()))
}

fn is_sum(figure: f64, sum: f64) -> bool {
    figure != 0.0 && (figure - sum).abs() < 0.006
}

fn is_named_total(row: &[Value]) -> bool {
    row.iter().filter_map(Value::as_str).any(|it| it.to_lowercase().contains("total"))
}

fn usual_mark(has_semicolons: bool) -> char {
    if has_semicolons { ',' } else { '.' }
}

/// Leaves no blank rows, no blank cells at the end of a row, and no space around a text.
fn clean(grid: &mut Grid) {
    for row in grid.iter_mut() {
        for value in row.iter_mut().filter(|it| !it.is_number()) {
            *value = Some(cell(value).trim()).filter(|it| !it.is_empty()).into();
        }
        row.truncate(row.iter().rposition(|it| !it.is_null()).map_or(0, |last| last + 1));
    }
    grid.retain(|row| !row.is_empty());
}

/// The commonest number, or the largest of them, and how often it comes.
pub(super) fn commonest(numbers: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    numbers.for_each(|number| *counts.entry(number).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count)
}

/// `names`, with a number after any that came before.
pub(super) fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let unused = |name: String| {
        let mut offers = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        offers.find(|offer| taken.insert(offer.to_lowercase())).unwrap_or_default()
    };
    names.into_iter().map(unused).collect()
}

impl Table {
    /// The first row that is as wide as most, unless it holds data. Those above it are titles.
    fn take_header(&mut self) -> Vec<String> {
        let width = commonest(self.rows.iter().take(50).map(Vec::len)).map_or(0, |(width, _)| width);
        let filled = |row: &[Value]| row.iter().filter(|it| !it.is_null()).count();
        let is_header = |row: &Vec<Value>| row.len() >= width && filled(row) >= width.min(2).min(row.len() - 1);
        let titles = self.rows.iter().take(50).position(is_header).unwrap_or(0);
        if let Some(title) = self.rows.drain(..titles).flatten().find(|it| !it.is_null()) {
            self.notes.push(format!("left out what is above the header, from `{}`", clip(&cell(&title), 40)));
        }
        let names: Vec<_> = self.rows.first().into_iter().flatten().map(cell).collect();
        let is_year = |name: &str| name.parse().is_ok_and(|year: u16| (1900..2200).contains(&year));
        let is_data = |name: &String| !is_year(name) && number::read(name, '.').or(number::read(name, ',')).is_some();
        if names.iter().any(is_data) {
            self.notes.push("the first row has numbers, so it was read as data and not as a header".into());
            return Vec::new();
        }
        let header = self.rows.remove(0);
        self.rows.retain(|row| *row != header || header.len() == 1);
        if let Some(wide) = self.rows.iter().position(|row| row.len() > header.len()) {
            self.notes.push(format!("row {} has more cells than the header, so its values may be misplaced", wide + 1));
        }
        names
    }

    fn name_columns(&mut self, mut names: Vec<String>) {
        names.resize(self.rows.iter().map(Vec::len).fold(names.len(), usize::max), String::new());
        self.rows.iter_mut().for_each(|row| row.resize(names.len(), Value::Null));
        let named = |(name, number): (String, usize)| match name.split_whitespace().collect::<Vec<_>>().join(" ") {
            name if name.is_empty() => format!("column{number}"),
            name => name,
        };
        self.columns = distinct(names.into_iter().zip(1..).map(named));
    }

    pub fn column(&self, at: usize) -> impl Iterator<Item = &Value> {
        self.rows.iter().filter_map(move |row| row.get(at))
    }

    /// Above 0 if more of a column's texts are numbers with a decimal comma than with a decimal point.
    fn leaning(&self, at: usize) -> isize {
        let fits = |text, point| isize::from(number::read(text, point).is_some());
        let marked = self.column(at).filter_map(Value::as_str).filter(|it| it.contains(['.', ',']));
        marked.take(1000).map(|text| fits(text, ',') - fits(text, '.')).sum()
    }

    /// The decimal mark that each column shows, or else the rest of the table.
    fn decimal_marks(&self) -> Vec<Option<char>> {
        let leanings: Vec<_> = (0..self.columns.len()).map(|at| self.leaning(at)).collect();
        let evidence = |own: &isize| [*own, leanings.iter().sum()].into_iter().find(|it| *it != 0);
        leanings.iter().map(|own| evidence(own).map(|it| if it > 0 { ',' } else { '.' })).collect()
    }

    /// Where nothing shows how `1.234` is meant, it is read as the delimiter suggests.
    fn read_numbers(&mut self, has_semicolons: bool) {
        for (at, evidence) in self.decimal_marks().into_iter().enumerate() {
            let point = evidence.unwrap_or(usual_mark(has_semicolons));
            let doubtful = self.column(at).filter_map(Value::as_str).find(|it| it.contains(['.', ',']));
            if let Some(text) = doubtful.filter(|_| evidence.is_none() && has_semicolons)
                && let Some((read, _)) = number::read(text, point)
            {
                self.notes.push(format!("`{text}` was read as {read}"));
            }
            self.read_column(at, point);
        }
    }

    /// Where the day cannot be told from the month, a column stays as it is written.
    fn read_dates(&mut self, at: usize) {
        let texts: Vec<_> = self.column(at).filter_map(Value::as_str).collect();
        let Some(first) = texts.first() else { return };
        match &date::readings(&texts)[..] {
            [] => {}
            [dates] => {
                let cells = self.rows.iter_mut().map(|row| &mut row[at]).filter(|it| it.is_string());
                cells.zip(dates).for_each(|(cell, date)| *cell = date.as_str().into());
            }
            _ => self.notes.push(format!(
                "`{}` has dates such as `{first}` whose day and month cannot be told apart, so it is text",
                self.columns[at]
            )),
        }
    }

    /// Makes numbers of a column that is at least half numbers, and text of any other.
    fn read_column(&mut self, at: usize, point: char) {
        let (mut units, mut numbers, mut others, mut has_codes) = (BTreeSet::new(), 0, Vec::new(), false);
        let read = |value: &Value| match value.as_str().map(|text| (text, number::read(text, point))) {
            None => {
                numbers += usize::from(value.is_number());
                value.clone()
            }
            Some((_, Some((number, unit)))) => {
                numbers += 1;
                units.extend(Some(unit).filter(|it| !it.is_empty()));
                number.into()
            }
            Some((text, None)) if MISSING.iter().any(|it| it.eq_ignore_ascii_case(text)) => Value::Null,
            Some((text, None)) => {
                has_codes |= number::is_code(text);
                others.push(clip(text, 40));
                value.clone()
            }
        };
        let read: Vec<_> = self.column(at).map(read).collect();
        let (name, is_numeric) = (&self.columns[at], numbers >= others.len().max(1) && !has_codes);
        if is_numeric && units.len() > 1 {
            self.notes.push(format!(
                "`{name}` mixes {}, so it is text and cannot be added up",
                Vec::from_iter(units).join(" and ")
            ));
        } else if is_numeric {
            let count = others.len();
            self.notes.extend(
                others.first().map(|it| format!("`{name}` is not a number in {count} of the rows, such as `{it}`")),
            );
            return self.rows.iter_mut().zip(read).for_each(|(row, value)| row[at] = value);
        }
        self.rows.iter_mut().filter(|row| row[at].is_number()).for_each(|row| row[at] = cell(&row[at]).into());
    }

    /// A row that is named a total, and adds up those since the last such row, would be counted twice.
    fn drop_subtotals(&mut self) {
        let (mut sums, mut added, all) = (vec![0.0; self.columns.len()], 0, self.rows.len());
        self.rows.retain(|row| {
            let adds_up = |(value, sum): (&Value, &f64)| value.as_f64().is_some_and(|it| is_sum(it, *sum));
            if added > 1 && row.iter().zip(&sums).any(adds_up) && is_named_total(row) {
                sums.fill(0.0);
                added = 0;
                return false;
            }
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value.as_f64().unwrap_or_default());
            added += 1;
            true
        });
        if self.rows.len() < all {
            self.notes
                .push(format!("left out {} of the rows, each the total of those above it", all - self.rows.len()));
        }
    }

    /// A last row that adds up the others would be counted twice.
    fn drop_total(&mut self) {
        let Some((last, above @ [_, _, ..])) = self.rows.split_last() else { return };
        let sum = |at: usize| above.iter().filter_map(|row| row[at].as_f64()).sum::<f64>();
        let adds_up = |at: usize| last[at].as_f64().is_some_and(|it| is_sum(it, sum(at)));
        let is_named = is_named_total(last);
        // Short rows add up by chance: 1, 2, 3.
        let is_bare = above.len() > 2
            && (0..last.len()).any(|at| last[at].is_null() && above.iter().all(|row| !row[at].is_null()));
        // The label alone is enough, since the figure may be rounded, or a formula with no saved value.
        let is_label =
            |row: &Vec<Value>| row.iter().find_map(Value::as_str).is_some_and(|it| it.eq_ignore_ascii_case("total"));
        if (is_label(last) && !above.iter().any(is_label)) || ((is_named || is_bare) && (0..last.len()).any(adds_up)) {
            self.notes.push("left out the last row, which is the total of the others".into());
            self.rows.pop();
        }
    }
}
