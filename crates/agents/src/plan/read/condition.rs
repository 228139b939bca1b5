//! Turns "if the disk is over 90% full" into a step's `if`. A condition that cannot be read stops its clause.

use sayso_core::template::quoted;
use serde_json::json;

use super::super::draft::{Content, Draft, Files, Miss, Piece, Reading, cel_text};
use super::super::text::clause::Condition;
use super::super::text::token::{Kind, Token};
use super::super::text::words::Words;
use super::system::{self, METRICS};
use super::{look, think, wholly};

const COMPARISONS: [(&str, &str); 4] = [
    ("at least|reaches|hits|>=", ">="),
    ("above|over|more than|greater than|higher than|exceeds|exceed|past|beyond|>", ">"),
    ("at most|<=", "<="),
    ("below|under|less than|lower than|fewer than|<", "<"),
];
/// From how much in use something counts as full or high, when the person gives no figure.
const HIGH_PERCENT: u8 = 90;

/// Makes `condition` hold for the steps that are added next, after adding those that it reads.
pub fn set(draft: &mut Draft<'_>, condition: Option<&Condition>) -> Reading {
    let standing = draft.condition.take();
    let Some(Condition { text, inverted }) = condition else { return Ok(()) };
    let reason = if *inverted { format!("it is not so that {text}") } else { text.clone() };
    if let Some(same) = standing.filter(|(_, known)| *known == reason) {
        draft.condition = Some(same);
        return Ok(());
    }
    let words = Words::plain(text);
    let readers = [reading, exit, reachable, existence, mention, judgement];
    let mut outcomes = readers.iter().map(|reader| {
        let mut trial = draft.clone();
        reader(&mut trial, &mut words.clone()).map(|expr| (trial, expr))
    });
    let unreadable = || Miss::Cannot(format!("no step here can tell whether “{text}”"));
    let (trial, expr) = outcomes.find(Result::is_ok).ok_or_else(unreadable)??;
    *draft = trial;
    draft.condition = Some((if *inverted { format!("!({expr})") } else { expr }, reason));
    Ok(())
}

/// The last result that came from `tool`.
fn last<'d>(draft: &'d Draft<'_>, tool: &str) -> Reading<&'d str> {
    let step = draft.steps.iter().rev().find(|step| step.fields.get("tool").is_some_and(|name| name == tool));
    step.map(|step| step.id.as_str()).ok_or(Miss::NotMine)
}

/// `expr`, or its opposite if the words negate it, provided that they say nothing else.
fn whole(words: &mut Words, expr: String) -> Reading<String> {
    let is_negated = words.take("not|isn't|aren't|doesn't|don't|didn't|no");
    super::require(words.unread().is_empty())?;
    Ok(if is_negated { format!("!({expr})") } else { expr })
}

fn reading(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    let mut metrics: Vec<_> = METRICS.iter().filter(|metric| words.take(metric.words)).collect();
    if metrics.is_empty() {
        metrics =
            METRICS.iter().filter(|metric| draft.material.iter().any(|piece| piece.label == metric.label)).collect();
    }
    super::require(!metrics.is_empty())?;
    let joint = if words.has("both|and") { " && " } else { " || " };
    let is_free = words.take("free|left|available|remaining");
    let comparison = COMPARISONS.iter().find(|(phrases, _)| words.take(phrases)).map(|(_, sign)| *sign);
    let is_size = |token: &Token| token.word.strip_suffix("gb").is_some_and(|size| size.parse::<f64>().is_ok());
    let figure = words.take_first(|token| token.kind == Kind::Number || is_size(token));
    let in_gigabytes = words.take("gb|gigabytes|gigs") || figure.as_ref().is_some_and(is_size);
    let figure =
        figure.and_then(|token| token.text.trim_end_matches(|c: char| !c.is_ascii_digit()).parse::<f64>().ok());
    let is_high = words.has("full|high|low|busy|running out");
    words.take("usage|use|used|load|percent|%|high|low|busy|running|nearly|almost|getting|gets|goes|drops|falls|too|either|or|than");
    let (sign, figure, is_free) = match figure {
        Some(figure) => (comparison.unwrap_or(">="), figure, is_free),
        None if is_high && comparison.is_none() => {
            draft.assume(format!("The condition holds from {HIGH_PERCENT}% in use, since you gave no figure."));
            (">=", f64::from(HIGH_PERCENT), false)
        }
        None => return Err(Miss::NotMine),
    };
    let mut tests = Vec::new();
    for metric in metrics {
        let step = system::look_up(draft, metric, None)?;
        draft.produce(Piece::output(metric.label, &step, "", false));
        let field = |name: &str| format!("double(steps.{step}.{}_{name})", metric.name);
        let value = match (in_gigabytes, is_free || in_gigabytes && sign.starts_with('<'), metric.name) {
            (true, _, "cpu") => return Err(Miss::NotMine),
            (true, true, "disk") => field("free_gb"),
            (true, true, _) => field("available_gb"),
            (true, false, _) => field("used_gb"),
            (false, true, _) => format!("100.0 - {}", field("used_percent")),
            (false, false, _) => field("used_percent"),
        };
        tests.push(format!("{value} {sign} {figure:?}"));
    }
    whole(words, tests.join(joint))
}

