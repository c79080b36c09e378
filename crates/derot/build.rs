//! Links for a fast start. A hook runs on every tool call, and its time goes mostly to page faults.

#[expect(clippy::disallowed_methods, reason = "this is how cargo tells the target")]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    let target = |key: &str| variable(&format!("CARGO_CFG_TARGET_{key}"));
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        // At a fixed address, nothing has to be relocated. Libraries, heap and stack are still
        // placed at random.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // One library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
    // Side by side, the hook's functions take half as many faults. Not every linker reads such a
    // script, so a chosen one gets none.
    let has_own_linker = !variable("RUSTC_LINKER").is_empty()
        || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("PROFILE") == "release"
        && !has_own_linker
    {
        println!("cargo::rerun-if-changed=hook.ld");
        println!("cargo::rustc-link-arg-bins=-T{}/hook.ld", variable("CARGO_MANIFEST_DIR"));
    }
}
