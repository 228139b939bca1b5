//! Mistyped names in rules. A deny that matches nothing would let its call through, so a slip must be found, and must
//! tighten. Tools come and go with their servers, which is why this cannot be done when the file is read.

use std::collections::{BTreeSet, HashMap};

use sayso_text::suggest::{nearest, suggest};
use sayso_text::{cited, listed};
use sayso_workflow::glob::Pattern;
use sayso_workflow::tool::{Catalog, Tool};

use super::{BY_ARGUMENT, Rule, Verdict};
use crate::principal::given_name;

/// The kinds of built-in tool that are listed only once they are set up.
const OPTIONAL: [&str; 2] = ["email", "web"];
const LONGEST_NAME: usize = 128;
const MOST_ALTERNATIVES: usize = 64;

/// What is mistyped in a rule, as far as the tools at hand show.
#[derive(Clone, Debug, Default)]
pub(super) struct Typos {
    /// The tools that the rule's glob misses by one slip.
    pub tools: BTreeSet<String>,
    /// A name in its `when` that is no argument or tool of its own, with the one that is.
    pub word: Option<(String, String)>,
    /// Its names that are no tool and resemble none, each with the prefix of the tools that it could be meant for.
    pub unknown: Vec<(String, String)>,
    /// The callers that its `caller` misses by one slip.
    pub callers: BTreeSet<String>,
    /// A name in its `caller` that is nobody's, and resembles nobody's.
    pub nobody: Option<String>,
}

/// What a rule can name.
pub struct Known<'a> {
    pub catalog: &'a Catalog,
    /// The servers that are set up, or once were.
    pub servers: Vec<&'a str>,
    /// Those who can call, or once could.
    pub callers: Vec<&'a str>,
}

/// `rules`, with their slips noted, and a warning for each one that does not do what it says.
pub fn fit(rules: &[Rule], Known { catalog, servers, callers }: &Known<'_>) -> (Vec<Rule>, Vec<String>) {
    let names: Vec<_> = catalog.gated_tools().map(|tool| tool.name.as_str()).collect();
    let prefixes: Vec<_> = servers.iter().chain(&OPTIONAL).map(|name| format!("{name}.")).collect();
    let (mut rules, mut warnings) = (rules.to_vec(), Vec::new());
    // Many rules have the same `tool`.
    let mut fitted = HashMap::new();
    for (number, rule) in (1..).zip(&mut rules) {
        rule.typos = Typos::default();
        let (tools, typos) = fitted
            .entry((rule.pattern().to_owned(), rule.verdict == Verdict::Allow))
            .or_insert_with(|| (fit_tools(rule, &names, &prefixes), rule.typos.clone()))
            .clone();
        rule.typos = typos;
        let faults =
            [tools, fit_compared(rule, &names).or_else(|| fit_arguments(rule, catalog)), fit_callers(rule, callers)];
        warnings.extend(faults.into_iter().flatten().map(|fault| format!("rule {number} ({rule}) {fault}")));
    }
    (rules, warnings)
}

fn fit_tools(rule: &mut Rule, names: &[&str], prefixes: &[String]) -> Option<String> {
    if rule.verdict != Verdict::Allow {
        for glob in alternatives(rule.pattern()) {
            // `email.send` is no slip for `mail.send`, whether or not email is set up.
            let prefix = prefixes.iter().find(|it| glob.starts_with(*it)).map_or("", String::as_str);
            let rivals: Vec<_> = names.iter().copied().filter(|name| name.starts_with(prefix)).collect();
            let mut meant = missed(&glob, &rivals);
            if meant.is_empty() && prefix.is_empty() {
                meant.extend(rivals.iter().filter(|name| misses_both_halves(&glob, name)));
            }
            if meant.is_empty() {
                rule.typos.unknown.extend(unknown(&glob, names, prefixes).map(|prefix| (glob.clone(), prefix)));
            }
            meant.retain(|name| !rule.names(name));
            rule.typos.tools.extend(meant.into_iter().map(Into::into));
        }
    }
    if let Some((name, prefix)) = rule.typos.unknown.first() {
        let help = suggest(name, names.iter().copied()).unwrap_or_else(|| "`sayso tools` lists them".into());
        return Some(format!("names {}, which is not a tool, so every call of `{prefix}*` asks; {help}", cited(name)));
    } else if !rule.typos.tools.is_empty() {
        let meant = listed(rule.typos.tools.iter().take(5).map(|it| cited(it)), "and");
        return Some(format!(
            "names a tool that does not exist, so it applies to those with a similar name; did you mean {meant}?"
        ));
    }
    // A server that has listed no tools yet may still bring the one that is meant.
    let literal = rule.pattern().split(['*', '?', '[', '{']).next().unwrap_or_default();
    let may_name = |prefix: &String| {
        let is_unlisted = prefix == "web." || !names.iter().any(|name| name.starts_with(prefix));
        Tool::READS.iter().any(|read| rule.names(&format!("{prefix}{read}")))
            || (is_unlisted && (prefix.starts_with(literal) || literal.starts_with(prefix)))
    };
    (!names.iter().any(|name| rule.names(name)) && !prefixes.iter().any(may_name)).then(|| {
        let help = suggest(rule.pattern(), names.iter().copied()).unwrap_or_else(|| "`sayso tools` lists them".into());
        format!("names no tool, so it does nothing; {help}")
    })
}

