//! The machine's own figures, the time and lists of files, in code's words.

use sayso_text::show;
use serde_json::Value;

const MOST_ENTRIES: usize = 30;
const LISTER: &str = "files.list";

/// For each tool, a sentence in which `{name}` stands for that field of its output.
const SENTENCES: [(&str, &str); 4] = [
    ("time.now", "It is {time} on {weekday}, {date} ({timezone})."),
    (
        "system.cpu",
        "The CPU is {cpu_used_percent}% busy (cores: {cores}). The load over 1, 5 and 15 minutes is {load_1_min}, \
         {load_5_min} and {load_15_min}, and the machine has been up for {uptime_hours} hours.",
    ),
    (
        "system.memory",
        "Memory is {memory_used_percent}% used: {memory_available_gb} GB of {memory_total_gb} GB is available. \
         {swap_used_gb} GB of swap is in use.",
    ),
    ("system.disk", "The disk has {disk_free_gb} GB free, of {disk_total_gb} GB. It is {disk_used_percent}% full."),
];

pub(crate) fn come_from(tool: &str) -> bool {
    tool == LISTER || SENTENCES.iter().any(|(name, _)| *name == tool)
}

/// `None` for any other tool, and for an output that lacks a field.
pub(crate) fn in_words(tool: &str, output: &Value) -> Option<String> {
    if tool == LISTER {
        return listing(output);
    }
    let (_, sentence) = SENTENCES.iter().find(|(name, _)| *name == tool)?;
    let piece = |piece: &str| match piece.split_once('}') {
        Some((field, rest)) => Some(show::readable(output.get(field)?) + rest),
        None => Some(piece.to_owned()),
    };
    sentence.split('{').map(piece).collect()
}

fn listing(output: &Value) -> Option<String> {
    let entries = output["entries"].as_array()?;
    let count = |kind: &str| match entries.iter().filter(|entry| entry["kind"] == kind).count() {
        1 => format!("1 {kind}"),
        count => format!("{count} {kind}s"),
    };
    let line = |entry: &Value| {
        let (path, changed) = (show::line(entry["path"].as_str()?), entry["modified"].as_str()?.get(..16)?);
        Some(match entry["kind"].as_str()? {
            "folder" => format!("\n  {path}/"),
            _ => format!("\n  {path}  {} bytes, changed {}", entry["size"], changed.replace('T', " ")),
        })
    };
    let mut text = format!("The list has {} and {}.", count("file"), count("folder"));
    text += &entries.iter().take(MOST_ENTRIES).map(line).collect::<Option<String>>()?;
    text.extend((entries.len() > MOST_ENTRIES).then(|| format!("\n  … and {} more", entries.len() - MOST_ENTRIES)));
    text.extend(output["incomplete"].as_str().map(|why| format!("\nIt is incomplete: {}.", show::line(why))));
    Some(text)
}
