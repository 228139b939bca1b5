//! The functions that people expect of SQL, and the bundled SQLite lacks.

use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::{Connection, Result};

use crate::figure::{deviation, median};

pub(super) fn add(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    for (name, function) in
        [("sqrt", f64::sqrt as fn(f64) -> f64), ("floor", f64::floor), ("ceil", f64::ceil), ("ln", f64::ln)]
    {
        connection.create_scalar_function(name, 1, flags, move |it| Ok(it.get::<f64>(0).ok().map(function)))?;
    }
    connection.create_scalar_function("power", 2, flags, |it| {
        Ok(it.get::<f64>(0).ok().zip(it.get::<f64>(1).ok()).map(|(base, exponent)| base.powf(exponent)))
    })?;
    connection.create_aggregate_function("median", 1, flags, Statistic(median))?;
    connection.create_aggregate_function("stddev", 1, flags, Statistic(deviation))
}

/// Of the numbers in a column.
struct Statistic(fn(Vec<f64>) -> f64);

impl Aggregate<Vec<f64>, Option<f64>> for Statistic {
    fn init(&self, _: &mut Context) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    fn step(&self, row: &mut Context, numbers: &mut Vec<f64>) -> Result<()> {
        numbers.extend(row.get::<f64>(0));
        Ok(())
    }

    fn finalize(&self, _: &mut Context, numbers: Option<Vec<f64>>) -> Result<Option<f64>> {
        Ok(numbers.filter(|it| !it.is_empty()).map(self.0))
    }
}
