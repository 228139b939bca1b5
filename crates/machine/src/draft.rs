//! A tightened text set against what was dictated, word by word.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

/// Bounds the work of a comparison, which grows with the square of the length. Longer texts show as replaced whole.
const MOST_WORDS: usize = 20_000;

/// An argument of a held call that a `tighten` step wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    pub arg: String,
    pub dictated: String,
    /// Without the cut ones, these join to the argument.
    pub changes: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Piece {
    pub op: Op,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Kept,
    Cut,
    Added,
}

impl Draft {
    /// Capitals, commas and full stops do not count as changes: marking them would bury the ones that matter.
    pub fn compare(arg: &str, dictated: &str, text: &str) -> Self {
        let (old, new) = (words(dictated), words(text));
        let spans = if old.len() + new.len() > MOST_WORDS && dictated != text {
            vec![(DiffTag::Replace, 0..old.len(), 0..new.len())]
        } else {
            let ops = similar::capture_diff_slices(Algorithm::Myers, &keys(&old), &keys(&new));
            ops.iter().map(similar::DiffOp::as_tag_tuple).collect()
        };
        let piece = |op, words: Option<&[&str]>| Piece { op, text: words.unwrap_or_default().concat() };
        let changes = spans.into_iter().flat_map(|(tag, before, after)| match tag {
            DiffTag::Equal => vec![piece(Op::Kept, new.get(after))],
            _ => vec![piece(Op::Cut, old.get(before)), piece(Op::Added, new.get(after))],
        });
        Self { arg: arg.into(), dictated: dictated.into(), changes: changes.filter(|it| !it.text.is_empty()).collect() }
    }

    pub fn is_unchanged(&self) -> bool {
        self.changes.iter().all(|piece| piece.op == Op::Kept)
    }

    /// The changes as text: `[-cut-]` and `{+added+}`.
    pub fn marked(&self) -> String {
        let mut marked = String::new();
        for Piece { op, text } in &self.changes {
            let (words, space) = text.split_at(text.trim_end().len());
            if !marked.is_empty() && !marked.ends_with(char::is_whitespace) {
                marked.push(' ');
            }
            marked += &match op {
                Op::Kept => text.clone(),
                Op::Cut => format!("[-{words}-]{space}"),
                Op::Added => format!("{{+{words}+}}{space}"),
            };
        }
        marked
    }
}

/// The places of the words that two texts have in common, in order.
pub fn matching(old: &[String], new: &[String]) -> Vec<(usize, usize)> {
    let spans = similar::capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|it| it.as_tag_tuple());
    spans.filter(|(tag, ..)| *tag == DiffTag::Equal).flat_map(|(_, old, new)| old.zip(new)).collect()
}

/// Each word with the space after it.
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let after = rest.trim_start().trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        let (word, after) = rest.split_at(rest.len() - after.len());
        words.push(word);
        rest = after;
    }
    words
}

fn keys(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.trim().trim_end_matches([',', '.', ';', ':']).to_lowercase()).collect()
}
