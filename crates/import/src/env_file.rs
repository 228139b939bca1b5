//! `.env` files. `dotenvy` would cut `pa$word` short in silence, so only `${NAME}` is a variable here.

use std::collections::BTreeMap;

use sayso_config::{Variable, fill, verbatim};

/// The values as settings write them, or the number of a line that cannot be read.
pub fn read(text: &str) -> Result<BTreeMap<String, String>, usize> {
    let (mut pairs, mut lines) = (BTreeMap::new(), (1_usize..).zip(text.lines()));
    while let Some((number, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) =
            line.trim_start_matches("export ").split_once('=').filter(|it| !it.0.is_empty()).ok_or(number)?;
        let value = match value.trim_start().split_at_checked(1) {
            Some((mark @ ("'" | "\""), start)) => {
                let later = lines.by_ref().flat_map(|(_, line)| std::iter::once('\n').chain(line.chars()));
                let value = quoted(start.chars().chain(later), mark == "\"").ok_or(number)?;
                if mark == "'" { verbatim(&value) } else { with_earlier(&value, &pairs).ok_or(number)? }
            }
            _ => with_earlier(value.split(" #").next().unwrap_or_default().trim(), &pairs).ok_or(number)?,
        };
        pairs.insert(name.trim().to_owned(), value);
    }
    Ok(pairs)
}

/// What stands before the closing quotation mark, if there is one.
fn quoted(mut chars: impl Iterator<Item = char>, is_double: bool) -> Option<String> {
    let mut value = String::new();
    loop {
        match (chars.next()?, is_double) {
            ('"', true) | ('\'', false) => return Some(value),
            ('\\', true) => match chars.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                plain @ ('"' | '\\') => value.push(plain),
                other => value.extend(['\\', other]),
            },
            (other, _) => value.push(other),
        }
    }
}

/// Fills in the variables that the file has set, and leaves the others for Sayso's environment.
fn with_earlier(value: &str, earlier: &BTreeMap<String, String>) -> Option<String> {
    // Each line could otherwise double the one before it.
    let mut room: usize = 64 << 10;
    let value_of = |Variable { name, default }: Variable| match (earlier.get(name), default) {
        (Some(value), _) => room.checked_sub(value.len()).map(|left| room = left).map(|()| value.clone()).ok_or(()),
        (None, Some(default)) => Ok(format!("${{{name}:-{default}}}")),
        (None, None) => Ok(format!("${{{name}}}")),
    };
    fill(&value.replace("$${", "$$${"), value_of).ok()
}
