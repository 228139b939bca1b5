//! What an argument is for, as far as its name, type and description tell.

use sayso_text::{among, name_parts};

use crate::slot::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Email,
    Phone,
    Channel,
    /// A recipient, in whatever form the tool takes.
    Person,
    Url,
    Path,
    /// The folder that the tool works in.
    Root,
    Zone,
    Clock,
    Date,
    Moment,
    /// Running text, which may be an earlier result.
    Content,
    Title,
    Query,
    Number,
    Flag,
    Choice,
    Name,
    /// An object of no known shape.
    Opaque,
}

/// Which end of a move, a conversion or a replacement an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Target,
}

impl Slot {
    pub(super) fn role(&self, about: &[String]) -> Role {
        let described = name_parts(&self.description);
        let says = |words: &str| described.iter().take(12).any(|word| among(word, words));
        let tool_says = |words: &str| about.iter().any(|word| among(word, words));
        let ends = |words: &str| self.words.last().is_some_and(|word| among(word, words));
        let format = self.schema["format"].as_str().unwrap_or_default();
        let is_end = self.words.len() == 1 && ends("to|from|source|destination|src|dest|dst|target");
        let is_recipient = ends("to|cc|bcc|recipient|recipients|receiver|attendees|invitees")
            || self.is("recipient|to") && ends("id|address|addresses");
        match () {
            () if !self.choices.is_empty() => Role::Choice,
            () if self.has_type("boolean") => Role::Flag,
            () if self.has_type("number") || self.has_type("integer") => Role::Number,
            () if self.has_type("object") || self.has_type("array") => Role::Opaque,
            () if self.is("timezone|tz") || self.is("time") && self.is("zone") => Role::Zone,
            () if format == "email" || ends("email|emails") || self.is("email") && ends("address|addresses") => {
                Role::Email
            }
            () if self.is("phone|mobile") => Role::Phone,
            () if among(format, "uri|url") || ends("url|urls|uri|link|href|endpoint") => Role::Url,
            () if self.is("channel") && !self.is("type") => Role::Channel,
            () if self.is("repo|repository|project|working|workspace|root") && ends("path|dir|directory")
                || ends("cwd|workdir") =>
            {
                Role::Root
            }
            () if ends("path|paths|file|files|filename|filepath|dir|directory|folder|attachment|attachments")
                || self.is("file") && ends("name") =>
            {
                Role::Path
            }
            () if is_end
                && (says("path|file|folder")
                    || described.is_empty() && tool_says("file|files") && !tool_says("email|mail")) =>
            {
                Role::Path
            }
            () if is_recipient && says("phone|mobile") => Role::Phone,
            () if is_recipient && (says("email|mail") || tool_says("email|emails|mail|gmail|smtp")) => Role::Email,
            () if is_recipient && tool_says("sms") => Role::Phone,
            () if is_recipient && (!ends("to") || tool_says("send|sends|message|post|invite|share")) => Role::Person,
            () if format == "date-time" || self.is("datetime|timestamp") => Role::Moment,
            () if format == "date" || ends("date|day|due") => Role::Date,
            () if ends("time|start|end|when") && says("iso|rfc|datetime|date") => Role::Moment,
            () if ends("when") => Role::Moment,
            () if format == "time" || ends("time") => Role::Clock,
            () if ends("subject|title|headline|heading") => Role::Title,
            () if ends("query|q|pattern|keyword|keywords|term|terms|search") => Role::Query,
            () if ends(
                "body|text|content|contents|message|msg|note|notes|comment|description|summary|observations|markdown|caption|prompt",
            ) =>
            {
                Role::Content
            }
            () => Role::Name,
        }
    }

    pub(super) fn side(&self) -> Option<Side> {
        match () {
            () if self.is("from|source|src|base|old|origin|start|departure|sender") => Some(Side::Source),
            () if self.is("to|target|destination|dest|dst|new|end|arrival") => Some(Side::Target),
            () => None,
        }
    }
}
