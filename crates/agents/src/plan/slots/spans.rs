//! Values that show nothing of what they are: quotations, names, and the words that are left.

use std::ops::Range;

use serde_json::Value;

use super::{Form, Recent, Role, Side, Slot};
use crate::plan::text::lexicon::{Act, DETERMINERS, PREPOSITIONS, PRONOUNS, RESULTS};
use crate::plan::text::token::{Kind, Token};
use crate::plan::text::words::{Words, capitalised};

/// Words that say that there is a value, and not what it is.
pub(super) const VAGUE: &str = "something|someone|somebody|stuff|thing|things|message|note|email|mail|text|line|update|changes|\
    file|folder|name|item|entry|quick|short|little|brief|uncommitted|files|details|local|only|exist";

/// The old and the new text in "replace OLD with NEW".
pub fn replacement(words: &mut Words) -> Option<(String, String)> {
    let nouns = "the|word|words|text|variable|function|typo|string|phrase|every|all|each|occurrence|occurrences|instance|instances|of|from";
    // In "change the port from 80 to 8080", the words before "from" only say what the text is.
    let from =
        words.find("from").map(|cue| cue.start).filter(|at| words.is(at + 2, "to") && words.is(words.object, "the"));
    let start = words.skip(from.or(words.free().map(|(at, _)| at).find(|at| *at >= words.object))?, nouns);
    let end = words.run_end(start);
    let middle = (start + 1..end).find(|at| words.is(*at, "with|by|to|for|into"))?;
    let new = words.skip(middle + 1, "the|word|text").min(end - 1).max(middle + 1)..end;
    words.get(new.start)?;
    words.mark(words.object.min(start)..new.start);
    Some((words.take_value(start..middle), words.take_value(new)))
}

impl<'a> Form<'a> {
    /// Uses up the words that name the tool: its server wherever it stands, and its nouns where they are an object.
    pub(super) fn take_own_words(&mut self) {
        let free: Vec<_> = self.words.free().filter(|(_, token)| token.kind == Kind::Word).map(|(at, _)| at).collect();
        if self.words.act.is_none()
            && self.words.get(self.words.object).is_some_and(|verb| self.profile.describes(&verb.word))
        {
            self.words.mark_one(self.words.object);
        }
        for at in free {
            let Some(token) = self.words.get(at).filter(|token| !token.is_filler()) else { continue };
            let governor = self.words.governor(at, "knowledge");
            let passes =
                |before: usize| self.words.get(before).is_none_or(|token| token.is_filler() || token.is("quick|short"));
            let leads =
                (self.words.object..at).all(passes) && governor.is_none_or(|at| !self.words.is(at, "about|for"));
            let closes =
                self.words.get(at + 1).is_none_or(|next| next.is_filler() || self.profile.describes(&next.word));
            let is_place = governor.is_some_and(|at| self.words.is(at, "in|on|to|from|into|via|of")) && closes;
            let named = self.profile.is_named(&token.word);
            if named && (leads || is_place)
                || is_place
                    && self.profile.describes(&token.word)
                    && !token.is_capitalised()
                    && self.words.is(at - 1, "the|my|knowledge")
            {
                let start = if is_place { governor } else { None };
                let article = (at.saturating_sub(3)..at)
                    .find(|start| (*start..at).all(|at| self.words.is(at, "a|an|the|my|new|quick|short")));
                self.words.mark(start.or(article).unwrap_or(at)..at + 1);
            }
        }
    }

    pub(super) fn take_spans(&mut self, recent: &Recent) {
        self.take_replacement();
        self.take_recipient();
        self.take_quotations();
        self.take_pronoun(recent);
        self.take_statement();
        self.take_governed();
        self.take_rest();
    }

    fn take_replacement(&mut self) {
        let side = |name| self.first_empty(|slot| slot.is(name) && matches!(slot.role, Role::Content | Role::Name));
        if let Some((old, new)) = side("old").zip(side("new")).filter(|_| self.words.act == Some(Act::Edit))
            && let Some(texts) = replacement(self.words)
        {
            self.place(old, texts.0);
            self.place(new, texts.1);
        }
    }

