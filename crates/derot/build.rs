//! Links for a fast start. A hook runs on every tool call, and its time goes mostly to page faults.

#[expect(clippy::disallowed_methods, reason = "this is how cargo tells the target")]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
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
}
