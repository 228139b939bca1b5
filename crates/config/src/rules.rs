//! Reads `[[rules]]`, and holds each rule against its own examples.

use sayso_policy::gate::{BY_ARGUMENT, Example, OTHER_VARIABLES, Rule, Terms, Verdict};
use sayso_policy::principal::{Principal, Surface};
use sayso_text::suggest::with_suggestion;
use sayso_text::{cited, time};
use sayso_workflow::document::{Entry, Expected, Fields, Kind, Node};
use sayso_workflow::expr::Expr;
use sayso_workflow::glob::Pattern;
use serde_json::json;

use super::read::Reader;

const TERMS: [&str; 5] = ["approvers", "surfaces", "not_requester", "expire_after", "link_only"];
const KEYS: [&str; 8] = ["tool", "caller", "when", "until", "verdict", "reason", "examples", "counterexamples"];

impl Reader<'_> {
    pub fn rules(&mut self, entry: &Entry) -> Vec<Rule> {
        let Kind::List(rules) = &entry.value.kind else {
            let help = "start each rule with `[[rules]]`, in double brackets";
            return self.report.fail(entry.place, "`rules` must be a list of rules", help).unwrap_or_default();
        };
        rules.iter().filter_map(|rule| self.rule(rule)).collect()
    }

    fn rule(&mut self, node: &Node) -> Option<Rule> {
        let fields = self.report.fields(node, "a rule", &[KEYS.as_slice(), &TERMS].concat())?;
        let verdicts = [Verdict::Allow, Verdict::Ask, Verdict::Deny].map(|verdict| (verdict.as_str(), verdict));
        let verdict =
            self.report.required(fields, "verdict", "this rule", "add `verdict = \"allow\"`, \"ask\" or \"deny\"");
        let verdict = verdict.and_then(|it| self.report.choice(it, &verdicts));
        let when = fields.get("when").and_then(|it| self.when(it));
        let (reason, terms) = (self.string(fields, "reason"), self.terms(fields, verdict));
        let caller = fields
            .get("caller")
            .and_then(|it| self.report.parsed(it, |glob| Pattern::new(one_glob(glob, "caller", "{ann,bo}")?)));
        let until = fields.get("until").and_then(|it| self.report.parsed(it, |text| time::dated(text, &self.zone)));
        let tool =
            self.report.required(fields, "tool", "this rule", "add a name or a glob; `tool = \"*\"` is every tool")?;
        let mut rule = self.report.parsed(tool, |glob| {
            Rule::new(
                one_glob(glob, "tool", "{files.move,files.delete}")?,
                when,
                verdict.unwrap_or(Verdict::Deny),
                reason,
            )
        })?;
        (rule.caller, rule.until, rule.terms) = (caller, until, terms);
        self.examples(fields.get("counterexamples"), &rule, false);
        rule.examples = self.examples(fields.get("examples"), &rule, true);
        if ["examples", "counterexamples"].iter().any(|key| fields.get(key).is_some()) {
            rule.when.iter_mut().for_each(Expr::release);
        }
        Some(rule)
    }

    fn when(&mut self, entry: &Entry) -> Option<Expr> {
        let when = self.report.parsed(entry, Expr::parse_bare)?;
        let reads = when.reads();
        let steps = (!reads.steps.is_empty()).then_some("steps");
        for name in reads
            .variables
            .iter()
            .map(String::as_str)
            .chain(steps)
            .filter(|it| !OTHER_VARIABLES.contains(it) && !BY_ARGUMENT.contains(it))
        {
            let message = format!(
                "a rule's `when` can read only `tool`, `args`, `origins`, `paths`, `urls`, `addresses` and `in_project`, not {}",
                cited(name)
            );
            let help = "an argument is written `args.NAME`, and text in quotes";
            self.report.add(entry.value.place, message, Some(help.into()));
        }
        Some(when)
    }

    fn terms(&mut self, fields: Fields, verdict: Option<Verdict>) -> Terms {
        for entry in TERMS.iter().filter_map(|key| fields.get(key)) {
            if verdict.is_some_and(|verdict| verdict != Verdict::Ask) {
                let message = format!("`{}` is about an approval, and this rule asks for none", entry.key);
                self.report.add(entry.place, message, Some("set `verdict = \"ask\"`".into()));
            }
        }
        let surface = |name: &str| {
            let known = Surface::ALL.into_iter().find(|it| it.as_str().eq_ignore_ascii_case(name.trim()));
            let unknown = format!("{} is not a surface", cited(name));
            known.ok_or_else(|| with_suggestion(unknown, name, Surface::ALL.map(Surface::as_str)))
        };
        Terms {
            approvers: fields.get("approvers").map(|it| self.some(it, |name| Ok(name.trim().into()))),
            surfaces: fields.get("surfaces").map(|it| self.some(it, surface)),
            not_requester: self.flag(fields, "not_requester"),
            expire_after: fields.get("expire_after").and_then(|it| self.report.duration(it)),
            link_only: self.flag(fields, "link_only"),
        }
    }

    /// A list of texts that must not be empty.
    fn some<T>(&mut self, entry: &Entry, read: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        if matches!(&entry.value.kind, Kind::List(items) if items.is_empty()) {
            let message = format!("`{}` is empty, so nothing could be approved", entry.key);
            self.report.add(entry.place, message, Some("use `verdict = \"deny\"` for that".into()));
        }
        self.report.texts(entry).into_iter().filter_map(|(text, place)| self.report.ok(place, read(text))).collect()
    }

    fn examples(&mut self, entry: Option<&Entry>, rule: &Rule, wanted: bool) -> Vec<Example> {
        let nodes = entry.and_then(|it| self.report.list(it)).unwrap_or_default();
        let example = |node: &Node| {
            let fields = self.report.fields(node, "an example", &["tool", "caller", "args", "origins"])?;
            let anyone = || rule.caller.as_ref().map_or(Principal::local_owner().name, |it| it.as_str().into());
            let origins = match fields.get("origins") {
                Some(entry) => {
                    let read = serde_json::from_value(entry.value.to_value(&Expected::default()));
                    self.report
                        .ok(entry.place, read.map_err(|_| "an origin is `words`, `tool` or `model`".to_owned()))?
                }
                None => Default::default(),
            };
            let example = Example {
                origins,
                tool: self.string(fields, "tool").unwrap_or_else(|| rule.pattern().into()),
                caller: self.string(fields, "caller").unwrap_or_else(anyone),
                args: fields.get("args").map_or_else(|| json!({}), |it| it.value.to_value(&Expected::default())),
            };
            if rule.matches_example(&example) == wanted {
                return Some(example);
            }
            let message =
                if wanted { "the rule does not match this example" } else { "the rule matches this counterexample" };
            self.report.fail(node.place, message, "mend the rule, or give the call's `tool`, `caller` and `args`")
        };
        nodes.iter().filter_map(example).collect()
    }
}

/// Refuses a list that is written as one name: it would never match, and a deny that never matches allows.
fn one_glob<'a>(glob: &'a str, what: &str, several: &str) -> Result<&'a str, String> {
    let glob = glob.trim();
    if glob.contains(|c: char| c.is_whitespace() || c == '|') || (glob.contains(',') && !glob.contains('{')) {
        return Err(format!("{} can match no {what}; write several as `{several}`", cited(glob)));
    }
    Ok(glob)
}