    /// Takes a recipient who is given by name: "email Ann", "to me", "in the general channel".
    fn take_recipient(&mut self) {
        let Some(slot) = self.first_empty(|slot| slot.required && slot.role.is_recipient()) else {
            // In "email me at ann@example.com" and "email Ann (ann@example.com)" the address has been taken.
            if self.slots.iter().any(|slot| slot.role.is_recipient())
                && self.words.get(self.words.object).is_some_and(|t| {
                    t.is("me")
                        || t.is_capitalised()
                            && self.words.token(self.words.object + 1).is_some_and(|t| t.is("(|<|,|at"))
                })
            {
                self.words.mark_one(self.words.object);
            }
            return;
        };
        let words = &*self.words;
        let name_end = |at: usize| {
            (at + 1..at + 3).find(|at| !words.get(*at).is_some_and(Token::is_capitalised)).unwrap_or(at + 2)
        };
        let is_name = |at: usize| {
            words.get(at).is_some_and(|token| {
                token.kind == Kind::Word && !token.is_filler() && !token.is(VAGUE) && !token.is(RESULTS)
            })
        };
        let cues = if slot.role == Role::Channel { "to|in|on|into" } else { "to|with" };
        let after_cue = words.free().rev().filter(|(_, token)| token.is(cues)).find_map(|(cue, _)| {
            let at = words.skip(cue + 1, "the|my|our|channel");
            let end = name_end(at);
            let closes = words.get(end).is_none_or(|next| next.is_filler() || next.is("channel") || next.is_quoted());
            ((is_name(at) || words.is(at, "me|myself")) && closes).then_some((cue, at..end))
        });
        let object = words.object;
        let is_direct = words.is(object, "me|myself")
            || is_name(object)
                && (words.verb_is("email|e-mail|mail|message|text|dm|tell|ping|notify|invite|call")
                    || words.get(object).is_some_and(Token::is_capitalised)
                        && words.get(object + 1).is_none_or(|next| next.is(DETERMINERS) || next.is_quoted()));
        let direct = is_direct.then(|| (object, object..name_end(object)));
        let Some((start, name)) = (if words.is(object, "me|myself") { direct } else { after_cue.or(direct) }) else {
            return;
        };
        let end = name.end + usize::from(self.words.is(name.end, "channel"));
        self.filling.guessed += 2 * usize::from(
            slot.role == Role::Channel && self.words.get(name.start).is_some_and(Token::is_capitalised),
        );
        let is_role = name.start > 0 && self.words.is(name.start - 1, "my|our|the");
        let name = self.words.take_value(name);
        self.words.mark(start..end);
        let is_me = ["me", "myself"].contains(&name.to_lowercase().as_str());
        if slot.role == Role::Channel && !is_me || slot.role == Role::Person && !is_me && !is_role {
            self.set(slot, name);
        } else {
            self.addressee = Some(if is_me { "me".into() } else { name });
        }
    }

    fn take_quotations(&mut self) {
        while let Some(at) = self.words.position(|token| token.is_quoted() || token.kind == Kind::Json) {
            let order = [Role::Content, Role::Query, Role::Title, Role::Name, Role::Path, Role::Opaque];
            let side = self.side_of(at);
            let mut empty = self.empty(|slot| order.contains(&slot.role) && (slot.required || slot.role != Role::Name));
            // Of two quotations, the first is the title.
            let several = self.words.free().filter(|(_, token)| token.is_quoted()).count() > 1;
            let is_about = self.words.governed_by(at, "about", "").is_some();
            empty.sort_by_key(|slot| {
                let leads = slot.role == Role::Title && (several || is_about) || side.is_some() && slot.side == side;
                (!leads, !slot.required, order.iter().position(|role| *role == slot.role))
            });
            let Some((slot, token)) = empty.first().zip(self.words.get(at)) else { return };
            let parsed = sayso_core::bounds::read(&token.text).ok().filter(|_| slot.role == Role::Opaque);
            let value: Value = parsed.unwrap_or_else(|| token.text.clone().into());
            self.words.mark(self.words.governor(at, "").unwrap_or(at)..at + 1);
            self.set(slot, value);
        }
    }

    /// Reads "it" as the file or the name that came before.
    fn take_pronoun(&mut self, recent: &Recent) {
        let everything = self.words.find("everything|all");
        let refers = self.words.has(PRONOUNS) || self.words.unread().is_empty();
        let wants_text = self.first_empty(|slot| slot.required && slot.role == Role::Content).is_some();
        if let Some(slot) = self.first_empty(|slot| slot.required && slot.role == Role::Path) {
            match (everything, recent.paths.as_slice()) {
                (Some(range), _) if slot.is_list() => {
                    self.words.mark(range);
                    self.words.take("files|changes");
                    self.place(slot, ".");
                }
                (_, [only]) if refers && !wants_text => self.set(slot, only.as_str()),
                (_, several @ [_, ..]) if refers && slot.is_list() => self.set(slot, several),
                _ => {}
            }
        } else if let Some((slot, name)) =
            self.first_empty(|slot| slot.required && slot.role == Role::Name).zip(recent.name.clone())
            && self.words.has("it")
            && self.words.unread().is_empty()
            && self.words.act != Some(Act::Create)
        {
            self.set(slot, name);
        }
    }

