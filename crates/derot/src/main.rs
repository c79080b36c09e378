fn main() -> std::process::ExitCode {
    derot::main()
}
