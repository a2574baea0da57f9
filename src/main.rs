//! The `regrind` command.

/// It asks for huge pages. Page faults are otherwise a quarter of a short reading.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    regrind::command_line()
}
