//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use serde::Serialize;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7297";

const EXIT_CODES: &str = "\
Exit codes:
  0    Done. A run may still be waiting for a person or a timer
  1    An error, or mistakes found by `check` or `doctor`
  2    The command line is wrong
  3    The run failed, expired or is uncertain
  130  Interrupted";

/// Say what you want, see the plan, and approve what goes out.
///
/// With no command, Sayso serves.
#[derive(Debug, Parser)]
#[command(name = "sayso", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every command", next_display_order = 100)]
pub struct Global {
    /// The folder with sayso.toml, the workflows and the store [default: your data folder]
    #[arg(long, global = true, env = "SAYSO_HOME", hide_env_values = true, value_name = "DIR")]
    pub home: Option<std::ffi::OsString>,
    /// The folder that tools work in [default: this one for `chat`, otherwise the home's workspace/]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Choose a model and add MCP servers, or add an example
    Init(crate::commands::Init),
    /// Talk in the terminal, or take one turn
    Chat(Chat),
    /// Serve the console and the HTTP API, and fire schedules
    Serve {
        /// The address and port to listen on; port 0 picks a free one
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
        listen: String,
    },
    /// Be an MCP server on standard input and output, which passes everything to a running Sayso's gateway
    ///
    /// It signs in with the agent token in SAYSO_TOKEN.
    Gate {
        /// The server to put behind the gate [default: all of them]
        server: Option<String>,
        /// Where Sayso serves
        #[arg(long, env = "SAYSO_URL", hide_env_values = true, default_value = "http://127.0.0.1:7297")]
        url: String,
    },
    /// Gate a coding agent's own shell and edits
    #[command(subcommand)]
    Hook(crate::commands::Hook),
    /// Run a workflow until it ends or waits
    Run(Run),
    /// List runs, or show one
    Runs(Runs),
    /// List the calls and questions that wait for a person, or show one call
    Approvals {
        id: Option<String>,
        /// List those with another status: approved, denied, expired, cancelled or replaced
        #[arg(long, conflicts_with = "id")]
        status: Option<String>,
    },
    /// Approve a held call, and go on with its run
    Approve {
        #[command(flatten)]
        decision: Decision,
        /// Make the call with these arguments instead: a JSON object, or @FILE
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
        /// Also allow a coding agent calls like this one, until its session ends
        #[arg(long, conflicts_with = "args")]
        session: bool,
    },
    /// Refuse a held call
    Deny(Decision),
    /// Answer a run's question
    Answer {
        /// The question, as `sayso approvals` lists it
        id: String,
        /// An option's number or label, or words of your own
        #[arg(required_unless_present = "decline")]
        answer: Vec<String>,
        /// Give no answer, which declines the step
        #[arg(long, conflicts_with = "answer")]
        decline: bool,
    },
    /// Settle a call that started and left no result
    Resolve {
        run: String,
        step: String,
        #[arg(ignore_case = true)]
        outcome: Outcome,
    },
    /// Stop a run
    Cancel { run: String },
    /// Start a new run from one step of an old one
    Rewind {
        run: String,
        step: String,
        /// Use this input instead: a JSON object, or @FILE
        #[arg(long, value_name = "JSON")]
        input: Option<String>,
    },
    /// Offer an expired run's calls again, repeating nothing that was done
    AskAgain { run: String },
    /// Run workflows at set times
    #[command(subcommand)]
    Schedule(Schedule),
    /// List the home's workflows, or copy, rename or delete one
    Workflows {
        #[command(subcommand)]
        command: Option<Workflows>,
    },
    /// Check workflow files against this home's tools
    Check {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Print a workflow as a Mermaid chart
    Graph {
        #[arg(value_name = "NAME|FILE")]
        workflow: String,
    },
    /// Print the JSON Schema of workflow files, for editors
    Schema,
    /// Add, import, list or remove MCP servers, or sign in to one
    Mcp {
        #[command(subcommand)]
        command: Option<crate::commands::Mcp>,
    },
    /// List or search the tools
    Tools {
        #[command(subcommand)]
        command: Option<Tools>,
    },
    /// Print a one-time link that signs a browser in to the console
    Link {
        /// Someone who has been invited
        #[arg(default_value = "owner")]
        name: String,
    },
    /// Connect a Telegram bot, and pair people with it
    #[command(subcommand)]
    Telegram(crate::commands::Telegram),
    /// List, explain or test the gate's rules
    Rules {
        #[command(subcommand)]
        command: Option<crate::commands::Rules>,
    },
    /// Let narrow kinds of call go out without asking
    #[command(subcommand)]
    Grant(crate::commands::Grant),
    /// Keep every call with effects from starting
    Pause,
    /// Lift the pause
    Resume,
    /// Verify, export or summarise the audit trail
    #[command(subcommand)]
    Audit(crate::commands::Audit),
    /// Write the store, settings and workflows to one file, even while serving
    Backup { file: PathBuf },
    /// Bring a backup back, without sending anything again
    Restore(crate::commands::Restore),
    /// Move the store to PostgreSQL
    #[command(subcommand)]
    Store(crate::commands::Store),
    /// Manage the tokens of the HTTP API
    #[command(subcommand)]
    Token(Token),
    /// Check the home, and say how to fix any problem
    Doctor {
        /// The address that should be free to serve on
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
        listen: String,
    },
    /// Keep the server running in the background
    #[command(subcommand)]
    Service(crate::commands::Service),
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    /// Say which lane a sentence takes, and why
    Route(Sentences),
    /// Say whether a request needs a question, and which arguments it lacks
    Clarify {
        #[arg(required_unless_present = "jsonl")]
        text: Vec<String>,
        /// Read {"text": …, "tools": […]} from each line of standard input, and write one line for each
        #[arg(long, conflicts_with_all = ["text", "catalog"])]
        jsonl: bool,
        /// Judge it against this MCP `tools/list` result instead of the home's tools
        #[arg(long, value_name = "FILE")]
        catalog: Option<PathBuf>,
    },
    /// Score a part of Sayso against labelled examples
    #[command(subcommand)]
    Eval(Eval),
}

#[derive(Debug, Args)]
pub struct Chat {
    /// One turn. Without it, turns are read from the terminal, or one a line from a pipe
    pub text: Vec<String>,
    /// The conversation to continue; an unused name starts a new one
    #[arg(long, value_name = "NAME", default_value = sayso_machine::id::ConversationId::DEFAULT)]
    pub conversation: String,
    /// Take one turn with the words of an Ogg Opus recording. They can never approve
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    pub audio: Option<PathBuf>,
}

impl Chat {
    pub fn is_one_turn(&self) -> bool {
        !self.text.is_empty() || self.audio.is_some()
    }
}

/// A workflow, with its input.
#[derive(Debug, Args)]
pub struct Job {
    #[arg(value_name = "NAME|FILE")]
    pub workflow: String,
    /// One input each, read as the type that the workflow declares
    #[arg(value_name = "KEY=VALUE")]
    pub pairs: Vec<String>,
    /// The inputs: a JSON object, or @FILE
    #[arg(long, value_name = "JSON")]
    pub input: Option<String>,
}

#[derive(Debug, Args)]
pub struct Run {
    #[command(flatten)]
    pub job: Job,
    /// Do the look-ups, and show each other call with its verdict instead of making it
    #[arg(long)]
    pub dry: bool,
}

#[derive(Debug, Args)]
pub struct Runs {
    pub id: Option<String>,
    /// Only runs with this status
    #[arg(long, conflicts_with = "id")]
    pub status: Option<String>,
    /// Only runs of this workflow
    #[arg(long, conflicts_with = "id", value_name = "NAME")]
    pub workflow: Option<String>,
    /// How many to list, newest first
    #[arg(long, conflicts_with = "id", default_value_t = 50, value_name = "N")]
    pub limit: usize,
    /// Show the run as it was at this step
    #[arg(long, requires = "id", value_name = "STEP")]
    pub at: Option<String>,
    /// Show the run's journal
    #[arg(long, requires = "id", conflicts_with = "at")]
    pub journal: bool,
}

#[derive(Debug, Args)]
pub struct Decision {
    /// The approval, as `sayso approvals` lists it
    pub id: String,
    /// A note for the record
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// Decide only if the call still has this digest
    #[arg(long)]
    pub digest: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The call took effect
    Happened,
    /// Ask for approval to make it again
    Retry,
    /// Go on without it
    Skip,
}

#[derive(Debug, Subcommand)]
pub enum Schedule {
    /// Schedule a workflow
    Add(NewSchedule),
    /// List the schedules
    List,
    /// Change when a schedule fires, or its policies
    #[command(arg_required_else_help = true)]
    Change {
        id: String,
        /// What to change, such as "at 9", "on weekdays" or "until 1 March"
        when: Option<String>,
        #[command(flatten)]
        policies: Policies,
    },
    /// Stop a schedule from firing
    Pause { id: String },
    /// Let a paused schedule fire again
    Resume { id: String },
    /// Fire a schedule now
    Run { id: String },
    /// Delete a schedule
    Remove { id: String },
}

#[derive(Debug, Subcommand)]
pub enum Workflows {
    /// List the schedules, workflows and webhooks that use a workflow
    Uses { name: String },
    /// Save a copy of a workflow under another name
    Copy { name: String, to: String },
    /// Rename a workflow that nothing uses
    Rename { name: String, to: String },
    /// Delete a workflow that nothing uses
    Delete { name: String },
}

#[derive(Debug, Args)]
pub struct NewSchedule {
    #[arg(value_name = "NAME|FILE")]
    pub workflow: String,
    /// Such as "every weekday at 8", "in 20 minutes" or "0 8 * * 1-5"
    pub when: String,
    /// One input each, read as the type that the workflow declares
    #[arg(value_name = "KEY=VALUE")]
    pub pairs: Vec<String>,
    /// The inputs: a JSON object, or @FILE
    #[arg(long, value_name = "JSON")]
    pub input: Option<String>,
    #[command(flatten)]
    pub policies: Policies,
}

#[derive(Debug, Args)]
pub struct Policies {
    /// For firings that fell due with no server running: fire once for all of them (the default), or skip them
    #[arg(long, value_parser = ["once", "skip"])]
    pub missed: Option<String>,
    /// For a firing while the run before is still running: skip it (the default), or allow it
    #[arg(long, value_parser = ["skip", "allow"])]
    pub overlap: Option<String>,
}

#[derive(Debug, Subcommand)]
pub enum Tools {
    /// List the tools, with what the gate says about each
    List,
    /// Find the five tools that fit a request best
    Search {
        #[command(flatten)]
        sentences: Sentences,
        /// Search this MCP `tools/list` result instead of the home's tools
        #[arg(long, value_name = "FILE")]
        catalog: Option<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct Sentences {
    #[arg(required_unless_present = "jsonl")]
    pub text: Vec<String>,
    /// Read {"text": …} from each line of standard input, and write one line for each
    #[arg(long, conflicts_with = "text")]
    pub jsonl: bool,
}

#[derive(Debug, Subcommand)]
pub enum Token {
    /// Make a token, and print it. It is never shown again
    Create {
        /// Who it is for
        name: String,
        #[arg(long, ignore_case = true)]
        role: Role,
        /// End the name's other tokens, and keep its runs, schedules and grants
        #[arg(long)]
        replace: bool,
    },
    /// List the tokens
    List,
    /// End a name's tokens. If it has no account or pairing, its runs, schedules and grants end too, as do the tokens and links that it made
    Revoke { name: String },
}

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads /metrics, and nothing else
    Metrics,
    /// Chats, and starts, reads and cancels its own runs
    Agent,
    /// Also sees and decides all runs, saves and schedules
    Approver,
    /// Also manages tokens
    Owner,
}

/// The models to compare.
#[derive(Debug, Args)]
pub struct ComparedModels {
    /// `embedded`, `none`, `default`, a role whose model to use, or PROVIDER:NAME. Repeat it to compare several
    #[arg(long = "model", value_name = "MODEL")]
    pub named: Vec<String>,
    /// Compare every model in the configuration
    #[arg(long, conflicts_with = "named")]
    pub all: bool,
}

#[derive(Debug, Subcommand)]
pub enum Eval {
    /// Score the router on lines of {"text", "lane"}
    Lanes {
        #[arg(required_unless_present = "corrections")]
        file: Option<PathBuf>,
        /// Score it on the sentences that you corrected with "Just answer it" or "Plan it"
        #[arg(long, conflicts_with = "file")]
        corrections: bool,
    },
    /// Score the filter of a model's unbacked claims on lines of {"text", "claim"}
    Claims { file: PathBuf },
    /// Put lines of {"system", "messages", "tools"} to the model alone, for `cargo xtask eval --alone`
    #[command(hide = true)]
    Model,
    /// Score the clarifier on lines of {"text", "tools", "ask", "missing"}
    Clarify {
        file: PathBuf,
        #[command(flatten)]
        models: ComparedModels,
    },
    /// Score the editor on lines of {"text", "keep", "drop"}, with several models side by side
    Tighten {
        file: PathBuf,
        #[command(flatten)]
        models: ComparedModels,
    },
    /// Score tool search on lines of {"text", "tool"}
    Tools {
        file: PathBuf,
        /// Search this MCP `tools/list` result instead of the home's tools
        #[arg(long, value_name = "FILE")]
        catalog: Option<PathBuf>,
    },
    /// Score the planner on lines of {"text", "steps"}, with the home's tools and model
    Plans {
        file: PathBuf,
        /// Plan with the tools of this MCP `tools/list` result as well
        #[arg(long, value_name = "FILE")]
        catalog: Option<PathBuf>,
    },
}
