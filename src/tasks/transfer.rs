//! An inferred cost on a new plant.
