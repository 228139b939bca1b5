//! CSV and its kin, read and written.

use csv::{ReaderBuilder, StringRecord, WriterBuilder};
use serde_json::Value;

use super::table::{Grid, commonest, layout};

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Reading text from memory, with rows of any length, cannot fail.
    reader.into_records().map_while(Result::ok)
}

/// The delimiter that gives the most of the first rows one width.
pub(crate) fn delimiter(text: &str) -> Option<u8> {
    let fit = |delimiter: u8| {
        let widths = records(text, delimiter).take(50).map(|row| row.len()).filter(|width| *width > 1);
        commonest(widths).map(|(width, rows)| (rows, width, delimiter))
    };
    b",;\t|".iter().copied().filter_map(fit).max().map(|(.., delimiter)| delimiter)
}

pub(super) fn read(text: &str, delimiter: u8) -> Result<Grid, String> {
    let (mut grid, mut unclosed) = (Grid::new(), None);
    for row in records(text, delimiter) {
        let runs_to_the_end = row.iter().next_back().is_some_and(|it| it.trim_end().contains('\n'));
        unclosed = row.position().filter(|_| runs_to_the_end && !text.trim_end().ends_with('"')).map(|it| it.line());
        grid.push(row.iter().map(Value::from).collect());
    }
    unclosed.map_or(Ok(grid), |line| Err(format!("a quotation mark in line {line} is never closed")))
}

pub(super) fn write(grid: &Grid, delimiter: u8) -> Result<String, String> {
    let mut writer = WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
    for row in grid {
        writer.write_record(row.iter().map(cell)).map_err(|error| error.to_string())?;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|error| error.to_string())?).into())
}

pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// `rows` as CSV. Objects get a header of all their keys; lists are written as they are.
pub fn rows_as_csv(rows: &[Value]) -> Result<String, String> {
    rows_after("", rows, b',')
}

/// The text that continues `before` with `rows`, in its own delimiter, order of columns and decimal marks.
pub(crate) fn rows_after(before: &str, rows: &[Value], usual: u8) -> Result<String, String> {
    let delimiter = delimiter(before).unwrap_or(usual);
    let start = records(before, delimiter).take(1000).map(|row| row.iter().map(Value::from).collect());
    let (header, marks) = layout(start.collect(), delimiter).unzip();
    let write = |mut grid: Grid| {
        for (value, mark) in grid.iter_mut().flat_map(|row| row.iter_mut().zip(marks.iter().flatten())) {
            if value.is_f64() {
                *value = cell(value).replace('.', &mark.to_string()).into();
            }
        }
        write(&grid, delimiter)
    };
    let objects: Vec<_> = rows.iter().filter_map(Value::as_object).collect();
    if objects.is_empty() {
        let listed = |row: &Value| row.as_array().cloned().unwrap_or_else(|| vec![row.clone()]);
        return write(rows.iter().map(listed).collect());
    } else if objects.len() < rows.len() {
        return Err("some rows are objects and some are not; make them all objects, or all lists".into());
    }
    let mut columns: Vec<_> = header.iter().flatten().map(String::as_str).collect();
    let mut grid = Grid::new();
    for object in objects {
        let mut row = Vec::new();
        for (key, value) in object {
            let found = columns.iter().position(|it| it == key);
            let found =
                found.or_else(|| columns.iter().position(|it| header.is_some() && it.eq_ignore_ascii_case(key)));
            let at = found.unwrap_or(columns.len());
            if found.is_none() && header.is_some() {
                return Err(format!("the file has no column `{key}`; its columns are {}", columns.join(", ")));
            }
            columns.extend(found.is_none().then_some(key.as_str()));
            row.resize(columns.len(), Value::Null);
            row[at] = value.clone();
        }
        grid.push(row);
    }
    grid.iter_mut().for_each(|row| row.resize(columns.len(), Value::Null));
    if header.is_none() {
        grid.insert(0, columns.into_iter().map(Value::from).collect());
    }
    write(grid)
}
