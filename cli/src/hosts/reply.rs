//! A decision sorted by who should hear it, and the pieces that hosts' replies share.

use policy_engine::{Decision, Verdict};
use serde_json::{Value, json};

/// What there is to say about one event.
#[derive(Debug)]
pub struct Answer {
    /// The strictest verdict.
    pub verdict: Verdict,
    /// Every finding, for the model.
    pub text: String,
    /// The warnings, for the human.
    pub warnings: Option<String>,
    /// The warnings and whatever is stricter, for a human whom the host would not otherwise tell.
    pub alarms: Option<String>,
}

impl Answer {
    /// `None` when no rule has anything to say.
    pub fn of(decision: &Decision) -> Option<Self> {
        Some(Self {
            verdict: decision.verdict()?,
            text: decision.text(|_| true)?,
            warnings: decision.text(|verdict| verdict == Verdict::Warn),
            alarms: decision.text(|verdict| verdict >= Verdict::Warn),
        })
    }

    /// Claude Code's fields for refusing a call or putting it to a person.
    pub fn permission(&self) -> Value {
        let decision = if self.verdict == Verdict::Ask { "ask" } else { "deny" };
        json!({"permissionDecision": decision, "permissionDecisionReason": self.text})
    }

    /// A note for the model.
    pub fn context(&self) -> Value {
        json!({"additionalContext": self.text})
    }

    /// Holds a stop, or objects to what has happened.
    pub fn block(&self) -> Value {
        json!({"decision": "block", "reason": self.text})
    }
}

/// `fields` in the envelope that names the event they answer.
pub fn specific(event: &str, fields: Value) -> Value {
    json!({"hookSpecificOutput": merged(json!({"hookEventName": event}), fields)})
}

/// `reply` with a message for the human, if there is one. `None` when that leaves nothing to say.
pub fn telling(reply: Value, message: Option<&String>) -> Option<String> {
    let reply = match message {
        Some(message) => merged(reply, json!({"systemMessage": message})),
        None => reply,
    };
    (reply != json!({})).then(|| reply.to_string())
}

/// The fields of both objects.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(first), Value::Object(second)) = (first.as_object_mut(), second) {
        first.extend(second);
    }
    first
}