    /// Reads "Priya works at Acme" as a subject, what is said of it, and perhaps an object.
    fn take_statement(&mut self) {
        let name = |side| self.first_empty(|slot| slot.required && slot.role == Role::Name && slot.side == side);
        let Some(run) = self.meaningful_runs().into_iter().max_by_key(ExactSizeIterator::len) else { return };
        let start = self.words.skip(run.start, "that|:|,|between|about|for|to");
        let is_name = |at: &usize| self.words.get(*at).is_some_and(Token::is_capitalised);
        let subject = start..(start..run.end).find(|at| !is_name(at)).unwrap_or(run.end);
        let object = (subject.end..run.end).rev().take_while(is_name).last().unwrap_or(run.end)..run.end;
        let predicate = self.words.skip(subject.end, ":|,")..object.start;
        if let (Some(from), Some(to), Some(kind)) = (name(Some(Side::Source)), name(Some(Side::Target)), name(None)) {
            if !subject.is_empty()
                && !object.is_empty()
                && predicate.clone().any(|at| self.words.get(at).is_some_and(|t| !t.is_filler()))
            {
                for (slot, range) in [(from, subject), (kind, predicate), (to, object)] {
                    let value = self.words.take_value(range);
                    self.place(slot, value);
                }
            }
        } else if let Some((who, what)) = name(None)
            .filter(|slot| slot.is("name"))
            .zip(self.first_empty(|slot| slot.required && slot.role == Role::Content && slot.is_list()))
        {
            // With no name in front, the subject is whatever comes before "is".
            let copula =
                (start + 1..run.end).find(|at| self.words.is(*at, "is|are|was|has|have|likes|like|prefer|prefers"));
            let subject = if subject.is_empty() { start..copula.unwrap_or(start) } else { subject };
            let said = self.words.skip(subject.end, ":|,")..run.end;
            if !subject.is_empty() && !said.is_empty() && !self.words.is(said.start, PREPOSITIONS) {
                let values = [(who, self.words.take_value(subject)), (what, self.words.take_value(said))];
                values.into_iter().for_each(|(slot, value)| self.place(slot, value));
            }
        }
    }

    /// Takes the values that a preposition assigns: "from release", "to Jonas", "in Paris", "about the outage".
    fn take_governed(&mut self) {
        for cue in 0..self.words.len() {
            let Some(preposition) = self.words.get(cue).filter(|token| token.is(PREPOSITIONS)).cloned() else {
                continue;
            };
            let start = self.words.skip(cue + 1, "the");
            let is_proper = self.words.get(start).is_some_and(Token::is_capitalised);
            let is_word = |slot: &Slot| matches!(slot.role, Role::Name | Role::Path);
            let sided = |side| self.first_empty(|slot| is_word(slot) && slot.side == Some(side));
            let wants_text = self
                .first_empty(|slot| slot.required && matches!(slot.role, Role::Content | Role::Title | Role::Query));
            let place = || {
                self.first_empty(|slot| is_word(slot) && slot.is("location|loc|city|place|country|state|region|area"))
            };
            let slot = match preposition.word.as_str() {
                "about" => self.first_empty(|slot| slot.role == Role::Title),
                _ if wants_text.is_some() && !is_proper && self.empty(|slot| slot.required).len() == 1 => None,
                "from" => sided(Side::Source),
                "as" => self.first_empty(|slot| is_word(slot) && slot.is("type|kind|role|status|state")),
                "to" if is_proper && place().is_some() && sided(Side::Target).is_none() => place(),
                "to" | "into" => sided(Side::Target)
                    .or(self.first_empty(|slot| slot.required && slot.role == Role::Name && wants_text.is_some())),
                "in" | "at" | "near" | "for" if is_proper => place(),
                _ => None,
            };
            let Some(slot) = slot else { continue };
            let stops = |at: &usize| {
                slot.role != Role::Title && (self.words.is(*at, PREPOSITIONS) || self.words.is(*at, "and|that"))
            };
            let end = (start..self.words.run_end(start)).find(stops).unwrap_or(self.words.run_end(start));
            let range = if slot.role == Role::Title {
                self.words.trim(start..end, |token| token.kind == Kind::Mark)
            } else {
                self.bare_name(slot, start..end)
            };
            if range.clone().any(|at| self.words.get(at).is_some_and(|token| !token.is_filler())) {
                self.words.mark(cue..start);
                let value = self.words.take_value(range);
                self.set(slot, if slot.role == Role::Title { capitalised(&value) } else { value });
            }
        }
    }

