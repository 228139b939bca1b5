//! Questions on the terminal.

use std::io::{self, Write};

use anyhow::{Result, bail};
use sayso_text::show;

use crate::output::remark;
use crate::unix;

/// The answer, or `usual` for an empty one.
pub fn line(question: &str, usual: &str) -> Result<String> {
    // What was typed while a server started is no answer to this.
    unix::discard_typed_input();
    let hint = if usual.is_empty() { String::new() } else { format!(" [{usual}]") };
    write!(io::stderr(), "{}: ", show::line(&format!("{question}{hint}")))?;
    let mut answer = Vec::new();
    if io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut answer)? == 0 {
        remark("");
        bail!("the input ended; what you had answered is saved, and the same command goes on from there");
    }
    let answer = String::from_utf8_lossy(&answer);
    Ok(if answer.trim().is_empty() { usual } else { answer.trim() }.to_owned())
}

/// Asks until `read` accepts the answer.
pub fn until<T>(question: &str, usual: &str, mut read: impl FnMut(&str) -> Result<T>) -> Result<T> {
    loop {
        match read(&line(question, usual)?) {
            Ok(value) => return Ok(value),
            Err(error) => remark(&format!("Try again: {error:#}.")),
        }
    }
}

pub fn whether(question: &str, usual: bool) -> Result<bool> {
    until(question, if usual { "yes" } else { "no" }, |answer| match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => bail!("answer yes or no"),
    })
}
