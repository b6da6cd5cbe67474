set positional-arguments

limbic := "cargo run --release --quiet --"

# List the recipes
default:
    @just --list --unsorted

# Infer a cost, and carry it to a changed plant
demo:
    cargo build --release
    {{limbic}} run power-system

# Run a study, by default `robustness`; options go to `limbic montecarlo`
montecarlo *arguments:
    @case "${1:--}" in -*) set -- robustness "$@";; esac; {{limbic}} montecarlo "$@"

# Compare every clusterer and neocortex on paired seeds
ablation *arguments:
    @{{limbic}} montecarlo ablation "$@"

# Run the tests
test *arguments:
    cargo test "$@"

# Check formatting, lints and rustdoc
lint:
    cargo fmt --check
    cargo clippy --all-targets -- -D warnings
    cargo clippy --no-default-features -- -D warnings
    cargo clippy --no-default-features --features reports -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --no-deps --lib

# Run all Criterion benchmarks, or those that match a filter
bench *filter:
    cargo bench --bench kernels -- "$@"

# Time least squares by method, size and conditioning, on so many BLAS threads
bench-ls threads="1":
    LIMBIC_BLAS_THREADS="$1" cargo bench --bench kernels -- least-squares

# Install the peers in a virtual environment, and race them
compare *sections:
    compare/run "$@"
