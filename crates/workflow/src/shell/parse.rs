//! Reads a command line as `sh` does, with brush's parser.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoFileRedirectTarget, IoRedirect};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

use super::{Command, Line, Word};

const MOST_BYTES: usize = 64 << 10;
/// The parser recurses, and backtracks at each bracket.
const MOST_NESTING: usize = 8;
const MOST_BLOCKS: usize = 100;
const PARSER_STACK: usize = 16 << 20;
/// `sh` is dash on some systems and bash on others, and they read these differently.
const UNSURE: [&str; 4] = ["$'", "$\"", "$[", "\0"];

/// `None` if it is no command line, or if not all that it runs can be seen.
pub fn parse(text: &str) -> Option<Line> {
    let blocks = text.split(|c: char| !c.is_alphabetic()).filter(|it| sayso_text::among(it, "if while until for case"));
    if text.len() > MOST_BYTES || nesting(text) > MOST_NESTING || blocks.count() > MOST_BLOCKS {
        return None;
    }
    let read = || {
        let mut line = Line::default();
        line.read(text).map(|()| line)
    };
    // Its own thread gives it a stack of a known size, and takes any panic.
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, read).ok()?.join().ok()?
    })
}

/// How deep the brackets go, at most. One that closes may be in quotes, so it counts only if no quote has come since
/// the one that it seems to close, or an even number of one kind.
fn nesting(text: &str) -> usize {
    let (mut open, mut deepest) = (Vec::new(), 0);
    for (at, c) in text.char_indices() {
        let is_outside_quotes = |from: &usize| {
            let [single, double, escapes] = ['\'', '"', '\\'].map(|mark| text[*from..at].matches(mark).count());
            escapes == 0 && single.min(double) == 0 && single.max(double) % 2 == 0
        };
        match c {
            '(' | '{' if deepest <= MOST_NESTING => open.push(at),
            ')' | '}' if open.last().is_some_and(|from| at - from < 2000 && is_outside_quotes(from)) => {
                open.truncate(open.len() - 1)
            }
            _ => {}
        }
        deepest = deepest.max(open.len());
    }
    deepest
}

fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, posix_mode: true, sh_mode: true, ..ParserOptions::default() }
}

impl Line {
    fn read(&mut self, text: &str) -> Option<()> {
        let program = Parser::new(text.as_bytes(), &options()).parse_program().ok()?;
        program.complete_commands.iter().try_for_each(|list| self.list(list))
    }

