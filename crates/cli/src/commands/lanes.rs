//! `sayso route`, and the scoring behind `sayso eval lanes`.

use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use sayso_route::{Lane, Route};
use sayso_text::show;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::jsonl;
use crate::args::Sentences;
use crate::output::{Printout, table};

pub async fn route(sentences: Sentences, json: bool) -> Result<Printout> {
    if sentences.jsonl {
        jsonl::each_text(async |text| routed(sayso_route::route(text))).await?;
        return Ok(Printout::default());
    }
    let explanation = sayso_route::explain(&sentences.text.join(" "));
    let mut value = routed(explanation.route);
    value["why"] = explanation.to_string().into();
    Printout::of(json, &value, |_| show::lines(&explanation.to_string()))
}

fn routed(route: Route) -> Value {
    json!({ "lane": route.lane.as_str(), "confidence": (f64::from(route.confidence) * 1e4).round() / 1e4 })
}

/// A sentence, and the lane it should take.
#[derive(Deserialize)]
pub struct Example {
    pub text: String,
    pub lane: String,
}

/// The examples of a file that has `{"text", "lane"}` on each line.
pub fn examples(jsonl: &str) -> Result<Vec<Example>> {
    let example = |line: &str| -> Result<Example> {
        let example: Example = sayso_workflow::json::row(line, &["text", "lane"]).map_err(anyhow::Error::msg)?;
        example.lane.parse::<Lane>()?;
        Ok(example)
    };
    let lines = (1..).zip(jsonl.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| example(line).map_err(|why| anyhow!(r#"line {number} is not {{"text", "lane"}}: {why}"#)))
        .collect()
}

#[derive(Default, Serialize)]
pub struct Score {
    sentences: usize,
    right: usize,
    /// Rows are the labels and columns the router's lanes, both in the order social, answer, work.
    confusion: [[usize; 3]; 3],
    questions_and_greetings: usize,
    sent_to_work: usize,
    median_microseconds: f64,
    misses: Vec<Value>,
}

pub fn score(examples: &[Example]) -> Result<Score> {
    if examples.is_empty() {
        bail!("there are no sentences to score");
    }
    let mut score = Score { sentences: examples.len(), ..Score::default() };
    let mut times = Vec::new();
    for Example { text, lane } in examples {
        let (wanted, began) = (lane.parse::<Lane>()?, Instant::now());
        let routed = sayso_route::route(text).lane;
        times.push(began.elapsed());
        score.confusion[wanted as usize][routed as usize] += 1;
        score.right += usize::from(routed == wanted);
        score.questions_and_greetings += usize::from(wanted != Lane::Work);
        score.sent_to_work += usize::from(wanted != Lane::Work && routed == Lane::Work);
        score
            .misses
            .extend((routed != wanted).then(|| json!({ "text": text, "lane": lane, "routed": routed.as_str() })));
    }
    times.sort();
    score.median_microseconds = times[times.len() / 2].as_nanos() as f64 / 1e3;
    Ok(score)
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let share =
            |part, whole: usize| format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64);
        let row = |lane: Lane| {
            let [social, answer, work] = self.confusion[lane as usize].map(|count| count.to_string());
            [lane.to_string(), social, answer, work]
        };
        writeln!(f, "{}\n", table(["label", "to social", "to answer", "to work"], Lane::ALL.map(row), ""))?;
        writeln!(f, "right: {}", share(self.right, self.sentences))?;
        writeln!(
            f,
            "questions and greetings sent to work: {}",
            share(self.sent_to_work, self.questions_and_greetings)
        )?;
        write!(f, "median time: {:.1} µs", self.median_microseconds)
    }
}
