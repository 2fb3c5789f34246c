//! Any text as a patch, in each format.
#![no_main]

libfuzzer_sys::fuzz_target!(|patch: &str| {
    policy_fuzz::walk(&policy_engine::Action::Patch { text: patch.into() });
    policy_fuzz::walk_with_input("patch -p1", patch);
    policy_fuzz::walk_with_input("git apply -R", patch);
});
