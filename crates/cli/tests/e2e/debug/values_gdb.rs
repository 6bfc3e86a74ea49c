//! Values, types and errors read as they do in gdb, which is shown the same declarations built for the host.

use std::path::Path;
use std::process::Command;

use regex_lite::Regex;
use testkit::{Build, Outcome, output_guarded};

use super::{Batch, debug_build, place};

const SOURCE: &str = "tests/programs/debug/types.cu";
const SEPARATOR: &str = "echo ====\\n";

fn assert_agrees_with_gdb(program: &Path, commands: &str) {
    assert_agrees_with_gdb_in(Batch::new(program), commands);
}

/// The commands are lines of one text. Addresses differ, so only their presence is compared.
pub fn assert_agrees_with_gdb_in(batch: Batch, commands: &str) {
    let stop = format!("break {}", place(SOURCE, "// declared"));
    let commands: Vec<_> = commands.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mut script = vec![stop.as_str(), "run"];
    script.extend(commands.iter().flat_map(|command| [SEPARATOR, command]));
    script.push(SEPARATOR);

    let mut gdb = Command::new("sh");
    gdb.args(["-c", "exec gdb -nx -batch \"$@\" 2>&1", "sh"]);
    gdb.args(script.iter().flat_map(|command| ["-ex", command]));
    gdb.arg(Build::gxx("tests/programs/debug/types_on_host.cpp").flag("-g").compile());
    let (theirs, ours) = (Outcome::new(&output_guarded(&mut gdb), None), batch.run(&script));

    let address = Regex::new("0x[0-9a-f]{9,12}\\b").unwrap();
    let answers = |outcome: &Outcome| -> Vec<String> {
        let answers = outcome.stdout.split("====\n").skip(1).take(commands.len());
        answers.map(|answer| address.replace_all(answer, "ADDRESS").into_owned()).collect()
    };
    let (expected, found) = (answers(&theirs), answers(&ours));
    assert!(expected.len() == commands.len() && found.len() == commands.len(), "{theirs}\n{ours}");
    let different =
        commands.iter().zip(expected.iter().zip(&found)).filter(|(_, (expected, found))| expected != found);
    let report: String =
        different.map(|(command, (gdb, ours))| format!("{command}\n gdb: {gdb}ours: {ours}\n")).collect();
    assert!(report.is_empty(), "{report}");
}

pub const VARIABLES: &str = "
    info args
    print letter
    print byte
    print is_big
    print negative
    print huge
    print wide
    print third
    print tenth
    print total
    print limit
    print calls
    print colour
    print stray
    print access
    print (Access) 9
    print marker
    print marker.depth
    print marker.serial
    print marker.weight
    print marker.Point::y
    print word
    print first
    print *first.next
    print empty
    print points
    print chosen
    print counter
    print *derived
    print row
    print *row
    print function
    print twice
    print opaque
    print name
    print weights
    print grid
    print runs
    print ramp
    print greeting
    print &greeting[4]
    print &grid[1][1]
    print shapes::corners
    print shapes::hidden
    print ::sink - sink
    print (Label *) derived == (Label *) &marker.text
    print (Point) marker
    print boxes";

#[test]
fn variables_of_every_type_print_as_in_gdb() {
    assert_agrees_with_gdb(
        &debug_build(SOURCE),
        &format!("{VARIABLES}\nprint turn\nprint shapes::Turn::Right"),
    );
}

#[test]
fn clangs_variables_print_as_in_gdb() {
    assert_agrees_with_gdb(&Build::clang(SOURCE).flags(["-g", "-O0"]).compile(), VARIABLES);
}

