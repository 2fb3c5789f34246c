//! Any text as a program, in each language that is read.
#![no_main]

const READERS: [&str; 8] = [
    "python3",
    "node",
    "perl",
    "ruby",
    "sed -i -f - a",
    "awk -f - a",
    "ed a",
    "{ cat >Makefile; make; }",
];

libfuzzer_sys::fuzz_target!(|code: &str| {
    READERS.iter().for_each(|reader| policy_fuzz::walk_with_input(reader, code));
});
