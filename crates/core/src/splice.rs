//! Puts values into a shell command or a web address as text, never as syntax.

use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use crate::expr::Scope;
use crate::template::Template;
use crate::text::cited;

/// The constructs whose quoting is not followed here. After one of them, only harmless values can be put in.
const UNFOLLOWED: [&str; 8] = ["<<", "`", "${", "$'", "$[", "((", "[[", "case "];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Nothing,
    Single,
    Double,
}

impl Template {
    /// Evaluates the arguments of a call to `tool`. In a `command` or a `url` that mixes words and expressions, each
    /// value is escaped for its place. One that is a single expression is code by its writer's choice, and stays as it is.
    pub fn eval_args(&self, tool: &str, scope: &dyn Scope) -> Result<Value, String> {
        let mut args = self.eval(scope)?;
        let name = match tool {
            "shell.run" => "command",
            "http.get" | "http.post" => "url",
            _ => return Ok(args),
        };
        if let Self::Object(fields) = self
            && let Some((_, Self::Text(parts))) = fields.iter().find(|(key, _)| key == name)
        {
            args[name] = if name == "url" { address(parts, scope)? } else { command(parts, scope)? }.into();
        }
        Ok(args)
    }
}

/// A value before the path is the address's base, and stays as it is. One in the path keeps its slashes.
fn address(parts: &[Template], scope: &dyn Scope) -> Result<String, String> {
    let mut url = String::new();
    for part in parts {
        let text = part.text(scope)?;
        let encoded = || byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20");
        let is_past_host = url.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
        url += &match part {
            Template::Expr(_) if url.contains(['?', '#']) => encoded(),
            Template::Expr(_) if is_past_host => encoded().replace("%2F", "/"),
            _ => text,
        };
    }
    Ok(url)
}

/// Whether `command` has a program that reads its arguments as a command again, which would undo any quoting.
fn starts_a_second_shell(command: &str) -> bool {
    let mut words = command.split(|c: char| c.is_whitespace() || ";&|(".contains(c)).filter(|word| !word.is_empty());
    let mut is_in_shell = false;
    words.any(|word| {
        let program = word.rsplit('/').next().unwrap_or(word);
        let takes_code = is_in_shell && word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        let is_a_shell = ["sh", "bash", "dash", "ksh", "zsh", "su"].contains(&program);
        is_in_shell = is_a_shell || (is_in_shell && word.starts_with('-'));
        takes_code || ["eval", "ssh"].contains(&program)
    })
}

fn command(parts: &[Template], scope: &dyn Scope) -> Result<String, String> {
    let (mut command, mut own_words) = (String::new(), String::new());
    for part in parts {
        let text = part.text(scope)?;
        let Template::Expr(expr) = part else {
            command += &text;
            own_words += &text;
            continue;
        };
        let is_harmless = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:@%+,".contains(c));
        // Empty quotes end the name of a variable that the value would otherwise lengthen.
        let stem = command.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if stem.ends_with('$') && stem != command && matches!(end_of(&command), Some(Within::Nothing | Within::Double))
        {
            command += "\"\"";
        }
        let place = || end_of(&command).filter(|_| !starts_a_second_shell(&own_words));
        command += &match (!is_harmless).then(place) {
            None => text,
            Some(Some(Within::Nothing)) => format!("'{}'", text.replace('\'', r"'\''")),
            Some(Some(Within::Single)) => text.replace('\'', r"'\''"),
            Some(Some(Within::Double)) => {
                ['\\', '$', '`', '"'].iter().fold(text, |it, c| it.replace(*c, &format!("\\{c}")))
            }
            Some(None) => {
                let cure = "pass it in `env` or `stdin`";
                return Err(format!("{} cannot be quoted at that place in the command; {cure}", cited(expr.source())));
            }
        };
    }
    Ok(command)
}

/// The quotes that are open at the end of `command`, or `None` if a quoted value would not be safe there.
fn end_of(command: &str) -> Option<Within> {
    let (mut within, mut around, mut rest, mut before) = (Within::Nothing, Vec::new(), command, ' ');
    while let Some(c) = rest.chars().next() {
        let mut after = &rest[c.len_utf8()..];
        match (within, c) {
            (Within::Single, '\'') | (Within::Double, '"') => within = Within::Nothing,
            (Within::Single, _) => {}
            (_, '\\') => after = after.strip_prefix(|_: char| true)?,
            (_, '$') if after.is_empty() => return None,
            (_, '$') if let Some(tail) = after_variable(after) => after = tail,
            _ if UNFOLLOWED.iter().any(|it| rest.starts_with(it))
                && (within == Within::Nothing || "`$".contains(c)) =>
            {
                return None;
            }
            (Within::Nothing, '\'') => within = Within::Single,
            (Within::Nothing, '"') => within = Within::Double,
            (Within::Nothing, '#') if before.is_whitespace() || ";&|()".contains(before) => {
                after = &after[after.find('\n')?..]
            }
            (Within::Nothing, '(') => around.push(Within::Nothing),
            (_, '$') if let Some(tail) = after.strip_prefix('(') => {
                around.push(std::mem::replace(&mut within, Within::Nothing));
                after = Some(tail).filter(|it| !it.starts_with('('))?;
            }
            (Within::Nothing, ')') => within = around.pop()?,
            _ => {}
        }
        // An escaped space does not end a word, and nor does the end of a substitution, so `#` is unclear after those.
        if after.starts_with('#') && within == Within::Nothing && (c == ')' || c == '\\') {
            return None;
        }
        (rest, before) = (after, c);
    }
    Some(within)
}

/// What follows `{NAME}`.
fn after_variable(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').strip_prefix('}')
}
