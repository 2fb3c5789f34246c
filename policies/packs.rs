// The packs that are embedded in the binary. The first applies where there is no policy at all.
[
    Pack { name: "recommended@1", detect: None, text: include_str!("recommended.toml") },
    Pack { name: "codearbiter@1", detect: Some(".codearbiter"), text: include_str!("codearbiter.toml") },
    Pack { name: "warden@1", detect: Some(".warden"), text: include_str!("warden.toml") },
    Pack { name: "devrites@1", detect: Some(".devrites"), text: include_str!("devrites.toml") },
]
