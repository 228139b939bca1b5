//! `sayso chat --audio`: a recording's words.

use std::path::Path;

use anyhow::{Context as _, Result};
use sayso_text::show;

use crate::commands::Context;
use crate::output::remark;
use crate::progress::Indicator;
use crate::unix;

/// Shows the transcript, and gives it.
pub async fn transcript(cx: &Context, file: &Path) -> Result<String> {
    let audio = std::fs::read(unix::expand_home(file)).with_context(|| format!("cannot read `{}`", file.display()))?;
    let (models, mut indicator) = (cx.client.home.models()?, Indicator::default());
    let mut progress = models.progress();
    let mut hearing = std::pin::pin!(models.speech().transcribe(audio));
    let heard = loop {
        tokio::select! {
            heard = &mut hearing => break heard,
            Ok(()) = progress.changed() => indicator.show(&progress.borrow_and_update().clone().into()),
        }
    };
    indicator.clear();
    let words = heard.with_context(|| format!("cannot transcribe `{}`", file.display()))?;
    remark(&format!("Heard: {}", show::prose(&words)));
    Ok(words)
}
