//! The terminal's input queue and echo.

use std::io;

use rustix::termios::{LocalModes, OptionalActions, QueueSelector, tcflush, tcgetattr, tcsetattr};

/// Throws away what was typed but not yet read.
pub fn discard_typed_input() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

/// A line of standard input, which a terminal does not show.
pub fn read_unseen() -> io::Result<String> {
    let (input, mut line) = (io::stdin(), String::new());
    let before = tcgetattr(&input).ok();
    if let Some(mut quiet) = before.clone() {
        // Ctrl-C would end the process with the echo still off, so it only ends the line.
        quiet.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG | LocalModes::ICANON);
        tcsetattr(&input, OptionalActions::Now, &quiet)?;
    }
    let mut bytes = io::Read::bytes(input.lock()).map_while(Result::ok);
    let end = bytes.find(|byte| {
        line.extend(byte.is_ascii_graphic().then_some(char::from(*byte)));
        b"\n\r\x03\x04".contains(byte)
    });
    before.iter().try_for_each(|before| tcsetattr(&input, OptionalActions::Now, before))?;
    if end == Some(3) { Err(io::ErrorKind::Interrupted.into()) } else { Ok(line) }
}
