//! The sheets of an XLSX, XLS or ODS file. A formula gives the value that was saved with it.

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, Sheets, Xls, XlsError, open_workbook_auto_from_rs};
use serde_json::Value;

use super::table::Grid;
use super::{LOCKED, check_package, damaged, delimited};
use crate::figure::tidy;

/// Each sheet that holds something, with its name.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<(String, Grid)>, String> {
    check_package(bytes)?;
    let mut book = match Xls::new(Cursor::new(bytes)) {
        Ok(book) => Sheets::Xls(book),
        Err(XlsError::Password) => return Err(LOCKED.into()),
        Err(_) => open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?,
    };
    let mut sheets = Vec::new();
    for sheet in book.sheets_metadata().to_vec().into_iter().filter(|it| it.typ == SheetType::WorkSheet) {
        let mut cells = book.worksheet_range(&sheet.name).map_err(damaged)?;
        // A file that a script wrote has no values for its formulas, and an empty cell would hide that.
        if let Ok(formulas) = book.worksheet_formula(&sheet.name)
            && let (Some((top, left)), Some(start)) = (formulas.start(), cells.start())
        {
            for (row, column, formula) in formulas.used_cells() {
                let at = (top + row as u32, left + column as u32);
                if at.0 >= start.0 && at.1 >= start.1 && cells.get_value(at).is_none_or(|it| *it == Data::Empty) {
                    cells.set_value(at, Data::String(format!("={formula}")));
                }
            }
        }
        let filled = cells.rows().filter(|row| row.iter().any(|it| *it != Data::Empty));
        let grid: Grid = filled.map(|row| row.iter().map(value).collect()).collect();
        sheets.extend((!grid.is_empty()).then_some((sheet.name, grid)));
    }
    Ok(sheets)
}

/// Each sheet as CSV, under `[sheet Name]`.
pub(super) fn text(bytes: &[u8]) -> Result<String, String> {
    let sheet = |(name, grid): (String, Grid)| Ok(format!("[sheet {name}]\n{}", delimited::write(&grid, b',')?));
    read(bytes)?.into_iter().map(sheet).collect()
}

fn value(cell: &Data) -> Value {
    match cell {
        Data::Empty => Value::Null,
        Data::Int(number) => (*number).into(),
        Data::Float(number) => tidy(*number),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60).into()
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let moment = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            moment.trim_end_matches(" 00:00:00").into()
        }
        Data::DateTimeIso(time) => time.replace('T', " ").trim_end_matches(" 00:00:00").into(),
        other => other.to_string().into(),
    }
}
