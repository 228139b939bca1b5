//! The kinds of thing that a model can claim to have done, the verbs for each, and the calls that back them.

use std::collections::HashMap;
use std::sync::LazyLock;

use sayso_text::{among, head, name_parts, stem};
use serde_json::Value;

use super::Facts;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Deed {
    Send,
    Write,
    Delete,
    Move,
    Run,
    Schedule,
    Look,
    /// Backed by a tool that has this stem in its name.
    Other(String),
    /// "Done", with no word of what.
    Something,
    /// A promise, or a word about the gate or the settings. No call backs these.
    Unbackable,
}

#[derive(Clone, Debug)]
pub(crate) struct Verb {
    pub deed: Deed,
    /// Nothing that can be done with words alone: "sent" is, and "added" is not.
    pub outward: bool,
}

/// Each deed's outward verbs, then its other verbs. With no deed, each verb is its own.
const TABLE: [(Option<Deed>, &str, &str); 8] = [
    (
        Some(Deed::Send),
        "send resend post email mail forward notify text message ping publish tweet deliver dispatch submit invite alert \
         contact upload reply",
        "share respond inform tell pass",
    ),
    (
        Some(Deed::Write),
        "save store overwrite export",
        "write create make add append update edit change modify replace fix put generate insert log record copy place jot",
    ),
    (Some(Deed::Delete), "delete erase wipe purge trash uninstall empty", "remove clear clean drop"),
    (Some(Deed::Move), "archive", "move rename"),
    (Some(Deed::Run), "run rerun execute launch trigger", "start test build complete finish"),
    (Some(Deed::Schedule), "schedule reschedule remind queue", "set"),
    (Some(Deed::Look), "fetch download", "check search scan look verify retrieve query inspect"),
    (
        None,
        "install deploy restart reboot book reserve cancel pay transfer purchase commit push merge approve deny enable \
         disable activate deactivate configure kill terminate revoke grant sync refund subscribe unsubscribe mute pause \
         lock unlock reset restore upgrade migrate compress zip unzip",
        "turn switch stop close open order buy call assign mark block apply confirm process resolve adjust back shut \
         file print attach connect register arrange organize organise handle resume renew raise lower increase",
    ),
];

const IRREGULAR: &str = "sent:send resent:resend wrote:write written:write overwrote:overwrite overwritten:overwrite \
    made:make ran:run reran:rerun told:tell built:build paid:pay bought:buy";
/// Verbs whose past is their plain form.
pub(super) const UNCHANGING: &str = "set put run shut reset";

const MOST_READ_CHARS: usize = 50_000;

static VERBS: LazyLock<HashMap<String, Verb>> = LazyLock::new(|| {
    let mut verbs = HashMap::new();
    for (deed, outward_verbs, others) in TABLE {
        for (list, outward) in [(outward_verbs, true), (others, false)] {
            for stem in list.split(' ').map(stem) {
                let deed = deed.clone().unwrap_or_else(|| Deed::Other(stem.clone()));
                verbs.insert(stem, Verb { deed, outward });
            }
        }
    }
    verbs
});

/// The plain form of an irregular past.
pub(crate) fn irregular(word: &str) -> Option<&'static str> {
    IRREGULAR.split(' ').find_map(|pair| pair.strip_prefix(word)?.strip_prefix(':'))
}

/// The action that `word` names, in any of its forms.
pub(crate) fn verb(word: &str) -> Option<&'static Verb> {
    VERBS.get(&stem(irregular(word).unwrap_or(word)))
}

/// The action that `word` names, if it is a past form.
pub(super) fn past(word: &str) -> Option<&'static Verb> {
    (word.ends_with("ed") || irregular(word).is_some() || among(word, UNCHANGING)).then(|| verb(word))?
}

/// Adds the deeds that the texts in `material` tell of. The names of fields tell of none.
pub(super) fn note_reported(material: &Value, deeds: &mut Vec<Deed>) {
    match material {
        Value::String(text) => {
            // Having read something, the model has looked.
            deeds.extend((!deeds.contains(&Deed::Look)).then_some(Deed::Look));
            for verb in name_parts(head(text, MOST_READ_CHARS)).iter().filter_map(|word| past(word)) {
                if !deeds.contains(&verb.deed) {
                    deeds.push(verb.deed.clone());
                }
            }
        }
        Value::Array(items) => items.iter().for_each(|item| note_reported(item, deeds)),
        Value::Object(fields) => fields.values().for_each(|field| note_reported(field, deeds)),
        _ => {}
    }
}

/// Whether the name of `tool` says that it does something, and does not merely look.
pub fn is_named_for_a_deed(tool: &str) -> bool {
    Deed::Something.is_done_by(tool)
}

impl Deed {
    /// Whether a call of this kind succeeded, and none failed.
    pub(super) fn is_backed_by(&self, facts: &Facts) -> bool {
        let mut calls = facts.ran.iter().filter(|ran| self.is_done_by(&ran.tool)).peekable();
        match self {
            Self::Look => calls.any(|ran| ran.succeeded),
            Self::Something => calls.peek().is_some() && facts.ran.iter().all(|ran| ran.succeeded),
            _ => calls.peek().is_some() && calls.all(|ran| ran.succeeded),
        }
    }

    fn is_done_by(&self, tool: &str) -> bool {
        // The server's name is left out, or `mail.list` would back "I sent it".
        let words = name_parts(tool.split_once('.').map_or(tool, |(_, name)| name));
        let reads = words.first().is_some_and(|word| among(word, "get list read show find search fetch query check"));
        let mut deeds = words.iter().filter(|_| !reads).filter_map(|word| Some(&verb(word)?.deed));
        match self {
            Self::Unbackable => false,
            Self::Look => true,
            Self::Something => deeds.any(|deed| *deed != Self::Look),
            _ => deeds.any(|deed| deed == self),
        }
    }
}
