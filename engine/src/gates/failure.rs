//! The answer when the rules cannot be applied: a call that may write is blocked, a repair of the
//! policy is left to a person, and anything else passes with a warning.

use super::guards::{Guards, Own};
use crate::effects::{GitCall, Prediction};
use crate::{Action, Error, Event, Finding, Moment, Verdict, text};

/// The id under which our own failures are reported.
pub const RULE: &str = "policy-error";

/// The finding for a call, whose prediction is `None` if that failed too.
pub fn of_call(guards: &Guards, prediction: Option<&Prediction>, cause: &Error) -> Finding {
    let verdict = match prediction {
        Some(prediction) if !prediction.may_write() => Verdict::Warn,
        Some(prediction) if is_repair(guards, prediction) => Verdict::Ask,
        _ => Verdict::Block,
    };
    finding(verdict, cause)
}

/// Whether the call only edits the policy, or restores what a script broke.
fn is_repair(guards: &Guards, prediction: &Prediction) -> bool {
    let Prediction { commands, opaque, .. } = prediction;
    let publishes = |git: &GitCall| git.commit.is_some() || !git.pushes.is_empty();
    let edits_policy = || {
        prediction.writes().all(|change| guards.own(&change.path) == Some(Own::Policy))
            && !commands.iter().filter_map(|command| command.git.as_ref()).any(publishes)
    };
    let restores =
        || commands.iter().all(|command| command.read_only || command.is_ours("restore"));
    opaque.is_empty()
        && if prediction.writes().next().is_some() { edits_policy() } else { restores() }
}

/// The finding for an event of any kind, if it can take one.
pub fn of_event(guards: &Guards, event: &Event, cause: &Error) -> Option<Finding> {
    let finding = match &event.moment {
        // What is past a limit would only run into it again.
        Moment::Before(call)
            if matches!((cause, &call.action), (Error::Limit(_), Action::Shell { .. })) =>
        {
            of_call(guards, None, cause)
        }
        Moment::Before(call) => of_call(guards, guards.predict(&call.action).ok().as_ref(), cause),
        Moment::End | Moment::Other => return None,
        _ => finding(Verdict::Warn, cause),
    };
    Some(Finding { verdict: event.channels.nearest(finding.verdict), ..finding })
}

/// [`of_event`] where not even the call can be looked into.
pub fn unseen(event: &Event, cause: &Error) -> Finding {
    let reads = |action: &Action| {
        matches!(action, Action::Read { .. } | Action::Search { .. } | Action::Inert)
    };
    let may_write = matches!(&event.moment, Moment::Before(call) if !reads(&call.action));
    finding(if may_write { Verdict::Block } else { Verdict::Warn }, cause)
}

/// A failure to keep watch, which never refuses a call.
pub fn unwatched(cause: &Error) -> Finding {
    let reason = format!("this event cannot be fully checked: {}", shown(cause));
    Finding {
        instead: Some("`policy doctor` can help.".into()),
        ..Finding::new(RULE, Verdict::Warn, reason)
    }
}

fn shown(cause: &Error) -> String {
    text::excerpt(&cause.to_string(), 600)
}

/// What is said of `cause`, and the way forward.
pub fn finding(verdict: Verdict, cause: &Error) -> Finding {
    let shown = shown(cause);
    let (reason, instead) = match cause {
        Error::Policy(_) => (
            format!(
                "the policy is invalid, so calls that may write are refused until it is repaired: {shown}"
            ),
            "Run `policy lint`, then edit the policy file. That edit needs a person's yes.",
        ),
        Error::Limit(_) => (
            format!("this is past a limit, so it cannot be checked: {shown}"),
            "Do it in smaller steps.",
        ),
        _ => (
            format!("the rules could not be applied, so calls that may write are refused: {shown}"),
            "Tell the person; `policy doctor` can help.",
        ),
    };
    Finding { instead: Some(instead.into()), ..Finding::new(RULE, verdict, reason) }
}
