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
        "2024/03/01 12:00:S",
        "1/3/24 12:00:S",
        "2024-03-01 12:00:S CET",
        "\"Mar 1, 2024 12:00:S\"",
        "0 days 00:00:S",
        "P0DT0H0MSS",
        "12:S",
        "S sec",
    ];
    for form in forms {
        let stamped = |line: &str| {
            let (time, rest) = line.split_once(',').unwrap();
            format!("{},{rest}\n", form.replacen('S', &format!("{:06.3}", time.parse::<f64>().unwrap()), 1))
        };
        assert_same(HEADER.to_owned() + &BODY.lines().map(stamped).collect::<String>());
    }
}

/// The rows of the clean file, each rewritten from its number and its cells.
fn rewritten(line: impl Fn(usize, &[&str]) -> String) -> String {
    BODY.lines().enumerate().map(|(row, text)| line(row, &text.split(',').collect::<Vec<_>>()) + "\n").collect()
}

#[test]
fn a_header_may_stand_again_further_down() {
    let (early, late) = BODY.split_at(BODY.find("1,3,").unwrap());
    for top in [HEADER, "\u{feff}Bench 4\nRate,2,2,2\ntime,angle,speed,torque\ns,rad,rad/s,N m\n"] {
        assert_same([top, early, top, late].concat());
    }
    assert_same([HEADER, BODY, "End of run,,,\n"].concat());
    let reordered = [HEADER, early, "time,speed,angle,torque\n", late].concat();
    assert_refused(read_log(reordered, &columns("angle", "")), &["line 4", "speed"]);
}

#[test]
fn row_names_and_indices() {
    for separator in [" ", ",", ";", "\t"] {
        let rows = rewritten(|row, cells| format!("\"r{row}\",{}", cells.join(",")));
        assert_same([HEADER, &rows].concat().replace(',', separator));
    }
    let stamped =
        rewritten(|row, cells| format!("2024-03-01 12:00:0{}.{},{}", row / 2, row % 2 * 5, cells[1..].join(",")));
    for name in ["", "Unnamed: 0", "when"] {
        assert_same(format!("{name},angle,speed,torque\n{stamped}"));
    }
}

#[test]
fn labviews_segments_and_time_columns() {
    let top = "LabVIEW Measurement\t\nDecimal_Separator\t,\n***End_of_Header***\t\n\t\n";
    let segment = |samples| {
        format!(
            "Channels\t3\t\t\t\t\t\nSamples\t{samples}\t\t{samples}\t\t{samples}\t\nDelta_X\t0,5\t\t0,5\t\t0,5\t\n\
             ***End_of_Header***\t\t\t\t\t\t\nX_Value\tangle\tX_Value\tspeed\tX_Value\ttorque\tComment\n"
        )
    };
    assert_same(
        top.to_owned()
            + &rewritten(|row, cells| {
                let above = if row % 3 == 0 { segment(3 - row * 2 / 3) } else { String::new() };
                above + &[cells[0], cells[1], cells[0], cells[2], cells[0], cells[3]].join("\t").replace('.', ",")
            }),
    );
}

#[test]
fn formats_that_imply_their_times() {
    let counted = |step: usize| rewritten(|row, cells| format!("{},0,{}", 7 + row * step, cells[1..].join(",")));
    assert_same(format!("%time,field.seq,angle,speed,torque\n{}", counted(500_000_000)));
    assert_same(format!("timestamp,timestamp_sample,angle,speed,torque\n{}", counted(500_000)));
    let untimed = rewritten(|_, cells| format!(",{}", cells[1..].join(",")));
    assert_same(format!("Delta_X,0.5,0.5,0.5\nX_Value,angle,speed,torque,Comment\n{untimed}"));
    assert_refused(read_log("t,x\n0,0.5 m\n1,2 m\n", &columns("x", "")), &["plain number"]);
}

