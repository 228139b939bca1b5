//! The coding agents that have hooks, and where each keeps them.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Gemini, Self::Cursor];

    /// Its name on the command line, and that of its token.
    pub fn key(self) -> &'static str {
        ["claude-code", "codex", "gemini", "cursor"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["Claude Code", "Codex", "Gemini CLI", "Cursor"][self as usize]
    }

    pub fn program(self) -> &'static str {
        ["claude", "codex", "gemini", "cursor"][self as usize]
    }

    /// A little under the time after which the agent gives up on a hook and makes the call, unless it was told another.
    pub fn usual_wait(self) -> Duration {
        Duration::from_secs([590, 590, 55, 25][self as usize])
    }

    /// The folder of the user's own settings.
    pub fn folder(self) -> PathBuf {
        let set = |name: &str| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let home = std::env::home_dir().unwrap_or_default();
        match self {
            Self::ClaudeCode => set("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            Self::Codex => set("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            Self::Gemini => set("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini"),
            Self::Cursor => home.join(".cursor"),
        }
    }

    pub fn hooks_file(self) -> PathBuf {
        self.folder().join(["settings.json", "hooks.json", "settings.json", "hooks.json"][self as usize])
    }
}
