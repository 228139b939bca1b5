//! Puts values into a shell command as text, never as code.

use serde_json::Value;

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
    /// Evaluates the arguments of a call to `tool`. In a `command` that mixes words and expressions, each value is
    /// quoted for its place. A command that is one expression is code by its writer's choice, and stays as it is.
    pub fn eval_args(&self, tool: &str, scope: &dyn Scope) -> Result<Value, String> {
        let mut args = self.eval(scope)?;
        if let ("shell.run", Self::Object(fields)) = (tool, self)
            && let Some((key, Self::Text(parts))) = fields.iter().find(|(key, _)| key == "command")
        {
            args[key] = command(parts, scope)?.into();
        }
        Ok(args)
    }
}

fn command(parts: &[Template], scope: &dyn Scope) -> Result<String, String> {
    let mut command = String::new();
    for part in parts {
        let text = part.text(scope)?;
        let Template::Expr(expr) = part else {
            command += &text;
            continue;
        };
        let is_harmless = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:@%+,".contains(c));
        command += &match if is_harmless { None } else { Some(end_of(&command)) } {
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
