//! Lists, and which server a name or an address belongs to. On `/mcp`, a tool or a prompt is `server__name`.

use std::collections::HashSet;
use std::time::Duration;

use futures::future::join_all;
use sayso_engine::gateway::{Inquiry, Offering, Reply};
use sayso_text::show;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::exchange::Exchange;
use super::message::{Fault, INTERNAL_ERROR, NO_SUCH_RESOURCE};
use super::stream::Answer;
use super::words;

/// No server's name holds it, so the first one in a name is the one that divides.
const DIVIDER: &str = "__";
const MOST_PAGES: usize = 100;
/// How long a request waits for a server that is starting. Codex allows ten seconds for the handshake and the first list.
const START_WAIT: Duration = Duration::from_secs(4);

impl Exchange {
    /// Those of this endpoint's servers that are up, and whether any other is still starting.
    pub async fn offerings(&self) -> (Vec<(String, Offering)>, bool) {
        let offering = async |server: String| {
            let offering = timeout(START_WAIT, self.endpoint.engine().gateway.offering(&server)).await;
            offering.map(|offering| offering.ok().map(|it| (server, it)))
        };
        let offerings = join_all(self.endpoint.servers().into_iter().map(offering)).await;
        let is_starting = offerings.iter().any(Result::is_err);
        (offerings.into_iter().flatten().flatten().collect(), is_starting)
    }

    /// The server of a tool or a prompt, and its own name for it.
    pub fn locate<'a>(&'a self, name: &'a str) -> Result<(&'a str, &'a str), Fault> {
        let is_known = |(server, _): &(&str, &str)| self.endpoint.engine().config().servers.contains_key(*server);
        let located = self.endpoint.server.as_deref().map(|server| (server, name));
        located.or_else(|| name.split_once(DIVIDER).filter(is_known)).ok_or_else(|| {
            Fault::invalid(format!(
                "nothing is called `{}`; names here are `server{DIVIDER}name`",
                show::clip(name, 200)
            ))
        })
    }

    /// `item` under the name that this endpoint gives it.
    fn renamed(&self, server: &str, mut item: Value) -> Value {
        if let (None, Some(Value::String(name))) = (&self.endpoint.server, item.get_mut("name")) {
            *name = format!("{server}{DIVIDER}{name}");
        }
        item
    }

    fn refuse_cursor(&self) -> Result<(), Fault> {
        let is_first = self.request.params["cursor"].is_null();
        if is_first { Ok(()) } else { Err(Fault::invalid("this list has one page, so it takes no `cursor`")) }
    }

    pub async fn list_tools(&self) -> Answer {
        self.refuse_cursor()?;
        if let Some(server) = &self.endpoint.server {
            self.endpoint.engine().gateway.offering(server).await?;
        }
        let mut tools = Vec::new();
        for (server, offering) in self.offerings().await.0 {
            tools.extend(offering.tools.iter().filter_map(|tool| Some(self.renamed(&server, tool.listed.clone()?))));
        }
        tools.retain(|tool| !self.is_status_tool(tool["name"].as_str().unwrap_or_default()));
        tools.push(words::status_tool(&self.status_tool_name()));
        Ok(json!({ "tools": tools }))
    }

    pub async fn inquire(&self, inquiry: Inquiry) -> Answer {
        let mut params = self.request.params.clone();
        if let Some(server) = &self.endpoint.server {
            return self.pass_on(server, inquiry, params).await;
        }
        if inquiry == Inquiry::Completion {
            let server = match (params["ref"]["name"].as_str(), params["ref"]["uri"].as_str()) {
                (Some(name), _) => {
                    let (server, name) = self.locate(name).map(|(server, name)| (server.to_owned(), json!(name)))?;
                    params["ref"]["name"] = name;
                    server
                }
                (None, Some(uri)) => self.server_of(uri).await?,
                (None, None) => return Err(Fault::invalid("`ref` must name a prompt or a resource template")),
            };
            return self.pass_on(&server, inquiry, params).await;
        }
        self.refuse_cursor()?;
        let items = self.gather(inquiry).await.into_iter();
        let items = items.map(|(server, it)| if inquiry == Inquiry::Prompts { self.renamed(&server, it) } else { it });
        Ok(json!({ list_key(inquiry): items.collect::<Vec<_>>() }))
    }

    async fn pass_on(&self, server: &str, inquiry: Inquiry, params: Value) -> Answer {
        match self.endpoint.engine().gateway.inquire(server, inquiry, params).await {
            Reply::Result { result, .. } => Ok(result),
            Reply::Error(error) => Err(Fault::of(error)),
            Reply::Failed(why) => Err(Fault::new(INTERNAL_ERROR, why)),
            _ => Err(Fault::new(INTERNAL_ERROR, format!("the server `{server}` wants input for a mere list"))),
        }
    }

    async fn servers_with(&self, capability: &str) -> Vec<String> {
        let offerings = self.offerings().await.0.into_iter();
        offerings.filter(|(_, it)| it.capabilities[capability].is_object()).map(|(server, _)| server).collect()
    }

    /// Every page of one list of every server, each item with its server. One that fails does not hide the others.
    async fn gather(&self, inquiry: Inquiry) -> Vec<(String, Value)> {
        let pages = async |server: String| {
            let (mut items, mut params, mut seen) = (Vec::new(), json!({}), HashSet::new());
            for _ in 0..MOST_PAGES {
                let Ok(page) = self.pass_on(&server, inquiry, params).await else { break };
                // A server may give its last page a cursor too, and then repeat itself.
                let new =
                    page[list_key(inquiry)].as_array().into_iter().flatten().filter(|it| seen.insert((*it).clone()));
                items.extend(new.map(|it| (server.clone(), it.clone())));
                let Some(cursor) = page["nextCursor"].as_str().filter(|it| seen.insert(json!(it))) else { break };
                params = json!({ "cursor": cursor });
            }
            items
        };
        let servers = self.servers_with(if inquiry == Inquiry::Prompts { "prompts" } else { "resources" }).await;
        join_all(servers.into_iter().map(pages)).await.concat()
    }

    /// Addresses are left as they are, since results link to them. So on `/mcp` a resource belongs to the server that
    /// lists it, or else to the one whose template has the longest start in common with it.
    pub async fn server_of(&self, uri: &str) -> Result<String, Fault> {
        if let Some(server) = &self.endpoint.server {
            return Ok(server.clone());
        }
        if let [only] = &self.servers_with("resources").await[..] {
            return Ok(only.clone());
        }
        let (resources, templates) = tokio::join!(self.gather(Inquiry::Resources), self.gather(Inquiry::Templates));
        let listed = resources.into_iter().find(|(_, it)| it["uri"] == uri).map(|(server, _)| server);
        let fit = |(server, template): (String, Value)| {
            let start = template["uriTemplate"].as_str()?.split('{').next()?;
            uri.starts_with(start).then_some((start.len(), server))
        };
        listed.or_else(|| templates.into_iter().filter_map(fit).max().map(|(_, server)| server)).ok_or_else(|| {
            let why = "no server lists that resource; read it at `/mcp/SERVER`";
            Fault::new(NO_SUCH_RESOURCE, why).with_data(json!({ "uri": uri }))
        })
    }
}

fn list_key(inquiry: Inquiry) -> &'static str {
    match inquiry {
        Inquiry::Prompts => "prompts",
        Inquiry::Resources => "resources",
        Inquiry::Templates => "resourceTemplates",
        Inquiry::Completion => "completion",
    }
}
