//! The run machine: `(state, input, now) -> (records, effects)`.
//!
//! A [`Run`] is rebuilt from its journal, and changes only by applying a [`Record`]. Replay evaluates no expression
//! and calls nothing. Effects are returned as data, for the caller to act on once the records are committed.
//!
//! | A step that is | on | becomes |
//! |---|---|---|
//! | pending | its waits are satisfied | skipped, running, waiting, or final at once |
//! | pending | a wait failed, or the run stopped | cancelled |
//! | held | approve | running: the decision and the intent are in one transition |
//! | held, for an outside agent | approve | parked |
//! | parked | its agent's return; an hour; stop | running, with the intent; expired; cancelled |
//! | held | revise, or the tool's definition changed | held, with a new approval |
//! | held or asking | deny, decline; expiry; stop | declined; expired; cancelled |
//! | running | a result | succeeded, failed, asking (the tool wants input), or sleeping before a retry |
//! | running, no effects | no result; crash; stop | failed or retried; called again; cancelled |
//! | running, with effects | no result, crash or stop | uncertain (idempotent: called again after a crash) |
//! | about to have an effect, held, parked or running | a restore from a backup | uncertain |
//! | uncertain | happened; skip; retry | succeeded; skipped; held |
//! | not running | a result | unchanged; the first such result is kept as evidence |
//! | not held or asking | a decision or an answer | unchanged, and the input is refused |

mod agent;
mod apply;
mod approvals;
mod approver_notes;
mod calls;
mod consent;
mod dry;
mod gateway;
mod input;
mod limits;
mod machine;
mod nesting;
mod people;
mod privacy;
mod record;
mod report;
mod restore;
mod rewind;
mod scope;
mod state;
mod steps;
mod summary;
mod view;

pub use consent::Consent;
pub use gateway::{GatewayCall, Stage};
pub use input::{CallKey, Effect, Env, Input, Refusal, Spent, Transition};
pub use record::{Change, Ending, Entry, Inherited, Record, RunSpec};
pub use report::{AuditEntry, PromptChange, Report};
pub use state::{BadJournal, Run};
