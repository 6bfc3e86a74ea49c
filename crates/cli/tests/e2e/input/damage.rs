//! Damage that gets past the checksums, such as the fuzz targets make, ends in an answer or an error.

use std::io::{self, Write};
use std::path::Path;

use capture::Kind;
use capture::container::{Reader, Writer};
use serde_json::Value;

use super::{Desk, fixture};

/// Puts a fixture on the desk, with one section written anew from its old content.
pub fn edited_copy(
    desk: &Desk,
    name: &str,
    section: &str,
    edit: impl Fn(&[u8], &mut dyn Write) -> io::Result<()>,
) {
    let kind = if name.ends_with("wgcap") { Kind::Capture } else { Kind::Core };
    let old = Reader::open(Path::new(&fixture(name)), kind).unwrap();
    let mut new = Writer::create(&desk.0.path().join(name), kind).unwrap();
    for each in old.names() {
        let content = old.bytes(each).unwrap();
        new.section(
            each,
            |file| if each == section { edit(&content, file) } else { file.write_all(&content) },
        )
        .unwrap();
    }
    new.finish().unwrap();
}

/// The same with one value of a section's JSON replaced.
pub fn edited_json(desk: &Desk, name: &str, section: &str, pointer: &str, value: impl Into<Value>) {
    let value = value.into();
    edited_copy(desk, name, section, |content, file| {
        let mut json: Value = serde_json::from_slice(content)?;
        *json.pointer_mut(pointer).expect("the fixture has the field") = value.clone();
        Ok(serde_json::to_writer(file, &json)?)
    });
}

#[test]
fn a_capture_with_extreme_limits_replays() {
    let desk = Desk::new();
    for field in ["/stack_limit", "/heap_limit"] {
        edited_json(&desk, "version-1.wgcap", "launch", field, u64::MAX);
        desk.run("replay --threads 1 version-1.wgcap", &[])
            .assert_code(0)
            .assert_says("matches the recording");
    }
}
