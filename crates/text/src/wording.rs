//! Pieces of the sentences that Sayso writes.

/// `a`, `a and b`, `a, b and c`, with `last` before the last item.
pub fn listed(items: impl IntoIterator<Item = impl ToString>, last: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(item) if items.is_empty() => item,
        Some(item) => format!("{} {last} {item}", items.join(", ")),
        None => String::new(),
    }
}

/// Input as a message cites it: short, on one line, in backticks.
pub fn cited(text: &str) -> String {
    format!("`{}`", crate::show::line(&crate::show::clip(text, 80)))
}

/// `1 line`, `2 lines`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
