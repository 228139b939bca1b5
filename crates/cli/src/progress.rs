//! One line on a terminal's standard error that shows what is being waited for.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sayso_server::Progress;
use sayso_text::show;

const SPINNER: &str = "{spinner} {msg}";
const BAR: &str = "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";

/// Draws nothing unless standard error is a terminal.
#[derive(Default)]
pub struct Indicator {
    /// With the template that it is drawn in.
    bar: Option<(ProgressBar, &'static str)>,
}

impl Indicator {
    pub fn show(&mut self, progress: &Progress) {
        match progress {
            Progress::Idle => self.spin(""),
            Progress::Preparing => self.spin("Preparing the model, which happens once"),
            Progress::LookingUp { tool } => {
                self.drawn_as(SPINNER).set_message(format!("Looking up with {}", show::line(tool)))
            }
            Progress::Loading => self.spin("Loading the model"),
            Progress::Downloading { what, done, total } => {
                let bar = self.drawn_as(BAR);
                bar.set_message(format!("Downloading {}", show::line(what)));
                bar.update(|state| {
                    state.set_len(*total);
                    state.set_pos(*done);
                });
            }
        }
    }

    pub fn spin(&mut self, message: &'static str) {
        self.drawn_as(SPINNER).set_message(message);
    }

    fn drawn_as(&mut self, template: &'static str) -> &ProgressBar {
        if self.bar.as_ref().is_some_and(|(_, drawn)| *drawn != template) {
            self.clear();
        }
        let new = || {
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = ProgressBar::no_length().with_style(style);
            if !bar.is_hidden() {
                bar.enable_steady_tick(Duration::from_millis(120));
            }
            (bar, template)
        };
        &self.bar.get_or_insert_with(new).0
    }

    pub fn is_shown(&self) -> bool {
        self.bar.is_some()
    }

    pub fn clear(&mut self) {
        if let Some((bar, _)) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

impl Drop for Indicator {
    fn drop(&mut self) {
        self.clear();
    }
}
