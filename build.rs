//! Links the system's OpenBLAS.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // docs.rs links nothing.
    if std::env::var_os("DOCS_RS").is_none()
        && let Err(error) = pkg_config::probe_library("openblas")
    {
        eprintln!("{error}");
        println!("cargo::error=limbic needs pkg-config and OpenBLAS (libopenblas-dev on Debian, openblas in Homebrew)");
    }
}
