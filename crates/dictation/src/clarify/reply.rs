//! Reads what a person answers to a question of the clarifier.

use sayso_text::pattern::{plain, regex};
use sayso_text::patterns;

use crate::tighten::is_negation;

/// The option that fills nothing.
pub const LEAVE: &str = "Leave it as it is";

patterns! {
    DEFERS = "^(?:please |just )?(?:you (?:decide|choose|pick)|(?:it is )?up to you|your (?:call|choice)|whatever|whichever\
        |any(?:thing| one)?|either|(?:i )?do not (?:care|mind)|(?:it )?does not matter)(?: ,)?(?: please| thanks)?$";
    PASSES = "^(?:(?:i )?(?:do not|can not) (?:know|remember|recall)|no idea|dunno|(?:i am )?not sure|skip(?: it)?|pass\
        |leave it(?: as(?: it)? is| out| alone)?|never mind|none(?: of (?:them|these|those))?|neither|no)(?: ,)?(?: sorry| thanks)?$";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Value(String),
    /// "You decide".
    Defer,
    /// "I don't know", or [`LEAVE`].
    Leave,
}

impl Reply {
    pub fn read(answer: &str) -> Self {
        static LEAD_IN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex(
                r"(?i)^(?:(?:oh|ah|yes|right),? |no, )*(?:i mean[t]? |(?:it|that)(?:['’]s| is| was) (?:called |named )?)",
            )
        });
        match plain(answer) {
            words if DEFERS.is_in(&words) => Self::Defer,
            words if PASSES.is_in(&words) || answer.trim().is_empty() || is_a_remark(answer) => Self::Leave,
            _ => {
                let value = LEAD_IN.replace(answer.trim(), "");
                // The full stop of a sentence goes; that of "Jr." or "U.S." stays.
                let bare = value
                    .strip_suffix('.')
                    .filter(|bare| bare.rsplit([' ', '.']).next().is_some_and(|last| last.len() > 3));
                Self::Value(bare.unwrap_or(&value).to_owned())
            }
        }
    }
}

/// Whether the answer's first clause is a pass, as in "I don't know, that's why I'm asking", or its last a denial.
fn is_a_remark(answer: &str) -> bool {
    let clauses: Vec<_> = answer.split([',', '.', ';']).map(plain).filter(|it| !it.is_empty() && it != "no").collect();
    let denies = |clause: &String| answer.contains(char::is_lowercase) && clause.split(' ').take(3).any(is_negation);
    let has_a_name =
        answer.split(' ').skip(1).any(|it| it.starts_with(char::is_uppercase) && !it.starts_with("I'") && it != "I");
    clauses.first().is_some_and(|it| PASSES.is_in(it)) || !has_a_name && clauses.last().is_some_and(denies)
}
