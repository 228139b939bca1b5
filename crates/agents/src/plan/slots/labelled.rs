//! Values that the person labelled: `subject: Hi`, `with the message "fix"`, `called Atlas`, `saying we are live`.

use std::ops::Range;

use super::names::GENERIC;
use super::{Form, Role, Slot, from_answer};
use crate::plan::text::lexicon::{Act, PREPOSITIONS, PRONOUNS, RESULTS, SAYING, listed};
use crate::plan::text::token::{Kind, Token};

/// A label, the words that it takes up, and the slot that it names.
type Label<'a> = (Range<usize>, &'a Slot);

impl<'a> Form<'a> {
    /// Takes a JSON object whose keys are all arguments.
    pub(super) fn take_json(&mut self) {
        let properties = &self.profile.tool.input_schema["properties"];
        let arguments = |token: &Token| {
            let value = sayso_core::bounds::read(&token.text).ok().filter(|_| token.kind == Kind::Json)?;
            value.as_object()?.keys().all(|key| properties.get(key).is_some()).then_some(value)
        };
        if let Some(args) = self.words.take_first(|token| arguments(token).is_some()).as_ref().and_then(arguments) {
            self.filling.args = args;
            self.filling.placed += 1;
        }
    }

    /// Takes an unquoted SQL statement, whose own words would otherwise be read as English.
    pub(super) fn take_statement_in_sql(&mut self) {
        let slot = self.first_empty(|slot| slot.is("sql") || slot.role == Role::Query && self.profile.describes("sql"));
        let start = self
            .words
            .position(|token| token.is("select|insert|update|delete"))
            .filter(|_| self.words.has("from|into|set"));
        if let Some((slot, start)) = slot.zip(start) {
            let place = self
                .words
                .find("on the|in the|against the|on my|in my")
                .map(|place| place.start)
                .filter(|place| *place > start);
            let statement = self.words.take_value(start..place.unwrap_or(self.words.len()));
            self.place(slot, statement);
        }
    }

    pub(super) fn take_labelled(&mut self) {
        let mut labels: Vec<Label<'a>> = Vec::new();
        let mut at = 0;
        while at < self.words.len() {
            // Running text ends only at a label that is unmistakable.
            let in_text = labels.last().is_some_and(|(label, slot)| {
                slot.role == Role::Content && !self.words.get(label.end).is_some_and(Token::is_quoted)
            });
            let fresh = self.empty(|slot| labels.iter().all(|(_, taken)| *taken != slot));
            let label = fresh.iter().find_map(|slot| Some((self.label_at(at, slot, in_text)?, *slot)));
            let label = label.or_else(|| self.cue_at(at, &fresh).filter(|_| !in_text));
            at = label.as_ref().map_or(at + 1, |(label, _)| label.end);
            labels.extend(label);
        }
        let ends: Vec<_> = labels.iter().skip(1).map(|(label, _)| label.start).chain([self.words.len()]).collect();
        for ((label, slot), end) in labels.into_iter().zip(ends) {
            let value = self.value_from(label.end, end, slot);
            let first = self.words.get(value.start);
            let refers = value.len() <= 2
                && value
                    .clone()
                    .all(|at| self.words.is(at, PRONOUNS) || self.words.is(at, RESULTS) || self.words.is(at, "the"));
            if first.is_some() && !value.is_empty() && slot.role == Role::Content && refers {
                self.words.mark(label);
                self.filling.described = Some((slot.name(), self.words.take_value(value)));
                continue;
            }
            let mut trial = self.words.clone();
            let text = trial.take_value(value.clone());
            if let Some(read) = from_answer(slot, &text, self.known).filter(|_| !value.is_empty()) {
                self.words.mark(label.start..value.end);
                self.place(slot, read);
            }
        }
    }

    /// The words at `at` that name `slot` as a label.
    fn label_at(&self, at: usize, slot: &Slot, strictly: bool) -> Option<Range<usize>> {
        let aliases = match slot.role {
            Role::Title => "subject line|subject|title",
            Role::Content => "body|message|text|content|contents",
            _ => "",
        };
        let last = slot.words.iter().rfind(|word| !listed(GENERIC, word)).map_or("", String::as_str);
        let last = format!("{last}|{}", if slot.is("name") { "name" } else { "" });
        let singular = slot.key().strip_suffix('s').unwrap_or_default();
        let names = format!("{}|{}|{aliases}|{last}|{singular}", slot.key().to_lowercase(), slot.words.join(" "));
        let name = self.words.phrase_at(at, &names)?;
        if self.words.is(name.end, ":|=") {
            return Some(at..name.end + 1);
        }
        if slot.is("cc|bcc") && self.words.get(name.end).is_some_and(Token::is_address) {
            return Some(name);
        }
        let start = (at.saturating_sub(2)..at).find(|start| {
            self.words.is(*start, "with|and|of|,|set|change")
                && (start + 1 == at || self.words.is(start + 1, "the|a|an"))
        });
        let opens_change = at > 0
            && self.words.skip(self.words.object, "the") == at
            && (self.words.act == Some(Act::Edit) || self.words.verb_is("make|use"));
        let is_said = self
            .words
            .phrase_at(name.end, "should be|should say|must be")
            .or(self.words.phrase_at(name.end, "is").filter(|_| start.is_some() || at <= 1));
        let end = is_said
            .clone()
            .map_or_else(|| name.end + usize::from(self.words.is(name.end, "of|to|as|=")), |said| said.end);
        let value = self.words.get(end)?;
        let is_plain = !self.words.is(at, PREPOSITIONS) && (!value.is(PREPOSITIONS) || is_said.is_some());
        let is_label = match () {
            () if strictly => start.is_some_and(|start| self.words.is(start, "with|and|,")) && slot.role == Role::Title,
            () if value.is_quoted() && end == name.end => true,
            () => start.is_some() || is_said.is_some() || opens_change && self.slots_are_whole(),
        };
        (is_plain && is_label).then(|| start.unwrap_or(at)..end)
    }

