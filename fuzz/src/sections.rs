//! Damaged captures and core files whose checksums hold, so that the damage reaches what lies behind them.

use std::borrow::Cow;
use std::fs;
use std::ops::Range;
use std::path::Path;

use capture::Kind;
use capture::container::{CHUNK_SIZE, Reader};
use serde_json::{Value, json};
use tempfile::TempPath;

use crate::edit::Edit;

/// The fields of a file's header.
const INDEX_CHECKSUM: Range<usize> = 12..16;
const INDEX_OFFSET: Range<usize> = 16..24;
const FILE_SIZE: Range<usize> = 24..32;
const HEADER_CHECKSUM: Range<usize> = 32..36;

/// A sound file, whole and by section.
pub struct Sample {
    bytes: Vec<u8>,
    /// Those of JSON come first.
    sections: Vec<(String, Vec<u8>)>,
}

fn is_json(content: &[u8]) -> bool {
    content.starts_with(b"{\"")
}

impl Sample {
    pub fn read(path: &Path, kind: Kind) -> Sample {
        let reader = Reader::open(path, kind).unwrap();
        let mut sections =
            Vec::from_iter(reader.names().map(|name| (name.into(), reader.bytes(name).unwrap())));
        sections.sort_by_key(|(_, content)| !is_json(content));
        Sample { bytes: fs::read(path).unwrap(), sections }
    }

    /// Writes an edited copy. The input's first byte chooses between the stored bytes and the sections' content.
    pub fn damaged(&self, input: &[u8]) -> TempPath {
        let (file, index) = match input {
            [0xe0..=0xff, edits @ ..] => self.with_stored_bytes_edited(edits),
            [_, edits @ ..] | edits @ [] => self.with_content_edited(edits),
        };
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        fs::write(&path, sealed(file, index)).unwrap();
        path
    }

    fn with_stored_bytes_edited(&self, edits: &[u8]) -> (Vec<u8>, Value) {
        let index_offset = u64::from_le_bytes(self.bytes[INDEX_OFFSET].try_into().unwrap());
        let (stored, index) = self.bytes.split_at(index_offset as usize);
        let (mut file, mut index) = (stored.to_vec(), serde_json::from_slice(index).unwrap());
        for edit in Edit::all(edits) {
            match edit.part % 4 {
                0 => edit.apply_to_json(&mut index),
                1 => edit.apply_to_bytes(&mut file[..INDEX_CHECKSUM.start]),
                _ => edit.apply_to_bytes(&mut file),
            }
        }
        (file, index)
    }

    /// Nothing is compressed, since that would take most of the time.
    fn with_content_edited(&self, edits: &[u8]) -> (Vec<u8>, Value) {
        let structured = self.sections.partition_point(|(_, content)| is_json(content));
        let (mut file, mut index) = (self.bytes[..HEADER_CHECKSUM.end].to_vec(), Vec::new());
        for (number, (name, content)) in self.sections.iter().enumerate() {
            let mut own = Edit::all(edits).filter(|edit| edit.part % structured == number).peekable();
            let mut content = Cow::from(content);
            if own.peek().is_some() {
                let mut json = serde_json::from_slice(&content).unwrap();
                own.for_each(|edit| edit.apply_to_json(&mut json));
                content = serde_json::to_vec(&json).unwrap().into();
            }
            let offset = file.len();
            for chunk in content.chunks(CHUNK_SIZE) {
                file.extend((chunk.len() as u32).to_le_bytes());
                file.extend_from_slice(chunk);
            }
            let stored_size = file.len() - offset;
            index.push(
                json!({"name": name, "size": content.len(), "offset": offset, "stored_size": stored_size}),
            );
        }
        (file, index.into())
    }
}

/// Ends a file with its index, and makes every checksum hold.
fn sealed(mut file: Vec<u8>, mut index: Value) -> Vec<u8> {
    for entry in index.as_array_mut().into_iter().flatten() {
        let number = |name: &str| entry[name].as_u64().unwrap_or(0) as usize;
        let stored = file.get(number("offset")..).and_then(|rest| rest.get(..number("stored_size")));
        entry["crc32"] = crc32fast::hash(stored.unwrap_or_default()).into();
    }
    let (index, offset) = (serde_json::to_vec(&index).unwrap(), file.len());
    file.extend_from_slice(&index);
    file[INDEX_CHECKSUM].copy_from_slice(&crc32fast::hash(&index).to_le_bytes());
    file[INDEX_OFFSET].copy_from_slice(&(offset as u64).to_le_bytes());
    file[FILE_SIZE].copy_from_slice(&((offset + index.len()) as u64).to_le_bytes());
    let checksum = crc32fast::hash(&file[..HEADER_CHECKSUM.start]);
    file[HEADER_CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
    file
}
