//! Writes a GGUF file's vocabulary as the `tokenizer.json` that it was made from.

use std::collections::HashSet;

use candle_core::{Error, Result, bail};
use serde_json::{Map, Value, json};

use super::{Gguf, number};
use crate::embedded::chat_template::ChatTemplate;

// The kinds of token.
const NORMAL: u8 = 1;
const USER_DEFINED: u8 = 4;
const BYTE: u8 = 6;

pub(super) fn read(gguf: &Gguf) -> Result<(String, ChatTemplate)> {
    let texts = |key| gguf.list(key).iter().map(|it| it.to_string().map(String::as_str)).collect::<Result<Vec<_>>>();
    let numbers = |key| gguf.list(key).iter().map(|it| number(it).unwrap_or_default());
    let Some(template) = gguf.text("tokenizer.chat_template") else {
        bail!("it has no chat template; use a model that was tuned to follow instructions");
    };
    let tokens = texts("tokenizer.ggml.tokens")?;
    let kinds = numbers("tokenizer.ggml.token_type").map(|kind| kind as u8).chain(std::iter::repeat(NORMAL));
    let is_pieces = gguf.text("tokenizer.ggml.model") == Some("llama");
    let (mut vocabulary, mut added) = (Map::new(), Vec::new());
    for ((id, token), kind) in tokens.iter().enumerate().zip(kinds) {
        let is_markup = token.starts_with("<|") || token.starts_with('<') && template.contains(token);
        let special = !matches!(kind, NORMAL | BYTE | USER_DEFINED) || kind == USER_DEFINED && is_markup;
        if special || kind == USER_DEFINED && !is_pieces {
            added.push(json!({
                "id": id, "content": token, "special": special,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            }));
        } else {
            vocabulary.insert((*token).into(), id.into());
        }
    }
    let flag = |key| gguf.content.metadata.get(key).and_then(|it| it.to_bool().ok()).unwrap_or(is_pieces);
    let mut file = match gguf.text("tokenizer.ggml.model").unwrap_or_default() {
        "gpt2" => byte_pairs(gguf.text("tokenizer.ggml.pre").unwrap_or_default(), texts("tokenizer.ggml.merges")?)?,
        "llama" => {
            let scored = tokens.iter().copied().zip(numbers("tokenizer.ggml.scores"));
            pieces(scored.filter(|it| vocabulary.contains_key(it.0)).collect(), flag("tokenizer.ggml.add_space_prefix"))
        }
        other => bail!("its kind of tokenizer, `{other}`, is not supported; serve the model with Ollama instead"),
    };
    (file["model"]["vocab"], file["added_tokens"]) = (vocabulary.into(), added.into());
    let token = |key| gguf.number(key).and_then(|id| tokens.get(id as usize)).copied().unwrap_or_default();
    let (begin, end) = (token("tokenizer.ggml.bos_token_id"), token("tokenizer.ggml.eos_token_id"));
    let template = ChatTemplate::new(template, begin, end, flag("tokenizer.ggml.add_bos_token"));
    Ok((file.to_string(), template.map_err(Error::msg)?))
}

/// The file gives only a name for the way that text is cut into words.
fn byte_pairs(words: &str, merges: Vec<&str>) -> Result<Value> {
    const ENDING: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
    const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    const SPACE: &str = r"\s*[\r\n]+|\s+(?!\S)|\s+";
    const BEFORE: &str = r"[^\r\n\p{L}\p{N}]?";
    const UPPER: &str = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
    const LOWER: &str = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
    let plain =
        |digits| format!(r"{ENDING}|{BEFORE}\p{{L}}+|\p{{N}}{{1,{digits}}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACE}");
    let cased = |ending: &str, digits| {
        let words = format!("{BEFORE}{UPPER}*{LOWER}+{ending}|{BEFORE}{UPPER}+{LOWER}*{ending}");
        format!(r"{words}|\p{{N}}{{1,{digits}}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACE}")
    };
    let patterns = match words {
        "llama-bpe" | "llama3" | "smaug-bpe" | "dbrx" => vec![plain(3)],
        "qwen2" | "deepseek-r1-qwen" => vec![plain(1)],
        "gpt-4o" => vec![cased(&format!("{ENDING}?"), 3)],
        "tekken" => vec![cased("", 1)],
        "smollm" => vec![r"\p{N}".into(), GPT2.into()],
        // Ollama writes this for a way that it does not know.
        "default" => [r"[\p{P}$+<=>^~|]+", GPT2, r"\p{N}+", "[0-9]{3}"].map(String::from).into(),
        other => bail!("its way of cutting words, `{other}`, is not supported; serve the model with Ollama instead"),
    };
    let split = |it| json!({"type": "Split", "pattern": {"Regex": it}, "behavior": "Isolated", "invert": false});
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false});
    let steps: Value = patterns.iter().map(split).chain([bytes.clone()]).collect();
    let ignore_merges = matches!(words, "llama-bpe" | "llama3" | "tekken");
    Ok(json!({
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": bytes,
        "model": {"type": "BPE", "merges": merges, "ignore_merges": ignore_merges},
    }))
}

/// SentencePiece lists no merges: of all neighbours, it joins those whose union has the best score.
fn pieces(mut scored: Vec<(&str, f64)>, adds_space: bool) -> Value {
    let known: HashSet<_> = scored.iter().map(|(piece, _)| *piece).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let halves = scored.iter().flat_map(|(piece, _)| piece.char_indices().skip(1).map(|(at, _)| piece.split_at(at)));
    let merges: Vec<_> = halves.filter(|(left, right)| known.contains(left) && known.contains(right)).collect();
    let replace = |from, to| json!({"type": "Replace", "pattern": {"String": from}, "content": to});
    let prefix = adds_space.then(|| json!({"type": "Prepend", "prepend": "▁"}));
    json!({
        "normalizer": {"type": "Sequence", "normalizers": prefix.into_iter().chain([replace(" ", "▁")]).collect::<Value>()},
        "decoder": {"type": "Sequence", "decoders": [replace("▁", " "), {"type": "ByteFallback"}]},
        "model": {"type": "BPE", "merges": merges, "byte_fallback": true},
    })
}
