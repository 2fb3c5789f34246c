//! Any bytes as a hook's input or a line of a transcript, from each host.
#![no_main]

use policy_cli::hosts::{ALL, Fields, Request};
use policy_engine::{Moment, text};

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let text = text::decode(payload);
    let line = Fields::parse(&text);
    for host in ALL {
        let request = Request::parse(host, None, payload);
        if let Ok(line) = &line {
            drop(host.recall(&line.get("type").text().unwrap_or_default(), line));
        } else {
            // What cannot be read may be about to write.
            assert!(request.problem.is_some());
            assert!(matches!(request.event.moment, Moment::Before(_)));
        }
    }
});
