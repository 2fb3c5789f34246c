fn main() -> std::process::ExitCode {
    policy_cli::run(std::env::args_os().collect())
}