fn exit(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    let fails = words.take("fails|fail|failed|failing|failures|errors|error|breaks|crashes|goes wrong");
    super::require(
        fails || words.take("passes|pass|passed|succeeds|succeed|succeeded|successful|works|worked|green|ok"),
    )?;
    words.take("they|tests|test|build|command|script|anything|something|everything");
    whole(words, format!("steps.{}.exit_code {} 0", last(draft, "shell.run")?, if fails { "!=" } else { "==" }))
}

fn reachable(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    let is_down = words.take("down|offline|unreachable|fails");
    super::require(is_down || words.take("up|online|reachable|responding"))?;
    if let Some(url) = words.take_first(|token| token.holds(Kind::Url)) {
        wholly(draft, &format!("fetch {}", url.text))?;
    }
    words.take("site|website|page|goes");
    let id = last(draft, "http.get")?.to_owned();
    // A site that does not answer is the case that was asked about, not a failure of the run.
    draft
        .steps
        .iter_mut()
        .filter(|step| step.id == id)
        .for_each(|step| drop(step.fields.insert("on_error".into(), "continue".into())));
    draft.material.retain(|piece| piece.step() != Some(&id));
    let up = format!("steps.{id} != null && steps.{id}.status < 400");
    whole(words, if is_down { format!("!({up})") } else { up })
}

fn existence(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    if !words.has("exists|exist|missing") {
        words.take("anything|something|matches|results|files|found|find|finds");
        let step = draft.material.last().and_then(Piece::step).ok_or(Miss::NotMine)?;
        let field = [("files.search", "matches"), ("files.list", "entries")]
            .into_iter()
            .find(|(tool, _)| last(draft, tool).is_ok_and(|id| id == step));
        return whole(words, format!("size(steps.{step}.{}) > 0", field.ok_or(Miss::NotMine)?.1));
    }
    let is_missing = words.take("missing");
    words.take("exists|exist|already|yet|file");
    let path =
        words.take_first(Token::is_file).map(|token| token.text).or(draft.recent().paths.pop()).ok_or(Miss::NotMine)?;
    let (folder, name) = path.rsplit_once('/').unwrap_or((".", &path));
    let step = draft.call("exists", "files.list", quoted(&json!({ "path": folder, "pattern": name })))?;
    draft.files = Files::Named(vec![path.clone()]);
    whole(words, format!("size(steps.{step}.entries) {} 0", if is_missing { "==" } else { ">" }))
}

fn mention(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    let wanted = words
        .take_after("contains the word|contains|contain|mentions|mention|includes|include|says")
        .ok_or(Miss::NotMine)?;
    if let Some(file) = words.take_first(Token::is_file) {
        draft.is_spent = true;
        look::read(draft, Files::Named(vec![file.text]))?;
    }
    words.take("output|result|file|page|text");
    match draft.material.last().map(|piece| &piece.content) {
        Some(Content::Output { expr, is_text: true, .. }) => {
            whole(words, format!("({expr}).lowerAscii().contains({})", cel_text(&wanted.to_ascii_lowercase())))
        }
        _ => Err(Miss::NotMine),
    }
}

/// Leaves it to a model, if there is a result to judge by.
fn judgement(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    let material = draft.material.clone();
    super::require(material.iter().any(|piece| piece.step().is_some()))?;
    let schema = json!({ "type": "object", "properties": { "holds": { "type": "boolean" } }, "required": ["holds"], "additionalProperties": false });
    let question = format!("Going by the material, is this true: {}?", words.source());
    let verdict = think::prompt(draft, ("verdict", "Verdict"), &question, material.clone(), Some(schema));
    draft.material = material;
    draft.assume(format!("A model judges whether “{}”.", words.source()));
    Ok(format!("steps.{}.holds", verdict.step().unwrap_or_default()))
}
