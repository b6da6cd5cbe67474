//! The `limbic` command.

fn main() -> std::process::ExitCode {
    limbic::cli::main(limbic::actors::Registry::default())
}
