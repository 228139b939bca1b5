//! "Pause the disk schedule" and "cancel the reminder": managing a schedule without its id, and with no model.

use sayso_engine::{Error, ScheduleStatus, ScheduleView};
use sayso_machine::event::Lane;

use crate::turn::{ActiveTurn, Handling};

/// What people say, and the `/schedule` verb for it. "Stop" only pauses, since that can be undone.
const VERBS: [(&str, &[&str]); 3] = [
    ("pause", &["pause", "stop", "suspend", "disable", "turn off", "switch off"]),
    ("resume", &["resume", "unpause", "restart", "enable", "turn on", "switch on"]),
    ("remove", &["cancel", "delete", "remove", "drop"]),
];
const NOUNS: [&str; 4] = ["schedule", "reminder", "automation", "reminding"];
const FILLERS: [&str; 12] = ["please", "the", "my", "that", "this", "me", "to", "for", "about", "of", "at", "a"];

impl ActiveTurn {
    /// The words are left to the router unless each of them fits a schedule of this person's, since a calendar has
    /// reminders too.
    pub async fn manage_schedule(&mut self, message: &str) -> Result<Handling, Error> {
        let Some((verb, subject)) = read(message) else { return Ok(Handling::NotMine) };
        let fits = |it: &ScheduleView| {
            let known = words(&format!("{} {} {} {}", it.id, it.title, it.workflow, it.when));
            let is_named = subject.iter().any(|word| NOUNS.contains(&word.as_str()) || *word == it.id);
            let is_reminder = !subject.iter().any(|word| word.starts_with("remind"))
                || known.iter().any(|word| word.starts_with("remind"));
            let all_fit = subject.iter().all(|word| NOUNS.contains(&word.as_str()) || known.contains(word));
            it.requester == self.by.name && it.status != ScheduleStatus::Ended && is_named && is_reminder && all_fit
        };
        let found: Vec<_> = self.engine().schedules.list(&self.by).await?.into_iter().filter(fits).collect();
        match found.as_slice() {
            [] => return Ok(Handling::NotMine),
            [only] => self.schedule_command(&format!("{verb} {}", only.id)).await?,
            several => {
                let lines = self.schedule_lines(several).await;
                self.tell(format!("Several fit, so nothing was changed. Use `/schedule {verb} ID`:{lines}"))?;
            }
        }
        Ok(Handling::Handled(Lane::Command))
    }
}

/// The verb, and the words that say which schedule.
fn read(message: &str) -> Option<(&'static str, Vec<String>)> {
    let said =
        words(message).into_iter().filter(|word| !FILLERS.contains(&word.as_str())).collect::<Vec<_>>().join(" ");
    VERBS.iter().find_map(|(verb, forms)| {
        let subject = forms.iter().find_map(|form| said.strip_prefix(form)?.strip_prefix(' '))?;
        Some((*verb, words(subject)))
    })
}

/// A file's name stays one word, so that "delete schedule.txt" is about no schedule.
fn words(text: &str) -> Vec<String> {
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    text.split(|c: char| c.is_whitespace() || c == '-').map(bare).filter(|word| !word.is_empty()).collect()
}
