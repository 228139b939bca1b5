//! `${VAR}` and `${VAR:-default}` in settings, where `$${` stands for a plain `${`.

/// One `${…}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
}

impl Variable<'_> {
    /// Its value, given what the environment holds. As in a shell, the default also stands in for an empty one.
    pub fn or_default(&self, held: Option<String>) -> Option<String> {
        held.filter(|it| !it.is_empty() || self.default.is_none()).or(self.default.map(Into::into))
    }
}

/// `text` with each variable replaced by what `value` gives for it. Values are not searched for more variables.
pub fn fill<E>(text: &str, mut value: impl FnMut(Variable) -> Result<String, E>) -> Result<String, E> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, tail)) = rest.split_once("${") {
        if before.ends_with('$') {
            filled.extend([before, "{"]);
            rest = tail;
            continue;
        }
        let Some((inside, after)) = tail.split_once('}') else { break };
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        filled.extend([before, &value(Variable { name, default })?]);
        rest = after;
    }
    Ok(filled + rest)
}

/// What [`fill`] turns into exactly `text`.
pub fn verbatim(text: &str) -> String {
    text.replace("${", "$${")
}

/// The value of the key `name` that passes Sayso's own variable on to a server, if it is set.
pub fn passed_on(name: &str) -> String {
    format!("${{{name}:-}}")
}