#[test]
fn operators_and_literals_compute_as_in_gdb() {
    let expressions = r#"
        1 + 2 * 3 - 4 / 3 % 2
        -7 / 2
        -7 % 2
        -7 / 2u
        1 << 4 | 3 & 6 ^ 1
        -negative >> 3
        ~total
        !number
        byte + byte
        letter - 1
        huge + 3
        2147483647 + 1
        4294967295 + 1
        0xffffffff + 1
        017 + 0b101
        third * 3
        third + tenth
        third == 0.333333343f
        1.0 / 0
        1e10f
        1e-5
        123456789012345678.0
        '\n'
        '\033'
        '\''
        "a\"b\\" "c"
        number < 2 && tenth > 0 || 1 / 0
        0 && 1 / 0
        number ? 10 : 20
        (1, 2)
        (char) 321
        (unsigned char) -1
        (short) 70000
        (int) 2.9
        (bool) 2
        (float) 16777217
        (long long) -1 < 0u
        (Colour) 6
        (Total) -1
        Blue + 1
        colour == Green
        sizeof(long) + sizeof marker + sizeof(points) / sizeof(points[0])
        sizeof(Box<double>)
        sizeof(int (*)[3])
        &points[2] - points
        (points + 1)->y
        *&chosen.x
        first.next->next == 0
        ramp[5]@4
        *grid@2
        grid[0][number]@number + 1
        {short} &ramp[7]
        *(unsigned char (*)[4]) &word
        (char *) &word.bytes[0] != name
        static_cast<int>(tenth * 100)
        {1, 2, 3}[1]
        $
        $$2
        $1 + $2
        $kept = points[1]
        $kept.y
        $count = 5
        $count++ + $count
        $count *= 2
        $nothing
        marker.depth = 17
        marker.kind += 1
        marker
        points[0] = points[2]
        points
        grid[1] = {7, 8, 9}
        counter -= 2
        byte = 300
        letter = -3
        third = 2
        ++total
        byte + letter + third + total + counter"#;
    let commands: String =
        expressions.trim().lines().map(|line| format!("print {}\n", line.trim())).collect();
    assert_agrees_with_gdb(&debug_build(SOURCE), &commands);
}

#[test]
fn formats_and_memory_print_as_in_gdb() {
    let commands = "
        print/x marker
        print/x negative
        print/z total
        print/o byte
        print/t 10
        print/d letter
        print/u -1
        print/c 321
        print/c word.bytes
        print/x third
        print/f word.whole
        print/a opaque
        print/s name
        print/x counter
        print/d colour
        print/x runs
        x/5xw runs
        x/10xb runs
        x/9dh ramp
        x
        x/3ug ramp
        x/3fw weights
        x/10c greeting
        x/2s greeting
        x/2tb runs
        x/3ow ramp
        x/-2dw &runs[13]
        print $__
        set print elements 5
        print ramp
        print greeting
        print name
        set print elements 200
        set print repeats 2
        print runs
        set print pretty on
        print marker
        print points";
    assert_agrees_with_gdb(&debug_build(SOURCE), commands);
}

#[test]
fn types_are_spelt_as_in_gdb() {
    let commands = "
        whatis total
        whatis Total
        ptype Total
        whatis row
        whatis &row
        whatis function
        whatis twice
        whatis name
        whatis limit
        whatis grid
        whatis grid[1]
        whatis chosen
        whatis &chosen
        whatis byte + byte
        whatis third + 1
        whatis negative + 1u
        whatis &points[1] - points
        whatis 1 < 2
        whatis \"ab\"
        whatis ramp[0]@3
        whatis (const char * const *) 0
        whatis int (*[2])(char, float *)
        whatis unsigned
        ptype point
        ptype struct Link
        ptype first.next
        ptype points
        ptype empty
        whatis boxes.content";
    assert_agrees_with_gdb(&debug_build(SOURCE), commands);
}

#[test]
fn mistakes_are_explained_in_gdbs_words() {
    let commands = "
        print nowhere
        print 1 +
        print (1))
        print 1 / 0
        print 5 % 2.0
        print ~third
        print number.x
        print point.z
        print number[0]
        print *third
        print *opaque
        print *(int *) 0
        print 1 = 2
        print &1
        print row * 2
        print 1@2
        print ramp[0]@0
        print 1x
        print 99999999999999999999999
        print \"open
        print #
        print int
        print $99
        print sizeof(struct Nope)
        print/2x 1";
    assert_agrees_with_gdb(&debug_build(SOURCE), commands);
}
