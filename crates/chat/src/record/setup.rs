//! How this Sayso is set up: its gate, tools and workflows.

use std::collections::BTreeMap;

use sayso_answer::record::{Setup, mentions};
use sayso_engine::Error;
use sayso_models::{ModelKind, ModelRole};
use serde_json::Value;

use crate::turn::ActiveTurn;

impl ActiveTurn {
    pub async fn describe_rules(&self, about: &[String]) -> Result<String, Error> {
        let policy = self.engine().rules.policy().await?;
        let (rules, gate) = (&policy.rules, policy.gate(&self.by.name, jiff::Timestamp::now()));
        let mut text = String::from(
            "The gate is on, and nothing said in chat can turn it off. Look-ups and messages to you are allowed; \
             every other call asks a person first, unless a rule says otherwise.",
        );
        if rules.is_empty() {
            text += "\nThere are no rules in sayso.toml.";
        } else {
            text += "\nThe rules, of which the strictest match wins:";
            text.extend(rules.iter().map(|rule| format!("\n  {rule}")));
        }
        let grants = self.engine().grants.list(&self.by).await.unwrap_or_default();
        text.extend(
            grants.iter().filter(|it| !it.void).map(|it| format!("\nGranted to {}: {}", it.grant.caller, it.text)),
        );
        if policy.paused {
            text += "\nEvery effect is paused.";
        }
        if about.is_empty() {
            return Ok(text);
        }
        let catalog = self.engine().settings.catalog_soon().await;
        let scored: Vec<_> = catalog.tools().map(|tool| (mentions(about, &tool.name), tool)).collect();
        let best = scored.iter().map(|(score, _)| *score).max().unwrap_or(0);
        for (_, tool) in scored.into_iter().filter(|(score, _)| *score == best && best > 0).take(5) {
            let ruling = gate.foresee(tool, &Value::Null);
            text += &format!("\nFor {}: {}, because {}.", tool.name, ruling.verdict.as_str(), ruling.reason);
        }
        Ok(text)
    }

    pub fn describe_model(&self) -> String {
        let models = self.engine().models();
        match models.kind(ModelRole::Answerer) {
            ModelKind::None => "No model is set, so I do only what code can.".into(),
            _ => format!("The model is {}.", models.describe(ModelRole::Answerer)),
        }
    }

    pub fn describe_setup(&self, setup: Setup) -> String {
        match setup {
            Setup::Tools => "Tools come from MCP servers. `sayso mcp add NAME -- COMMAND` adds one, with no \
                 restart, and so does this in sayso.toml in Sayso's home:\n  \
                 [servers.NAME]\n  command = \"…\"    # or url = \"https://…\"\n\
                 To send email, fill in `[email]` there with `host` and `from`. `sayso doctor` checks the file."
                .into(),
            Setup::Rules => "The gate cannot be turned off, and nothing said in chat changes it. The owner can let \
                 one tool through with a rule in sayso.toml:\n  \
                 [[rules]]\n  tool = \"files.write\"\n  verdict = \"allow\"    # or ask, or deny"
                .into(),
            Setup::Model => format!(
                "{} To change it, set `provider` under `[model]` in sayso.toml to `embedded`, `openai`, `anthropic`, \
                 `gemini` or `ollama`, and restart.",
                self.describe_model()
            ),
            Setup::Schedules => {
                "`/schedules` lists them with their ids, and `/schedule pause|resume|remove ID` changes one.".into()
            }
            Setup::Surroundings => format!(
                "The workspace is {}, and the time zone is {}.",
                self.workspace().display(),
                self.zone().iana_name().unwrap_or("the system's")
            ),
        }
    }

    pub async fn list_tools(&self) -> String {
        let catalog = self.engine().settings.catalog_soon().await;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (group, name) in catalog.tools().filter_map(|tool| tool.name.split_once('.')) {
            groups.entry(group).or_default().push(name);
        }
        let line = |(group, names): (&str, Vec<&str>)| match names.split_at_checked(24) {
            Some((first, rest)) if !rest.is_empty() => {
                format!("\n  {group}: {}, and {} more", first.join(", "), rest.len())
            }
            _ => format!("\n  {group}: {}", names.join(", ")),
        };
        let down = catalog.down().map(|(server, why)| format!("\n  {server} is down: {why}"));
        format!("The tools:{}", groups.into_iter().map(line).chain(down).collect::<String>())
    }

    pub async fn list_workflows(&self) -> String {
        let files = self.engine().workflows.list().await;
        if files.is_empty() {
            return "There are no saved workflows. `save` at a plan makes one.".into();
        }
        let line = |file: sayso_engine::WorkflowFile| match (file.error, file.description) {
            (Some(error), _) => format!("\n  {} is broken: {}", file.name, error.lines().next().unwrap_or_default()),
            (None, Some(description)) => format!("\n  {}: {description}", file.name),
            (None, None) => format!("\n  {}", file.name),
        };
        format!("Saved workflows:{}", files.into_iter().map(line).collect::<String>())
    }
}
