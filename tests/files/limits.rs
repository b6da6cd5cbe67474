//! Arrays that are larger than any plant may be.

use std::io::{Cursor, Write};

use limbic::control::MAX_STATES;
use limbic::files::Model;
use tempfile::TempDir;

use crate::{assert_refused, write};

#[test]
fn an_array_past_the_limit_on_states_names_the_limit() {
    let (folder, side) = (TempDir::new().unwrap(), MAX_STATES as u32 + 1);
    let zeros = vec![0; 8 * side as usize];
    let header = format!("{:117}\n", format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({side}, 1), }}"));
    let npy = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &zeros].concat();

    let mut npz = zip::ZipWriter::new(Cursor::new(Vec::new()));
    npz.start_file("B.npy", zip::write::SimpleFileOptions::default()).unwrap();
    npz.write_all(&npy).unwrap();

    // One matrix: its flags, shape, name and numbers, each after a tag.
    let words = [14, 48 + 8 * side, 6, 8, 6, 0, 5, 8, side, 1, 1 << 16 | 1, b'B'.into(), 9, 8 * side];
    let start = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file");
    let mat = [start.as_bytes(), words.map(u32::to_le_bytes).as_flattened(), &zeros].concat();

    write(&folder, "b.npy", npy);
    let files = [
        ("plant.toml", b"a = 1\nb = 'b.npy'".into()),
        ("plant.npz", npz.finish().unwrap().into_inner()),
        ("plant.mat", mat),
    ];
    for (name, contents) in files {
        assert_refused(Model::read(write(&folder, name, contents)), &[&format!("limit of {MAX_STATES}")]);
    }
}
