//! Evaluates a rule's `when`: what it can read, and how a path or an address is spelt for it.

use sayso_text::Kind;
use sayso_workflow::expr::Expr;
use sayso_workflow::tool::Tool;
use sayso_workflow::{Provenance, address};
use serde_json::{Value, json};

use super::coding_agent::{EDIT, FETCH, READ, WRITE};
use super::resolved_call::{normal, with};
use super::{Gate, Rule, Verdict};
use crate::preview::PATHS;

/// The variables that have a field for each argument.
pub const BY_ARGUMENT: [&str; 5] = ["args", "origins", "paths", "urls", "addresses"];
pub const OTHER_VARIABLES: [&str; 2] = ["tool", "in_project"];

impl Gate<'_> {
    /// A quick test, which is false only if the rule's condition is false for every spelling of `args`.
    pub(super) fn may_hold(&self, rule: &Rule, tool: &str, args: &Value) -> bool {
        let may_contain = |name: &str, text: &str| match args[name].as_str() {
            Some(path) if name == "path" && matches!(tool, READ | WRITE | EDIT) => {
                let is_near = |part| path.contains(part) || self.workspace.is_some_and(|it| it.contains(part));
                (rule.links.get().is_none_or(|links| !links.is_empty()) || text.split('/').all(is_near))
                    && self.spellings_of_agents_path(rule, path).iter().any(|it| it.contains(text))
            }
            Some(path) if PATHS.contains(&name) && tool.starts_with("files.") => {
                path.contains(text) || !rule.when.iter().flat_map(Expr::texts).all(|it| self.adds_no_spelling(it))
            }
            own => own.is_none_or(|it| it.contains(text)),
        };
        rule.typos.word.is_some() || rule.when.as_ref().is_none_or(|when| when.may_hold(may_contain))
    }

    /// Whether a rule's `text` surely gives a file's path no other [spelling](Self::spellings): it is a plain relative
    /// path, and begins with nothing that is there and so could be a link.
    fn adds_no_spelling(&self, text: &str) -> bool {
        let mut parts = text.strip_suffix('/').unwrap_or(text).split('/');
        let is_new = |first: &str| self.top_names.is_some_and(|names| !names.contains(&first.to_ascii_lowercase()));
        text.is_ascii() && parts.clone().all(|it| !matches!(it, "" | "." | "..")) && parts.next().is_some_and(is_new)
    }

    /// A deny or an ask sees the path from the project and from the root. An allow sees one: from the root if it writes
    /// paths so. Both see a link that they name as they name it.
    fn spellings_of_agents_path(&self, rule: &Rule, path: &str) -> Vec<String> {
        let texts = || rule.when.iter().flat_map(Expr::texts).filter(|it| it.len() > 1 && it.starts_with(['/', '~']));
        let whole = match self.workspace.filter(|_| !path.starts_with('/')) {
            Some(project) if path == "." => project.into(),
            Some(project) => format!("{}/{path}", project.trim_end_matches('/')),
            None => path.to_owned(),
        };
        let link = |text: &String| {
            let (real, written) = (self.policy.disk.as_ref()?.real_path(text), text.trim_end_matches('/'));
            (real != written).then(|| (real, written.to_owned()))
        };
        let links = rule.links.get_or_init(|| texts().filter_map(link).collect());
        let linked = links.iter().find_map(|(real, written)| Some(format!("{written}{}", whole.strip_prefix(real)?)));
        match rule.verdict {
            Verdict::Allow if texts().next().is_some() => vec![linked.unwrap_or(whole)],
            Verdict::Allow => vec![path.into()],
            Verdict::Ask | Verdict::Deny => [path.into(), whole].into_iter().chain(linked).collect(),
        }
    }

    /// Whether `when` holds, for each spelling of `args` that it may be written for. `None` if it cannot be evaluated.
    pub(super) fn evaluate(&self, rule: &Rule, when: &Expr, tool: &str, args: &Value) -> Vec<Option<bool>> {
        let evaluate = |args: Value| {
            let origins = self.origins.map(|(marked, unmarked)| Provenance::of_each(&args, marked, unmarked));
            let read = |variable: &str, read: &dyn Fn(&Value) -> Option<Value>| -> Value {
                let fields = args.as_object().into_iter().flatten().filter(|_| when.reads_variable(variable));
                fields.filter_map(|(name, value)| Some((name, read(value)?))).collect()
            };
            let real = |path: &str| match Tool::is_a_coding_agents(tool) {
                true => Some(self.agents_path(path, None).into()),
                false => self.real_path(path),
            };
            let paths = read("paths", &|value| each(value, &real));
            let (urls, addresses) = (read("urls", &|value| each(value, &url)), read("addresses", &addresses));
            let scope = json!({ "tool": tool, "in_project": self.in_project, "args": args, "origins": origins, "paths": paths, "urls": urls, "addresses": addresses });
            when.holds(&scope).ok()
        };
        match args["path"].as_str().filter(|_| matches!(tool, READ | WRITE | EDIT)) {
            Some(path) => {
                let spellings = self.spellings_of_agents_path(rule, path).into_iter();
                spellings.map(|path| evaluate(with(args, "path", &path.into()))).collect()
            }
            None => self.spellings(when.texts(), tool, args).into_iter().map(evaluate).collect(),
        }
    }

    /// A folder has its last `/`, and a bare host too, as the rule's own `texts` have it. A rule that writes paths in
    /// full, from `./` or through a link, sees that spelling as well.
    fn spellings(&self, texts: &[String], tool: &str, args: &Value) -> Vec<Value> {
        let mut args = args.clone();
        if let Some(Value::String(url)) = args.get_mut("url").filter(|_| tool.starts_with("http.") || tool == FETCH)
            && url.matches('/').count() == 3
            && texts.iter().any(|text| Some(text.as_str()) == url.strip_suffix('/'))
        {
            url.pop();
        }
        if !tool.starts_with("files.") {
            return vec![args];
        }
        let whole = self.workspace.map(|folder| format!("{}/", folder.trim_end_matches('/')));
        let is_used = |start: &&str| {
            let is_above = |text: &str| text.len() > 1 && start.starts_with('/') && start.starts_with(text);
            texts.iter().any(|text| text.len() > start.len() && text.starts_with(start) || is_above(text))
        };
        let spelt = |(real, written): (&str, &str)| {
            let mut args = args.clone();
            for name in PATHS {
                let Some(Value::String(path)) = args.get_mut(name) else { continue };
                let is_below = |rest: &&str| real.is_empty() || rest.is_empty() || rest.starts_with('/');
                let rest = path.strip_prefix(real).filter(is_below);
                let is_named = |path: &str| texts.iter().any(|text| text.contains(path));
                let keeps_its_slash = is_named(path);
                *path = rest.map_or(path.clone(), |rest| format!("{written}{rest}"));
                if path.ends_with('/') && !keeps_its_slash && !is_named(path) {
                    path.pop();
                }
            }
            args
        };
        let others = ["./"].into_iter().chain(whole.as_deref()).filter(is_used);
        let links: Vec<_> = texts.iter().filter_map(|text| self.link(text)).collect();
        let links = links.iter().map(|(real, written)| (real.as_str(), *written));
        [""].into_iter().chain(others).map(|start| ("", start)).chain(links).map(spelt).collect()
    }

    /// If `text` is a path that goes through a link: where in the workspace it leads, and how it is written.
    fn link<'t>(&self, text: &'t str) -> Option<(String, &'t str)> {
        let (disk, workspace) = self.policy.disk.as_ref().zip(self.workspace)?;
        let whole = std::path::Path::new(workspace).join(text).to_str().map(normal)?;
        let real = Some(disk.real_path(&whole)).filter(|real| *real != whole)?;
        let below = real.strip_prefix(&disk.real_path(workspace))?.strip_prefix('/')?;
        Some((below.into(), text.trim_end_matches('/')))
    }

    /// Nothing says which folder a server takes a relative path from.
    fn real_path(&self, path: &str) -> Option<Value> {
        let real = self.policy.disk.as_ref().map_or(path.into(), |disk| disk.real_path(path));
        real.starts_with('/').then(|| normal(&real).into())
    }
}