    /// Whether the clause is a change to a call, which opens with the name of an argument and names no tool.
    fn slots_are_whole(&self) -> bool {
        !self.profile.answers_to(&self.words.verb)
    }

    /// The words at `at` that introduce a value without naming its slot.
    fn cue_at(&self, at: usize, fresh: &[&'a Slot]) -> Option<Label<'a>> {
        let first = |roles: &[Role]| {
            let fits = |slot: &&&Slot| roles.contains(&slot.role) && (slot.required || slot.role != Role::Name);
            let mut fitting = fresh.iter().filter(fits);
            fitting
                .clone()
                .find(|slot| slot.required && slot.is("name|title|summary"))
                .or(fitting.clone().find(|slot| slot.side.is_none()))
                .or(fitting.next())
                .copied()
        };
        if let Some(cue) = self.words.phrase_at(at, "because") {
            return Some((cue, fresh.iter().find(|slot| slot.is("reason")).copied()?));
        }
        let reports = (matches!(self.words.act, Some(Act::Send | Act::Tell))
            || at > 0 && self.words.is(at - 1, "note"))
            && at > self.words.object
            && self.words.is(at, "that")
            && self.words.get(at + 1).is_some_and(|next| !next.is(PREPOSITIONS));
        let is_statement = fresh.iter().filter(|slot| slot.required && slot.role == Role::Name).count() > 0;
        let text = self.words.phrase_at(at, SAYING).or(self.words.phrase_at(at, "containing"));
        let colon = self.words.is(at, ":") && !is_statement && !self.words.get(at + 1).is_some_and(Token::is_address);
        if let Some(cue) = text.or((reports || colon).then(|| at..at + 1)) {
            let slot = first(&[Role::Content]).or(first(&[Role::Title])).or(first(&[Role::Query]))?;
            return Some((cue.start..self.words.skip(cue.end, ":|,"), slot));
        }
        if let Some(cue) = self.words.phrase_at(at, "titled|entitled") {
            return Some((cue, first(&[Role::Title]).or(first(&[Role::Name]))?));
        }
        let cue = self.words.phrase_at(at, "called|named|and call it|and name it")?;
        Some((cue, first(&[Role::Name, Role::Title, Role::Path, Role::Channel, Role::Query])?))
    }

    /// The value that starts at `start` and ends by `most`.
    fn value_from(&self, start: usize, most: usize, slot: &Slot) -> Range<usize> {
        let words = &*self.words;
        let most = most.min(words.run_end(start));
        let Some(first) = words.get(start).filter(|_| start < most) else { return start..start };
        let is_text = matches!(slot.role, Role::Content | Role::Title | Role::Query) || slot.is("reason");
        if first.is_quoted() && words.get(start + 1).is_none_or(Token::is_filler) || first.kind == Kind::Json {
            return start..start + 1;
        }
        if !is_text && !slot.is_list() && slot.role != Role::Moment && matches!(first.kind, Kind::Clock | Kind::Number)
        {
            return start..start + 1;
        }
        let wants = |role: Role| self.first_empty(|slot| slot.role == role).is_some();
        let said_before = |kind: Kind| (0..start).any(|at| words.token(at).is_some_and(|token| token.kind == kind));
        let is_place = |token: &Token| match token.kind {
            Kind::Email => wants(Role::Email) && !said_before(Kind::Email) && !(0..start).any(|at| words.is(at, "me")),
            Kind::Channel => wants(Role::Channel) && !said_before(Kind::Channel),
            Kind::Path => wants(Role::Path) && !said_before(Kind::Path),
            Kind::Date | Kind::Clock => slot.role != Role::Content,
            _ => false,
        };
        let is_day =
            |at: usize| slot.role != Role::Content && super::typed::date_at(words, at, self.known.now.date()).is_some();
        let stops = |at: &usize| match words.is(*at, PREPOSITIONS) {
            true => !is_text || words.get(at + 1).is_some_and(is_place) || is_day(at + 1),
            false => {
                !is_text && words.is(*at, "and|,|that|who|which") && !slot.is_list()
                    || slot.role == Role::Title && words.is(*at, "\n")
            }
        };
        let end = (start + 1..most).find(stops).unwrap_or(most);
        words.trim(start..end, |token| token.is("and|,|;|\n|with") || end < words.len() && token.is("."))
    }
}
