//! One log, as different people and programs save it.

use crate::{assert_refused, columns, read_log};

const HEADER: &str = "time,angle,speed,torque\n";
const BODY: &str = "0,1.5,-2.25,1234.5\n0.5,2.125,0,-4\n1,3,0.001,5\n1.5,4,7,6\n";

#[track_caller]
fn assert_same(contents: impl AsRef<[u8]>) {
    let options = columns("angle,speed", "torque");
    let (clean, log) = (read_log([HEADER, BODY].concat(), &options).unwrap(), read_log(contents, &options).unwrap());
    assert_eq!(clean.samples.states.row(0), [1.5, -2.25]);
    assert_eq!((log.samples, log.dt, log.warnings), (clean.samples, Some(0.5), vec![]));
}

#[test]
fn separators_decimal_marks_and_line_ends() {
    let clean = [HEADER, BODY].concat();
    for separator in [";", "\t", "|", " ", "   ", " , "] {
        assert_same(clean.replace(',', separator));
    }
    for separator in [";", "\t"] {
        assert_same(clean.replace(',', separator).replace('.', ","));
    }
    for end in ["\r\n", "\r", "\n\n", ",\n", "\n,,,\n", "\n  \n"] {
        assert_same(clean.replace('\n', end));
    }
    assert_same(format!("\"{}\"", clean.trim().replace(',', "\",\"").replace('\n', "\"\n\"").replace('.', ",")));
    assert_same(clean.replace('-', "−"));
    assert_same(format!("\u{feff}{clean}"));
    assert_same(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
}

#[test]
fn titles_units_and_other_spellings_of_the_names() {
    for top in [
        "Bench run 4\n\ntime,angle,speed,torque\n",
        "Rate,2\nDate,2024-01-05,,\n2024,,,\ntime,angle,speed,torque\n",
        "time,angle,speed,torque\ns,rad,rad/s,N m\n",
        ",state,,input\ntime,angle,speed,torque\n[s],[-],[1/s],[Nm]\n",
        "# made by savetxt\n# time,angle,speed,torque\n",
        "time,angle,speed,torque\n-,-,-,-\n",
        "TIME, Angle ,SPEED,Torque\n",
        "Time (s),angle [rad],speed (rad/s),torque (N·m)\n",
    ] {
        assert_same([top, BODY].concat());
    }
    assert_same([b"time,angle (\xb0),speed,torque\n", BODY.as_bytes()].concat());
}

#[test]
fn stamps_count_in_seconds() {
    let forms = [
        "2024-03-01 12:00:S",
        "2024-03-01T12:00:SZ",
        "2024-03-01 12:00:S+01:00",
        "01.03.2024 12:00:S",
        "01-Mar-2024 12:00:S",
        "3/1/2024 1:00:S PM",
        "12:00:S",
    ];
    for form in forms {
        let stamped = |line: &str| {
            let (time, rest) = line.split_once(',').unwrap();
            format!("{},{rest}\n", form.replace(":S", &format!(":{:06.3}", time.parse::<f64>().unwrap())))
        };
        assert_same(HEADER.to_owned() + &BODY.lines().map(stamped).collect::<String>());
    }
}

#[test]
fn what_is_ambiguous_or_damaged_is_named() {
    let read =
        |rows: &str| read_log(format!("{HEADER}{BODY}{rows}").replace('\n', "\r\n"), &columns("angle", "torque"));
    assert_refused(read("\n2,about 5,1,1\n"), &["line 7", "`angle`", "about 5"]);
    assert_refused(read("2,\"1,234\",1,1\n"), &["line 6", "thousands"]);
    assert_refused(read("2,1,5,1,1\n"), &["line 6", "decimal commas"]);
    assert_refused(read("2,1,1,\"5\n2.5,1,1,1\n"), &["quotation mark"]);
    let overnight = "time,x1\n1/2/2024 23:59:59,1\n2/2/2024 00:00:00,1\n";
    assert_refused(read_log(overnight, &columns("x1", "")), &["line 3", "day or the month"]);
    assert_refused(read_log(b"PK\x03\x04\0\0", &columns("x1", "")), &["as CSV"]);
    assert_refused(read_log(HEADER, &columns("angle", "")), &["no rows"]);
}
