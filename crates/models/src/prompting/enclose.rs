//! Keeps material apart from the instructions around it.

/// `text` between tags that it cannot close.
pub fn enclose(tag: &str, text: &str) -> String {
    format!("<{tag}>\n{}\n</{tag}>", text.replace(&format!("</{tag}"), &format!("<\\/{tag}")))
}
