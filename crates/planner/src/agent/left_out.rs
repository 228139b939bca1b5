//! Finds the names, numbers and quotations of a request that no call uses.

use sayso_text::{Kind, dates, is_stop_word, numerals, show, stems, tokenise};
use sayso_workflow::agent::Call;

use super::Round;
use super::evidence::Source;

const MOST_LISTED: usize = 8;

/// What the person gave, and is in none of the calls so far.
#[derive(Default)]
pub(super) struct Unused {
    /// Figures, quotations and addresses, which a call would hold as they are.
    pub values: Vec<String>,
    /// A call may well spell these otherwise.
    pub names: Vec<String>,
}

impl Round<'_> {
    pub(super) fn unused(&self, proposed: &[Call]) -> Unused {
        let calls = sayso_workflow::agent::calls(&self.task.so_far).map(|(call, _)| call).chain(proposed);
        let used = calls.map(|call| format!("{} {}\n", call.tool, show::readable(&call.args))).collect();
        let (used, request) = (Source::new(used), self.task.request.as_str());
        let is_spelt = |text: &str| used.has(text) || stems(text).iter().any(|stem| used.stems().contains(stem));
        // The parts of a date or a time are respelt in too many ways to follow.
        let has_time = used.text.contains(':') && !dates(&used.text, self.now.date()).is_empty();
        let mut unused = Unused::default();
        let tokens = tokenise(request);
        for (at, token) in tokens.iter().enumerate() {
            let opens =
                at.checked_sub(1).is_none_or(|before| tokens[before].kind == Kind::Mark && !tokens[before].is(","));
            let is_used_number =
                || numerals(&token.text).iter().flat_map(|it| &it.readings).any(|it| used.has_number(*it));
            let is_calendar =
                sayso_text::calendar::month(&token.word).or(sayso_text::calendar::weekday(&token.word)).is_some();
            let list = match token.kind {
                Kind::Number if !is_used_number() && !has_time && !used.has(&token.text) => {
                    // `5 million` is one number.
                    let mut whole = numerals(request).into_iter().filter(|it| it.span.contains(&(token.span.end - 1)));
                    if whole.any(|it| it.readings.iter().any(|it| used.has_number(*it))) {
                        continue;
                    }
                    &mut unused.values
                }
                Kind::Quote | Kind::Code if !is_spelt(&token.text) => &mut unused.values,
                _ if token.is_address()
                    && !used.has(token.text.trim_start_matches(['#', '@']).trim_end_matches('/')) =>
                {
                    &mut unused.values
                }
                Kind::Word if !opens && token.text.starts_with(char::is_uppercase) && !is_calendar => {
                    if is_stop_word(&token.word) || token.word.contains('\'') || is_spelt(&token.text) {
                        continue;
                    }
                    &mut unused.names
                }
                _ => continue,
            };
            if list.len() < MOST_LISTED && !list.contains(&token.text) {
                list.push(token.text.clone());
            }
        }
        unused
    }
}

impl Unused {
    /// The line for a card, if there is anything to say.
    pub fn line(&self) -> Option<String> {
        let all: Vec<_> = self.values.iter().chain(&self.names).map(|it| format!("“{}”", show::clip(it, 60))).collect();
        (!all.is_empty()).then(|| format!("{}: in no call so far.", all.join(", ")))
    }
}
