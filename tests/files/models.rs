use limbic::control::Domain;
use limbic::files::{Document, Format, InputError, MAX_DOCUMENT_BYTES, Model};
use limbic::linalg::Matrix;
use tempfile::TempDir;

use crate::{assert_refused, fixture, write};

const A: [[f64; 2]; 2] = [[1.0, 0.1], [0.0, 0.9]];
const PLANT: &str = "a = [[1, 0.1], [0, 0.9]]\nb = [0, 1]\n";

pub fn model(text: &str) -> Result<Model, InputError> {
    Model::from_document(&Document::parse("m.toml", text, Format::Toml)?)
}

#[test]
fn numbers_and_lists_take_the_shape_of_their_place() {
    let model = model(&format!("{PLANT}gain = [3, 4]\nstate_weight = [5, 6]\ninput_weight = 7")).unwrap();
    assert_eq!((model.plant.b, model.gain), ([[0.0], [1.0]].into(), Some([[3.0, 4.0]].into())));
    let cost = model.weights.cost(2, 1);
    assert_eq!((cost.state_weight, cost.input_weight), ([[5.0, 0.0], [0.0, 6.0]].into(), [[7.0]].into()));
}

#[test]
fn a_fault_names_its_line_its_key_and_what_was_expected() {
    for (line, parts) in [
        ("state_wieght = 1", ["state_wieght", "mean `state_weight`"]),
        ("state_weight = [1, 2, 3]", ["state_weight", "2×2"]),
        ("state_weight = [[1, 2], [0, 1]]", ["state_weight", "symmetric"]),
        ("state_weight = [[1, 2], [0]]", ["state_weight", "2 numbers in row 2"]),
        ("gain = [[1], [2]]", ["gain", "1×2"]),
        ("gain = 'absent.csv'", ["gain", "absent.csv"]),
        ("time = 'continous'", ["time", "mean `continuous`"]),
        ("dt = 0", ["dt", "positive"]),
        ("discount = 1.5", ["discount", "(0, 1]"]),
        ("format_version = 99", ["format_version", "newer"]),
    ] {
        assert_refused(model(&format!("{PLANT}{line}")), &["m.toml, line 3", parts[0], parts[1]]);
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert_refused(model(&format!("a = 1\nb = {:?}", vec![1; 100_000])), &["limit of 500"]);
    let folder = TempDir::new().unwrap();
    let path = write(&folder, "huge.json", "");
    std::fs::File::create(&path).unwrap().set_len(MAX_DOCUMENT_BYTES + 1).unwrap();
    assert_refused(Model::read(path), &["limit of 64 MiB"]);
}

#[test]
fn a_model_reads_the_same_however_it_was_saved() {
    let (folder, json) = (TempDir::new().unwrap(), "\u{feff}{\r\n\"a\": [[1, 0.1], [0, 0.9]],\r\n\"b\": [0, 1]}\r\n");
    let utf16: Vec<u8> = json.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let toml = format!("\u{feff}{}", PLANT.replace('\n', "\r\n"));
    for (name, bytes) in [("m.JSON", json.as_bytes()), ("m.txt", &utf16), ("m.toml", toml.as_bytes())] {
        assert_eq!(Model::read(write(&folder, name, bytes)).unwrap().plant.a, A.into());
    }
}

#[test]
fn a_matrix_may_be_a_file_beside_the_model() {
    let folder = TempDir::new().unwrap();
    write(&folder, "b.csv", "0\n1\n");
    let npy = std::fs::read(fixture("a.npy")).unwrap();
    let forms: [(&str, &[u8]); 5] = [
        ("a.npy", &npy),
        ("a.csv", b"1,0.1\n0,0.9"),
        ("a.csv", b"x;v\r\n1;0,1\r\n0;0,9\r\n"),
        ("a.csv", b",0,1\n0,1,0.1\n1,0,0.9\n"),
        ("a.txt", b"   1.0e+00   1.0e-01\n   0.0e+00   9.0e-01\n"),
    ];
    for (name, bytes) in forms {
        write(&folder, name, bytes);
        let plant = Model::read(write(&folder, "m.toml", format!("a = '{name}'\nb = 'b.csv'"))).unwrap().plant;
        assert_eq!((plant.a, plant.b), (A.into(), Matrix::column(&[0.0, 1.0])));
    }
    for damaged in ["about 1,0.1\n0,0.9", ",0.1\n0,0.9"] {
        write(&folder, "a.txt", damaged);
        assert_refused(Model::read(folder.path().join("m.toml")), &["a.txt, line 1"]);
    }
}

/// The fixtures were written by SciPy's `savemat` and by NumPy.
#[test]
fn matlab_and_numpy_files_give_the_model_and_name_the_rest() {
    for (name, skipped) in [("plant.mat", "notes, rig, big, N"), ("plant.npz", "rig")] {
        let model = Model::read(fixture(name)).unwrap();
        assert_eq!((model.plant.a, model.plant.b, model.dt), (A.into(), Matrix::column(&[0.0, 1.0]), Some(0.1)));
        let cost = model.weights.cost(2, 1);
        assert_eq!((cost.state_weight, cost.input_weight), (Matrix::from_diagonal(&[2.0, 3.0]), [[4.0]].into()));
        assert!(model.warnings[0].contains(skipped), "{:?}", model.warnings);
    }
    assert_eq!(Model::read(fixture("continuous.mat")).unwrap().plant.domain, Domain::Continuous);
    assert_eq!(Model::read(fixture("sparse.mat")).unwrap().weights.state_weight, Some(Matrix::identity(2)));
}

/// SciPy wrote a sparse A beside a filter's `a`, a friction `b`, a motor's `K`, a logical `N`, a struct `Q`, a settling
/// time `ts`, a vector `dt` and a `time` of day.
#[test]
fn a_workspaces_other_variables_neither_stop_nor_mislead() {
    let model = Model::read(fixture("workspace.mat")).unwrap();
    assert_eq!((model.plant.a, model.plant.b, model.dt), (A.into(), Matrix::column(&[0.0, 1.0]), Some(0.1)));
    assert_eq!((model.gain, model.weights), (None, Default::default()));
    assert!(model.warnings[0].contains("Q (a struct)"), "{:?}", model.warnings);
}