/// What `read` makes of a text, or of each in a list.
fn each(value: &Value, read: &dyn Fn(&str) -> Option<Value>) -> Option<Value> {
    match value {
        Value::Array(items) => items.iter().map(|item| read(item.as_str()?)).collect(),
        other => read(other.as_str()?),
    }
}

fn url(text: &str) -> Option<Value> {
    let url = address::destination(text).filter(|_| text.contains("://") && !text.contains('\\'))?;
    let (scheme, host, port, path) = (url.scheme(), url.host_str(), url.port_or_known_default(), url.path());
    Some(json!({ "href": url.as_str(), "scheme": scheme, "host": host, "port": port, "path": path }))
}

/// Every email address in a text or a list, in lower case. There are none if any part is no address.
fn addresses(value: &Value) -> Option<Value> {
    let texts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts: Vec<_> = texts.iter().map(Value::as_str).collect::<Option<_>>()?;
    let address = |part: &str| {
        let bare = part.strip_suffix('>').and_then(|it| it.split_once('<')).map_or(part, |(_, address)| address);
        let is_one =
            part.matches('@').count() == 1 && !bare.contains(|c: char| c.is_whitespace() || "<>()\"".contains(c));
        (is_one && Kind::of(bare) == Kind::Email).then(|| bare.trim_end_matches('.').to_lowercase())
    };
    let parts = texts.iter().flat_map(|text| text.split([',', ';'])).map(str::trim).filter(|part| !part.is_empty());
    parts.map(address).collect::<Option<Vec<_>>>().map(Value::from)
}