    fn list(&mut self, list: &ast::CompoundList) -> Option<()> {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            self.has_more |= matches!(separator, ast::SeparatorOperator::Async);
            let rest = chain.additional.iter().map(|(ast::AndOr::And(next) | ast::AndOr::Or(next))| next);
            for pipeline in std::iter::once(&chain.first).chain(rest) {
                self.has_more |= pipeline.timed.is_some();
                pipeline.seq.iter().enumerate().try_for_each(|(at, command)| self.command(command, at > 0))?;
            }
        }
        Some(())
    }

    fn command(&mut self, command: &ast::Command, is_piped: bool) -> Option<()> {
        let (compound, redirects) = match command {
            ast::Command::Simple(simple) => return self.simple(simple, is_piped),
            ast::Command::Compound(compound, redirects) => (compound, redirects),
            ast::Command::Function(ast::FunctionDefinition { body, .. }) => (&body.0, &body.1),
            ast::Command::ExtendedTest(..) => return None,
        };
        let is_a_group = matches!(compound, CompoundCommand::BraceGroup(_) | CompoundCommand::Subshell(_));
        self.has_more |= !is_a_group || matches!(command, ast::Command::Function(_));
        // The words of a loop or a `case` are values, as an assignment's are.
        let (mut own, first) = (Command::default(), self.commands.len());
        match compound {
            CompoundCommand::BraceGroup(ast::BraceGroupCommand { list, .. })
            | CompoundCommand::Subshell(ast::SubshellCommand { list, .. }) => self.list(list)?,
            CompoundCommand::WhileClause(it) | CompoundCommand::UntilClause(it) => {
                [&it.0, &it.1.list].into_iter().try_for_each(|list| self.list(list))?;
            }
            CompoundCommand::IfClause(it) => {
                let elses = it.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                [&it.condition, &it.then].into_iter().chain(elses).try_for_each(|list| self.list(list))?;
            }
            CompoundCommand::ForClause(it) => {
                own.assignments = it.values.iter().flatten().map(|value| self.word(value)).collect::<Option<_>>()?;
                self.list(&it.body.list)?;
            }
            CompoundCommand::CaseClause(it) => {
                let words = it.cases.iter().flat_map(|case| &case.patterns).chain([&it.value]);
                own.assignments = words.map(|value| self.word(value)).collect::<Option<_>>()?;
                it.cases.iter().filter_map(|case| case.cmd.as_ref()).try_for_each(|list| self.list(list))?;
            }
            _ => return None,
        }
        self.commands[first..].iter_mut().for_each(|inner| inner.is_piped |= is_piped);
        redirects.iter().flat_map(|it| &it.0).try_for_each(|redirect| self.redirect(redirect, &mut own))?;
        self.commands.extend((own.all_words().next().is_some() || !own.documents.is_empty()).then_some(own));
        Some(())
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, is_piped: bool) -> Option<()> {
        let mut command = Command { is_piped, ..Command::default() };
        let name = simple.word_or_name.clone().map(Item::Word);
        for item in
            simple.prefix.iter().flat_map(|it| &it.0).chain(&name).chain(simple.suffix.iter().flat_map(|it| &it.0))
        {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect, &mut command)?,
                Item::AssignmentWord(_, word) if command.words.is_empty() => command.assignments.push(self.word(word)?),
                Item::Word(word) | Item::AssignmentWord(_, word) => command.words.push(self.word(word)?),
                Item::ProcessSubstitution(..) => return None,
            }
        }
        self.commands.push(command);
        Some(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, command: &mut Command) -> Option<()> {
        let is_harmless = match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word)) => word.value == "/dev/null",
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word)) => matches!(&*word.value, "1" | "2"),
            _ => false,
        };
        *(if is_harmless { &mut self.discards } else { &mut self.has_more }) = true;
        match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => {}
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word)) => {
                command.files.push(self.word(word)?);
            }
            IoRedirect::HereDocument(_, here) if !(here.requires_expansion && may_run(&here.doc.value)) => {
                command.documents.push(here.doc.value.clone());
            }
            _ => return None,
        }
        Some(())
    }

    fn word(&mut self, written: &ast::Word) -> Option<Word> {
        let mut word = Word::default();
        self.pieces(&word::parse(&written.value, &options()).ok()?, &written.value, None, &mut word)?;
        let bare: String = word.literals.iter().filter(|it| it.1.is_none()).map(|it| it.0.as_str()).collect();
        let has_pair = |open, close| bare.contains(open) && bare.contains(close);
        word.is_pattern = bare.contains(['*', '?']) || has_pair("[", "]") || has_pair("{", ",") || has_pair("{", "..");
        Some(word)
    }

    fn pieces(
        &mut self,
        pieces: &[WordPieceWithSource],
        source: &str,
        quote: Option<char>,
        word: &mut Word,
    ) -> Option<()> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index)?;
            let (text, quote) = match piece {
                _ if quote.is_none() && UNSURE.iter().any(|it| source[*start_index..].starts_with(it)) => return None,
                WordPiece::Text(text) if quote.is_none() && text.contains('$') => return None,
                WordPiece::Text(text) => (text.as_str(), quote),
                WordPiece::SingleQuotedText(text) => (text.as_str(), Some('\'')),
                WordPiece::EscapeSequence(escape) => (escape.strip_prefix('\\')?.trim_start_matches('\n'), Some('\\')),
                WordPiece::TildeExpansion(_) => (written, quote),
                WordPiece::DoubleQuotedSequence(inner) => {
                    self.pieces(inner, source, Some('"'), word)?;
                    continue;
                }
                expansion => {
                    match expansion {
                        WordPiece::CommandSubstitution(inner) => self.read(inner)?,
                        WordPiece::BackquotedCommandSubstitution(inner) if !written.contains('\\') => {
                            self.read(inner)?
                        }
                        WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_)
                            if !may_run(&written[1..]) => {}
                        _ => return None,
                    }
                    word.text += written;
                    word.expands = true;
                    continue;
                }
            };
            word.text += text;
            word.literals.push((text.into(), quote));
        }
        Some(())
    }
}

fn may_run(text: &str) -> bool {
    text.contains("$(") || text.contains('`')
}
