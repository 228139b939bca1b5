//! A hook's answer, in the form that each agent obeys.

use serde_json::{Value, json};

use super::Agent;

pub enum Answer {
    /// `input` is the tool's whole input, if a person changed it.
    Allow {
        reason: String,
        input: Option<Value>,
    },
    Deny(String),
    /// For an event that asks nothing.
    Nothing,
}

impl Answer {
    pub fn denial(why: &str) -> Self {
        Self::Deny(format!("Sayso did not permit this call: {}.", why.trim_end_matches('.')))
    }

    pub fn in_format_of(self, agent: Agent) -> Option<Value> {
        let (decision, reason, input) = match self {
            Self::Nothing => return None,
            // Codex takes an `allow` with no new input for a broken hook.
            Self::Allow { input: None, .. } if agent == Agent::Codex => return None,
            Self::Allow { reason, input } => ("allow", format!("Sayso permits this call: {reason}."), input),
            Self::Deny(reason) => ("deny", reason, None),
        };
        let mut answer = match agent {
            Agent::ClaudeCode | Agent::Codex => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
            } }),
            Agent::Gemini => json!({ "decision": decision, "reason": reason }),
            Agent::Cursor if decision == "allow" => json!({ "permission": decision }),
            Agent::Cursor => json!({ "permission": decision, "user_message": reason, "agent_message": reason }),
        };
        match (agent, input) {
            (_, None) => {}
            (Agent::ClaudeCode | Agent::Codex, Some(input)) => answer["hookSpecificOutput"]["updatedInput"] = input,
            (Agent::Gemini, Some(input)) => answer["hookSpecificOutput"] = json!({ "tool_input": input }),
            (Agent::Cursor, Some(input)) => answer["updated_input"] = input,
        }
        Some(answer)
    }
}