#[test]
fn lines_from_a_serial_monitor() {
    let stamp = |row: usize| format!("09:15:0{}.{}00 -> ", row / 2, row % 2 * 5);
    assert_same(rewritten(|_, cells| {
        format!("t:{}, angle: {}\tspeed={} torque:{}", cells[0], cells[1], cells[2], cells[3])
    }));
    assert_same(rewritten(|row, cells| {
        format!("{}angle:{},speed:{},torque:{}", stamp(row), cells[1], cells[2], cells[3])
    }));
    assert_same(rewritten(|_, cells| {
        format!("Time = {} s, angle = {} m, speed = {} m/s; torque = {} V", cells[0], cells[1], cells[2], cells[3])
    }));
    assert_same(rewritten(|_, cells| {
        format!("[09:15:0{}] angle:{} speed:{} torque:{}", cells[0], cells[1], cells[2], cells[3])
    }));
    assert_same(format!("\0boot\n{HEADER}{BODY}"));
    let log = read_log(format!("{HEADER}{BODY}FIFO 2 overflowed, reset\n2,1,1,1\n"), &columns("angle", "")).unwrap();
    assert_eq!((crate::runs(&log), log.warnings[0].contains("line 6")), (vec![(0, 5)], true));
    let stamped = rewritten(|row, cells| stamp(row) + &cells[1..].join(","));
    assert_same(format!("09:14:59.000 -> MPU6050 ready\n09:14:59.000 -> angle,speed,torque\n{stamped}"));

    let nameless = format!("MPU6050 ready\n25,7\n{BODY}MPU6050 ready\n{BODY}");
    let options = limbic::files::LogOptions { time: Some("column1".into()), ..columns("column2", "") };
    let log = read_log(nameless, &options).unwrap();
    assert_eq!((log.samples.states.flat(), log.trials.len()), (&[1.5, 2.125, 3.0, 4.0].repeat(2)[..], 2));
}

#[test]
fn json_lines() {
    let record = |_, cells: &[&str]| {
        let note = r#""note": "NaN \" \\", "bad": NaN"#;
        format!(
            r#"{{{note}, "t": {}, "angle": {}, "speed": "{}", "torque": {}}}"#,
            cells[0], cells[1], cells[2], cells[3]
        )
    };
    assert_same(rewritten(record));
    assert_same(format!("[\n{}\n]", rewritten(record).trim().replace('\n', ",\n")));

    let nested = |k| {
        format!(
            r#"{{"header": {{"stamp": {{"sec": 1700000000, "nanosec": {}}}}}, "q": [0, {k}], "on": true}}"#,
            250 * k
        )
    };
    let cut_short = crate::lines("", 5, nested) + r#"{"header": {"sta"#;
    let log = read_log(cut_short, &columns("q[1], on", "")).unwrap();
    assert_eq!((log.dt, log.samples.states.row(4)), (Some(2.5e-7), &[4.0, 1.0][..]));
    assert!(log.warnings[0].contains("line 7"), "{:?}", log.warnings);
}

#[test]
fn what_is_ambiguous_or_damaged_is_named() {
    let read =
        |rows: &str| read_log(format!("{HEADER}{BODY}{rows}").replace('\n', "\r\n"), &columns("angle", "torque"));
    assert_refused(read("\n2,about 5,1,1\n"), &["line 7", "`angle`", "about 5"]);
    assert_refused(read("2,\"1,234\",1,1\n"), &["line 6", "thousands"]);
    assert_refused(read("2,1,5,1,1\n"), &["line 6", "decimal commas"]);
    assert_refused(read("2,1,1,\"5\n2.5,1,1,1\n"), &["quotation mark"]);
    let daily = "time,x1\n1/2/2024 12:00,1\n2/2/2024 12:00,1\n";
    assert_refused(read_log(daily, &columns("x1", "")), &["`2/2/2024 12:00`", "day or the month"]);
    assert_refused(read_log(b"x,Gr\xf6\xdfe\n1,2\n", &columns("Größe", "")), &["UTF-8"]);
    assert_refused(read_log(b"PK\x03\x04\0\0", &columns("x1", "")), &["as CSV"]);
    assert_refused(read_log(HEADER, &columns("angle", "")), &["no rows"]);
}
