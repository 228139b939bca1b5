//! Takes code and JSON out of the Markdown fences that models put around them.

const FENCE: &str = "```";

/// What stands inside the fence if the whole of `reply` is one fenced block, and otherwise `reply`.
pub fn unwrap_whole(reply: &str) -> &str {
    match first_block(reply) {
        Some(("", inside, "")) => inside,
        _ => reply.trim(),
    }
}

/// The first fenced block, without the talk around it; or `reply`, if it has none.
pub fn unwrap_first(reply: &str) -> &str {
    first_block(reply).map_or(reply.trim(), |(_, inside, _)| inside)
}

/// What stands before, inside and after the first block.
fn first_block(reply: &str) -> Option<(&str, &str, &str)> {
    let mut opened: Option<(usize, usize, &str)> = None;
    let mut at = 0;
    for line in reply.split_inclusive('\n') {
        let end = at + line.len();
        match opened {
            None if line.trim_start().starts_with(FENCE) => {
                let mark = line.trim_start();
                opened = Some((at, end, &mark[..mark.len() - mark.trim_start_matches('`').len()]));
            }
            Some((start, inside, mark)) if line.trim() == mark => {
                return Some((reply[..start].trim(), reply[inside..at].trim_end(), reply[end..].trim()));
            }
            _ => {}
        }
        at = end;
    }
    None
}
