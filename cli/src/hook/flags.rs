//! The hook's two flags, read without the argument parser.

use std::ffi::OsString;

use policy_engine::Error;

use crate::hosts::{self, Host};

/// How the wiring calls the hook.
pub struct Flags {
    pub host: &'static dyn Host,
    pub event: Option<String>,
    /// The first thing that was wrong with them.
    pub problem: Option<Error>,
}

impl Flags {
    /// Reads on past a wrong flag, so that the complaint has the form that the host understands.
    pub fn parse(args: &[OsString]) -> Self {
        let mut flags = Self { host: hosts::DEFAULT, event: None, problem: None };
        let mut args = args.iter().map(|arg| arg.to_string_lossy());
        while let Some(arg) = args.next() {
            let (name, value) = match arg.split_once('=') {
                Some((name, value)) => (name, Some(value.into())),
                None if matches!(&*arg, "--host" | "--event") => (&*arg, args.next()),
                None => (&*arg, None),
            };
            match (name, value) {
                ("--event", Some(event)) => flags.event = Some(event.into()),
                ("--host", Some(host)) => match hosts::named(&host) {
                    Some(host) => flags.host = host,
                    None => flags.complain(format!("the unknown host `{host}`")),
                },
                ("--host" | "--event", None) => flags.complain(format!("no value for `{name}`")),
                _ => flags.complain(format!("the unknown flag `{name}`")),
            }
        }
        flags
    }

    fn complain(&mut self, fault: String) {
        let cause =
            format!("`policy hook` is wired with {fault}; `policy init` repairs the wiring");
        self.problem.get_or_insert(Error::Request(cause));
    }
}