/// If `glob` names no tool that there is or may soon be, the prefix of those that it could be meant for.
fn unknown(glob: &str, names: &[&str], prefixes: &[String]) -> Option<String> {
    let pattern = Pattern::new(glob).ok()?;
    let is_open = |text: &str| text.contains(['*', '?', '[']);
    let prefix = glob.split_once('.').map(|(server, _)| format!("{server}.")).unwrap_or_default();
    let is_listed = !prefix.is_empty() && names.iter().any(|name| name.starts_with(&prefix)) && prefix != "web.";
    let is_a_read = Tool::READS.iter().any(|read| glob.ends_with(read));
    match () {
        () if names.iter().any(|name| pattern.matches(name)) || is_open(glob.split('.').next()?) => None,
        // A glob may be there for the tools that a server has yet to bring.
        () if is_listed => (!is_open(glob) && !is_a_read).then_some(prefix),
        () => (!prefixes.contains(&prefix)).then(String::new),
    }
}

/// As `file.reed` misses `files.read`.
fn misses_both_halves(written: &str, name: &str) -> bool {
    let is_a_slip = |a: &str, b: &str| b.len() >= 4 && strsim::osa_distance(a, b) == 1;
    let halves = written.split_once('.').zip(name.split_once('.')).filter(|_| written.len() <= LONGEST_NAME);
    halves.is_some_and(|(wrong, right)| is_a_slip(wrong.0, right.0) && is_a_slip(wrong.1, right.1))
}

/// `tool == "files.raed"` is merely false.
fn fit_compared(rule: &mut Rule, names: &[&str]) -> Option<String> {
    let when = rule.when.as_ref().filter(|when| when.reads().variables.contains("tool"))?;
    let own: Vec<_> = names.iter().copied().filter(|name| rule.names(name)).collect();
    let mut quoted = when.source().split(['"', '\'']).skip(1).step_by(2).filter(|text| text.contains('.'));
    let is_whole = |text: &str| !names.iter().any(|name| name.starts_with(text) || name.ends_with(text));
    let (wrong, meant) = quoted.find_map(|text| Some((text, missed(text, &own).pop().filter(|_| is_whole(text))?)))?;
    let fault = format!("compares `tool` with {}, which is not a tool, so it matches {}", cited(wrong), reach(rule));
    rule.typos.word = Some((wrong.into(), meant.into()));
    Some(format!("{fault}; did you mean `{meant}`?"))
}

/// What a rule matches whose `when` has a slip.
fn reach(rule: &Rule) -> &'static str {
    if rule.verdict == Verdict::Allow { "no call" } else { "every call" }
}

/// Reading a missing argument fails, which the gate takes strictly. `has(args.bbc)` is merely false.
fn fit_arguments(rule: &mut Rule, catalog: &Catalog) -> Option<String> {
    let reads = rule.when.as_ref()?.reads().fields;
    let tools = catalog.gated_tools().filter(|tool| rule.names(&tool.name));
    let known: BTreeSet<&str> =
        tools.filter_map(|tool| tool.input_schema["properties"].as_object()).flatten().map(|it| &**it.0).collect();
    let read =
        reads.into_iter().filter_map(|(variable, field)| field.filter(|_| BY_ARGUMENT.contains(&variable.as_str())));
    let unknown: Vec<_> = read.filter(|name| !known.is_empty() && !known.contains(name.as_str())).collect();
    rule.typos.word = unknown.iter().find_map(|it| Some((it.clone(), nearest(it, known.iter().copied())?.into())));
    Some(match &rule.typos.word {
        Some((wrong, meant)) => {
            let calls = reach(rule);
            format!("reads the unknown argument {}, so it matches {calls}; did you mean `{meant}`?", cited(wrong))
        }
        None => format!("reads the argument {}, which none of its tools has", cited(unknown.first()?)),
    })
}

