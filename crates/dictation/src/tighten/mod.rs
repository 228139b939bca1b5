//! The editor, behind the `tighten` step: a dictation without its filler, repeats and slips, and with all its facts.
//!
//! The tagger says which words go, and the embedded model punctuates speech that came bare. A hosted model
//! rewrites the whole. Whoever edits, the draft must pass the fact check, or the dictation comes back with the reason.

mod amend;
mod corrections;
mod cuts;
mod details;
pub mod eval;
mod facts;
mod lexicon;
mod model;
mod person;
mod punctuate;
mod rule_reading;
mod rules;
mod seams;
mod second_look;
mod text;
mod untagged;
mod values;

use sayso_machine::draft::{Draft, Op};
use sayso_models::prompting::parts;
use sayso_models::{Cx, ModelError, ModelKind, Models};
use sayso_text::show;
use serde_json::{Value, json};

pub use self::amend::{amend, amend_by_model};
use self::cuts::Tagged;
use self::facts::Facts;
pub(crate) use self::lexicon::{is_negation, wants_more};
use self::model::{Failure, ROLE};
use self::rules::Rule;
use self::text::Text;

/// How the note begins that says so.
pub const MODEL_FAILED: &str = "Code edited this alone, because the model failed";
/// About two hours of speech.
const MOST_BYTES: usize = 100_000;
/// A hosted model drops less from a part of this size than from a longer one.
const PART_BYTES: usize = 6_000;
/// A cut of this many words is named on the card, even if it holds no name or number.
const LONG_CUT: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tightened {
    pub text: String,
    /// If not, `text` is the original, and a note says why.
    pub tightened: bool,
    /// Sentences for the person who approves the text.
    pub notes: Vec<String>,
}

/// Does a `tighten` step.
pub async fn step(models: &Models, input: &Value, today: jiff::civil::Date, cx: &Cx) -> Result<Value, String> {
    let given = |key: &str| input.get(key).map(show::readable);
    let source = given("text").filter(|text| !text.trim().is_empty()).ok_or("there is no text to tighten")?;
    let done = tighten(models, &source, &given("instructions").unwrap_or_default(), cx).await;
    let dictated = given("dictated").unwrap_or(source);
    let mut output =
        json!({ "text": done.text, "dictated": dictated, "tightened": done.tightened, "notes": done.notes });
    if let Some(call) = input.get("fills") {
        output["args"] = details::arguments(models, call, &done.text, today, &cx.quiet()).await?;
    }
    Ok(output)
}

pub async fn tighten(models: &Models, source: &str, instructions: &str, cx: &Cx) -> Tightened {
    let mut job = Job { models, cx: cx.quiet(), rules: rules::read(instructions), notes: Vec::new() };
    let draft = if source.len() > MOST_BYTES {
        Err(format!("it is longer than {MOST_BYTES} bytes"))
    } else if models.kind(ROLE) == ModelKind::Hosted {
        job.by_hosted_model(source, instructions).await
    } else {
        job.by_cutting(source).await
    };
    match draft.and_then(|it| if it.trim().is_empty() { Err("nothing would be left of it".into()) } else { Ok(it) }) {
        Ok(mut text) => {
            let unmet =
                job.rules.iter().filter_map(|rule| Some((rule.said.clone(), rule.lay_out(&mut text)?))).collect();
            job.note_unmet(unmet);
            Tightened { text, tightened: true, notes: job.notes }
        }
        Err(why) => {
            let unapplied = if job.rules.is_empty() { "" } else { " No standing instruction was applied." };
            let notes = vec![format!("This is the text as it was dictated, because {why}.{unapplied}")];
            Tightened { text: source.into(), tightened: false, notes }
        }
    }
}

/// The editing of one text. An error is why the original must be used.
struct Job<'a> {
    models: &'a Models,
    cx: Cx,
    rules: Vec<Rule>,
    notes: Vec<String>,
}

