//! Values that are plainly one argument's, even an optional one's, and so are no evidence for another.

use sayso_text::show;

use super::Search;
use crate::missing::needs::{Argument, Need};
use crate::missing::role::{Role, Side};
use crate::missing::words::Word;

/// What may stand between a label and its value.
const LINKS: &str = "is|:|=|of|as|be|should|to|named|called|id|name";

impl Search<'_> {
    /// "version 5", "25 years", "from Oslo", "$700", "on NASDAQ".
    pub(super) fn take_labelled(&mut self, argument: &Argument) -> bool {
        let others = || self.form.arguments.iter().filter(|it| !std::ptr::eq(*it, argument));
        let is_label = |stem: &&String| *stem != "name" && *stem != "id" && others().all(|it| !it.stems.contains(stem));
        let labels: Vec<_> = argument.stems.iter().filter(is_label).cloned().collect();
        let is_unit = |stem: &&String| others().all(|it| !it.stems.contains(stem) && !it.described.contains(stem));
        let units: Vec<_> = argument.described.iter().filter(is_unit).chain(&labels).cloned().collect();
        let choices = argument.slot.choices.iter().map(|it| sayso_text::stems(&show::readable(it)));
        let examples = argument.examples().filter(|stems| stems.iter().all(|stem| !self.form.says(stem)));
        let known: Vec<_> = choices.chain(examples.filter(|_| argument.slot.required)).collect();
        let has_twin = others().any(|it| it.need == argument.need && it.side.is_some() && it.side != argument.side);
        let side =
            argument.side.filter(|_| has_twin).map_or("", |side| if side == Side::Source { "from" } else { "to|into" });
        self.take(|it, at, word| {
            let words = it.words;
            let is_labelled = words.before_all(at, LINKS).has_stem_in(&labels);
            let is_placed = is_labelled || words.after(at, 1).has_stem_in(&labels) || words.lead(at).is(side);
            let is_own = match argument.need {
                Need::Clock | Need::When | Need::Choice => false,
                Need::Number => {
                    word.is_number
                        && (words.unit(at).has_stem_in(&units) && !argument.slot.is_list() || has_sign(word, argument))
                        || word.has_digit && is_labelled
                }
                // "My flight to Oslo" has no flight number.
                Need::Id if words.before(at, 1).is("to|of") && word.is_capital && !word.has_digit => false,
                Need::Nothing | Need::Id => is_labelled && (it.is_named(at) || word.is_number),
                Need::Content => is_labelled && it.is_named(at) || argument.slot.required && it.is_only_quotation(word),
                Need::Place => {
                    it.is_named(at) && is_placed
                        || it.is_novel(at) && !words.is_careful() && words.before(at, 1).is(side)
                }
                _ => it.is_named(at) && is_placed,
            };
            is_own || !word.stems.is_empty() && known.contains(&word.stems)
        })
    }

    /// Whether the request holds one of the description's examples, in any number of words.
    pub(super) fn has_example(&self, argument: &Argument) -> bool {
        let is_said = |stem: &String| self.any(|_, word| word.stems.contains(stem));
        argument.examples().any(|stems| !stems.iter().all(|stem| self.form.says(stem)) && stems.iter().all(is_said))
    }

    /// The one quoted phrase is the text, unless the tool also wants a title.
    fn is_only_quotation(&self, word: &Word) -> bool {
        word.is_quoted
            && word.text.contains(' ')
            && self.words.iter().filter(|it| it.is_quoted).count() == 1
            && self.form.required().any(|it| it.role == Role::Content)
            && self.form.required().all(|it| it.role != Role::Title)
    }
}

/// Whether the way in which a number is written says that it is this argument.
fn has_sign(number: &Word, argument: &Argument) -> bool {
    let is_year = number.text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    is_year && argument.slot.is("year")
        || number.text.starts_with(['$', '€', '£']) && argument.slot.is("price|cost|budget|principal")
        || number.text.ends_with('%') && argument.slot.is("rate|percent|percentage")
}