/// A deny or an ask holds for whoever its `caller` misses by one slip. With a name like nobody's, it holds for everyone.
fn fit_callers(rule: &mut Rule, callers: &[&str]) -> Option<String> {
    for glob in alternatives(rule.caller.as_ref().filter(|_| rule.verdict != Verdict::Allow)?.as_str()) {
        let meant = missed(&glob, callers);
        if meant.is_empty() && !glob.contains(['*', '?', '[']) && !callers.contains(&given_name(&glob).0) {
            rule.typos.nobody = Some(glob);
        }
        rule.typos.callers.extend(meant.into_iter().map(Into::into));
    }
    match (&rule.typos.nobody, rule.typos.callers.first()) {
        (Some(name), _) => {
            Some(format!("has the `caller` {}, which is nobody's name, so it holds for everyone", cited(name)))
        }
        (None, meant) => {
            Some(format!("has a `caller` that is nobody's name, and holds for {}, which it resembles", cited(meant?)))
        }
    }
}

/// `a.{b,c}` as `a.b` and `a.c`, since a slip in one of them is hidden by the other's matches.
fn alternatives(glob: &str) -> Vec<String> {
    let (mut open, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(glob) = open.pop().filter(|_| done.len() < MOST_ALTERNATIVES) {
        match glob.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after))) {
            Some(((before, parts), after)) => open.extend(parts.split(',').map(|it| format!("{before}{it}{after}"))),
            None => done.push(glob),
        }
    }
    done
}

/// The `names` that `glob` misses by one slip, unless it matches any as it is.
fn missed<'a>(glob: &str, names: &[&'a str]) -> Vec<&'a str> {
    if glob.len() > LONGEST_NAME || Pattern::new(glob).is_ok_and(|it| names.iter().any(|name| it.matches(name))) {
        return Vec::new();
    }
    let near: Vec<_> = neighbours(glob).iter().filter_map(|it| Pattern::new(it).ok()).collect();
    names.iter().copied().filter(|name| near.iter().any(|it| it.matches_in_any_case(name))).collect()
}

/// The globs that differ from `glob` by one character, by its server's name, or by the way that agents write it.
fn neighbours(glob: &str) -> Vec<String> {
    let narrow: String = glob.chars().map(sayso_text::plain).filter(|c| !sayso_text::is_invisible(*c)).collect();
    let mut near = vec![narrow.trim_start_matches("mcp__").replacen("__", ".", 1), narrow];
    if !glob.contains('.') {
        near.extend([format!("*.{glob}"), format!("{glob}.*")]);
    }
    let chars: Vec<char> = glob.chars().collect();
    let is_letter = |c: &&char| !"*?[]!\\.".contains(**c);
    let spliced = |from: usize, to: usize, with: &[char]| -> String {
        chars.iter().take(from).chain(with).chain(chars.iter().skip(to)).collect()
    };
    for (at, c) in chars.iter().enumerate().filter(|(_, c)| is_letter(c) || **c == '.') {
        let (before, after) = chars.split_at(at);
        near.extend(after.get(1).filter(is_letter).map(|next| spliced(at, at + 2, &[*next, *c])));
        // Short words, and the letters next to a star, are one slip from far too much.
        let word = before.iter().rev().take_while(is_letter).count() + after.iter().take_while(is_letter).count();
        if word >= 3 && before.last() != Some(&'*') {
            near.extend([spliced(at, at, &['?']), spliced(at, at + 1, &[*c, '?'])]);
        }
        if word >= 4 && before.last() != Some(&'*') && after.get(1) != Some(&'*') {
            near.extend([spliced(at, at + 1, &[]), spliced(at, at + 1, &['?'])]);
        }
    }
    near
}