impl Job<'_> {
    async fn by_cutting(&mut self, source: &str) -> Result<String, String> {
        let (mut tagged, mut has_model) =
            (Tagged::read(self.models, Text::read(source)).await, self.models.kind(ROLE) == ModelKind::Embedded);
        if has_model {
            second_look::restore_content(self.models, &mut tagged, &self.cx).await;
        }
        let mut text = tagged.clean();
        if has_model && let Err(error) = self.with_small_model(&tagged, &mut text).await {
            self.note(format!("{MODEL_FAILED}: {error}"));
            has_model = false;
        }
        tagged.attach_brackets(&mut text);
        if let Some(error) = &tagged.without_tagger {
            self.note(format!(
                "Only hesitations, repeats and simple corrections were removed, because the tagger is missing: {error}"
            ));
        }
        for words in tagged.doubts() {
            self.note(format!("This may be a correction, and was left as it was said: “{words}”"));
        }
        self.follow_rules(source, &mut text)?;
        self.note_unknown(if has_model {
            "was not applied: it needs a hosted model"
        } else {
            "was not applied: it needs a model"
        });
        Ok(text.to_string())
    }

    async fn with_small_model(&mut self, tagged: &Tagged, text: &mut Text) -> Result<(), ModelError> {
        rule_reading::read_unknown(self.models, &mut self.rules, &self.cx).await?;
        punctuate::by_model(self.models, text, tagged, &self.cx).await
    }

    async fn by_hosted_model(&mut self, source: &str, instructions: &str) -> Result<String, String> {
        let mut draft = String::new();
        for part in parts::split(source, PART_BYTES).into_iter().filter(|part| !part.trim().is_empty()) {
            let tagged = Tagged::read(self.models, Text::read(part)).await;
            let mut text = match model::rewrite(self.models, part, &tagged, instructions, &self.cx).await {
                Ok(text) => text,
                Err(Failure::Check(found)) => {
                    return Err(format!("the model's edit {}, even after a repair", faults(&found)));
                }
                Err(Failure::Model(error)) => {
                    self.notes = vec![format!("{MODEL_FAILED}: {error}")];
                    return self.by_cutting(source).await;
                }
            };
            // The rules that code knows hold whether or not the model followed them.
            self.follow_rules(part, &mut text)?;
            draft += &format!("{text}{}", &part[part.trim_end().len()..]);
        }
        self.note_unknown("was left to the model, and not checked");
        Ok(draft.trim_end().into())
    }

    /// Names what `text` has left out of `source`, and then applies the rules to it, if that keeps its facts.
    fn follow_rules(&mut self, source: &str, text: &mut Text) -> Result<(), String> {
        punctuate::capitalise(text);
        self.note_cuts(source, text);
        let before = text.clone();
        let unmet = self.rules.iter().filter_map(|rule| Some((rule.said.clone(), rule.apply(text)?))).collect();
        self.note_unmet(unmet);
        punctuate::capitalise(text);
        let brought = Text::read(&self.rules.iter().map(Rule::brings).collect::<Vec<_>>().join(". "));
        let [required, before, brought] = [&before.without(&text.withdrawn), &before, &brought].map(Facts::of);
        let found = Facts::of(text).faults(&required, &[&before, &required, &brought]);
        if found.is_empty() { Ok(()) } else { Err(format!("the edit {}", faults(&found))) }
    }

    fn note_cuts(&mut self, source: &str, text: &Text) {
        let kept = Facts::of(text);
        let pieces = Draft::compare("", source, &text.to_string()).changes.into_iter().filter(|it| it.op == Op::Cut);
        let matters = |cut: &Text| cut.len() >= LONG_CUT || kept.lacks_a_value_of(&Facts::of(cut));
        let cuts = pieces.map(|it| Text::read(it.text.trim().trim_end_matches([',', '.']))).filter(matters);
        let cuts: Vec<_> = cuts.map(|cut| format!("“{}”", show::clip(&cut.to_string(), 200))).collect();
        if !cuts.is_empty() {
            self.note(format!("Left out: {}.", cuts.join("; ")));
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn note_unmet(&mut self, unmet: Vec<(String, String)>) {
        for (rule, why) in unmet {
            self.note(format!("The standing instruction “{rule}” was not applied in full: {why}."));
        }
    }

    fn note_unknown(&mut self, fate: &str) {
        let unknown = self.rules.iter().filter(|rule| !rule.is_understood());
        self.notes
            .extend(unknown.map(|rule| format!("The standing instruction “{}” {fate}.", show::clip(&rule.said, 200))));
    }
}

/// The first few of `found`.
fn faults(found: &[String]) -> String {
    found.iter().take(3).map(String::as_str).collect::<Vec<_>>().join(" and ")
}
