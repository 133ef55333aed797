fn main() -> std::process::ExitCode {
    pilotlight_agent::main()
}
