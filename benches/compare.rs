//! The timed side of `compare/run`.

fn main() {}