    /// Gives the words that are left to the one required slot that can take any words.
    fn take_rest(&mut self) {
        let text = self.first_empty(|slot| slot.role == Role::Content).filter(|_| self.profile.act != Some(Act::Other));
        let refers = |run: &Range<usize>| {
            let refers = |at: usize| self.words.is(at, PRONOUNS) || self.words.is(at, RESULTS);
            run.clone().any(refers)
                && run.clone().all(|at| refers(at) || self.words.get(at).is_some_and(Token::is_filler))
        };
        if let Some((slot, run)) = text.zip(self.words.runs().into_iter().find(refers)) {
            let run = self.words.trim(run, |token| token.is(PREPOSITIONS) || token.kind == Kind::Mark);
            self.filling.described = Some((slot.name(), self.words.take_value(run)));
        }
        let order = [Role::Query, Role::Name, Role::Path, Role::Content, Role::Title];
        let mut open = self.empty(|slot| slot.required && order.contains(&slot.role) && !slot.is("type|kind"));
        open.sort_by_key(|slot| order.iter().position(|role| *role == slot.role));
        let names = open.iter().filter(|slot| matches!(slot.role, Role::Name | Role::Query)).count();
        let mut runs = self.meaningful_runs();
        // "List my pods" and "book a cheap room" hold no name for an argument that wants an identifier.
        if open.iter().any(|slot| slot.is("id|uuid")) && names == 1 {
            runs.retain(|run| {
                run.len() <= 2 && !self.words.is(run.start, "my|a|an|for")
                    || run.clone().any(|at| {
                        self.words.get(at).is_some_and(|token| {
                            token.kind != Kind::Word && token.kind != Kind::Mark
                                || token.is_identifier()
                                || token.is_capitalised()
                        })
                    })
            });
        }
        // With several names to find, only as many stretches, in order, say which is which.
        if names > 1 && runs.len() != names {
            return;
        }
        if names <= 1 {
            runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        }
        for (slot, run) in open.into_iter().zip(runs) {
            match slot.role {
                Role::Content => {
                    let run = self.words.trim(run, |token| token.is("to|in|on|with|and|,|:|(|)"));
                    self.filling.described = Some((slot.name(), self.words.take_value(run)));
                }
                Role::Name | Role::Path => self.take_names(slot, run),
                _ => {
                    // In "search the graph for Acme", the words before "for" say where.
                    let is_where = |cue: &usize| {
                        (run.start..*cue).all(|at| {
                            self.words
                                .get(at)
                                .is_some_and(|token| token.is_filler() || self.profile.describes(&token.word))
                        })
                    };
                    let cue = run.clone().find(|at| self.words.is(*at, "for|about")).filter(is_where);
                    let start = self
                        .words
                        .skip(cue.unwrap_or(run.start), "for|about|on|of|to|that|:|,|me|up|anything|everything");
                    let run = self.words.trim(start..run.end, |token| token.is("to|in|on|for|at|,|:"));
                    let value = self.words.take_value(run);
                    self.filling.guessed += 1;
                    self.set(slot, value);
                }
            }
        }
    }

    /// The unused stretches that hold more than talk about the tool.
    fn meaningful_runs(&self) -> Vec<Range<usize>> {
        let tells = |token: &Token| {
            let is_talk = token.is_filler()
                || token.is(VAGUE)
                || token.is(PRONOUNS)
                || token.is(RESULTS)
                || self.profile.is_named(&token.word)
                || self.profile.describes(&token.word)
                    && self.slots.iter().all(|slot| !slot.description.to_lowercase().contains(&token.word))
                    && !token.is_identifier()
                    && self.empty(|slot| slot.required).len() > 1;
            !is_talk || token.is_capitalised() && !token.is_filler()
        };
        self.words
            .runs()
            .into_iter()
            .filter(|run| run.clone().any(|at| self.words.get(at).is_some_and(tells)))
            .collect()
    }

    /// Uses up what is left of the talk about the tool, so that only the words that were not understood remain.
    pub(super) fn take_talk(&mut self) {
        let is_talk = |token: &Token| {
            token.is(VAGUE)
                || token.is(PRONOUNS)
                || token.is("recent|latest|know|should|slack|discord|mcp|named|called")
                || self.profile.describes(&token.word)
        };
        if self.slots.iter().any(|slot| slot.role == Role::Root) || self.profile.is_named("directory") {
            self.words.take("repo|repository|project");
        }
        if self.profile.reads {
            self.words.take("if|when|whether|made");
        }
        while self.words.take_first(is_talk).is_some() {}
    }
}
