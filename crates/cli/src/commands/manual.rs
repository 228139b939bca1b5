//! `sayso completions` and `sayso man`, both made from the command line's own definition.

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::args::Cli;
use crate::output::Printout;

pub fn completions(shell: Shell) -> Result<Printout> {
    // Into memory, since the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sayso", &mut script);
    Ok(Printout::text(String::from_utf8(script)?))
}

/// One page, with every command on it.
pub fn page() -> Result<Printout> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let (man, mut page) = (Man::new(root.clone()).title("SAYSO").manual("Sayso"), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut roff = Roff::new();
    roff.control("SH", ["COMMANDS"]);
    root.get_subcommands().for_each(|command| describe(command, &mut roff));
    let codes = root.get_after_help().map(ToString::to_string).unwrap_or_default();
    roff.control("SH", ["EXIT STATUS"]);
    for (code, meaning) in codes.lines().skip(1).filter_map(|line| line.trim().split_once(' ')) {
        roff.control("TP", []).text([bold(code)]).text([roman(meaning.trim())]);
    }
    roff.to_writer(&mut page)?;
    Ok(Printout::text(String::from_utf8(page)?))
}

/// The library's own sections would repeat the global options under each command.
fn describe(command: &Command, roff: &mut Roff) {
    if command.is_hide_set() || command.get_name() == "help" {
        return;
    }
    let usage = command.clone().render_usage().to_string();
    roff.control("SS", [usage.lines().next().unwrap_or_default().trim_start_matches("Usage: ")]);
    if let Some(about) = command.get_long_about().or(command.get_about()) {
        roff.text([roman(about.to_string())]);
    }
    for arg in command.get_arguments().filter(|it| !it.is_global_set() && !it.is_hide_set() && it.get_id() != "help") {
        let mut help = Vec::from_iter(arg.get_long_help().or(arg.get_help()).map(ToString::to_string));
        if arg.get_action().takes_values() {
            let values: Vec<_> = arg.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
            help.extend((!values.is_empty()).then(|| format!("[one of: {}]", values.join(", "))));
            help.extend(arg.get_default_values().iter().map(|it| format!("[default: {}]", it.to_string_lossy())));
        }
        if !help.is_empty() {
            roff.control("TP", []).text([bold(arg.to_string())]).text([roman(help.join(" "))]);
        }
    }
    command.get_subcommands().for_each(|command| describe(command, roff));
}
