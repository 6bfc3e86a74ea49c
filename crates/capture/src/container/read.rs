//! Reads a file, and trusts nothing in it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::chunk::{self, CHUNK_SIZE, LENGTH_SIZE, ZEROS};
use super::header::Header;
use super::{Entry, Error, Kind, Problem};

/// The most that is read into memory at once. Larger sections are streamed.
const LARGEST_WHOLE: u64 = 1 << 30;

/// An open file whose checksums all hold.
pub struct Reader {
    path: PathBuf,
    kind: Kind,
    version: u32,
    file: File,
    sections: BTreeMap<String, Entry>,
}

impl Reader {
    /// Opens a file and checks every byte of it, so that no work begins on one that is damaged.
    pub fn open(path: &Path, kind: Kind) -> Result<Self, Error> {
        Self::checked(path, kind).map_err(|problem| Error { path: path.to_owned(), kind, problem })
    }

    fn checked(path: &Path, kind: Kind) -> Result<Self, Problem> {
        // Opening a pipe would wait for its writer.
        let about = path.metadata().map_err(Problem::Unreadable)?;
        if !about.is_file() {
            return Err(Problem::Unreadable(io::Error::other("it is not a regular file")));
        }
        let file = File::open(path).map_err(Problem::Unreadable)?;
        let mut head = Vec::new();
        (&file).take(Header::SIZE as u64).read_to_end(&mut head).map_err(Problem::Unreadable)?;
        let header = Header::decode(&head, kind)?;
        let (size, expected) = (about.len(), header.file_size);
        if size < expected {
            return Err(Problem::Truncated { size, expected: Some(expected) });
        } else if size > expected {
            return Err(Problem::Malformed(format!("it has {size} bytes, but was written with {expected}")));
        }
        let sections = check_sections(&file, read_index(&file, &header)?, header.index_offset)?;
        Ok(Self { path: path.to_owned(), kind, version: header.version, file, sections })
    }

    /// Reads what this process has just written.
    pub(super) fn trusting(path: PathBuf, kind: Kind, file: File, index: &[Entry]) -> Self {
        let sections = index.iter().map(|entry| (entry.name.clone(), entry.clone())).collect();
        Self { path, kind, version: kind.version(), file, sections }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    /// The sections' names, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sections.keys().map(String::as_str)
    }

    /// The size of a section's content, if the file has that section.
    pub fn size_of(&self, name: &str) -> Option<u64> {
        self.sections.get(name).map(|entry| entry.size)
    }

    pub fn section(&self, name: &str) -> Result<SectionReader<'_>, Error> {
        let entry =
            self.sections.get(name).ok_or_else(|| self.malformed(format!("it has no section {name:?}")))?;
        let (stored, content) = (Vec::new(), Vec::new());
        Ok(SectionReader { reader: self, entry, stored_position: 0, position: 0, stored, content })
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>, Error> {
        let mut section = self.section(name)?;
        self.check_size(&format!("its section {name:?}"), section.entry.size)?;
        let mut bytes = Vec::new();
        let reserved = bytes.try_reserve_exact(section.entry.size as usize);
        reserved.map_err(|error| self.error(Problem::Unreadable(error.into())))?;
        while let Some(chunk) = section.next_chunk()? {
            bytes.extend_from_slice(chunk.bytes);
        }
        Ok(bytes)
    }

    /// Refuses a part that is too large to be read whole.
    pub(crate) fn check_size(&self, part: &str, size: u64) -> Result<(), Error> {
        match size {
            ..=LARGEST_WHOLE => Ok(()),
            _ => Err(self.malformed(format!("{part} is larger than the limit of 1 GiB"))),
        }
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        serde_json::from_slice(&self.bytes(name)?).map_err(|error| {
            self.malformed(format!("its section {name:?} is not valid: {}", error.to_string().escape_debug()))
        })
    }

    /// The error for content that breaks a rule of its kind of file.
    pub fn malformed(&self, why: impl Into<String>) -> Error {
        self.error(Problem::Malformed(why.into()))
    }

    fn error(&self, problem: Problem) -> Error {
        Error { path: self.path.clone(), kind: self.kind, problem }
    }
}

fn read_index(file: &File, header: &Header) -> Result<Vec<Entry>, Problem> {
    let malformed = || Problem::Malformed("its index is not valid".into());
    let size = header.file_size.checked_sub(header.index_offset).filter(|&size| size <= LARGEST_WHOLE);
    let mut index = vec![0; size.ok_or_else(malformed)? as usize];
    file.read_exact_at(&mut index, header.index_offset).map_err(Problem::Unreadable)?;
    if crc32fast::hash(&index) != header.index_crc32 {
        return Err(Problem::Checksum("its index".into()));
    }
    serde_json::from_slice(&index).map_err(|_| malformed())
}

/// The sections must fill the file up to `end`, which leaves no byte unchecked and bounds the work.
fn check_sections(file: &File, index: Vec<Entry>, end: u64) -> Result<BTreeMap<String, Entry>, Problem> {
    let mut sections = BTreeMap::new();
    let mut position = Header::SIZE as u64;
    let mut buffer = vec![0; 4 * CHUNK_SIZE];
    for entry in index {
        let part = format!("its section {:?}", entry.name);
        let least_stored = entry.size.div_ceil(CHUNK_SIZE as u64) * LENGTH_SIZE as u64;
        let fits = (least_stored..=end.saturating_sub(position)).contains(&entry.stored_size);
        if entry.offset != position || !fits || sections.contains_key(&entry.name) {
            return Err(Problem::Malformed(format!("{part} does not agree with its index")));
        }
        let mut hasher = crc32fast::Hasher::new();
        while position < entry.offset + entry.stored_size {
            let size = (entry.offset + entry.stored_size - position).min(buffer.len() as u64);
            file.read_exact_at(&mut buffer[..size as usize], position).map_err(Problem::Unreadable)?;
            hasher.update(&buffer[..size as usize]);
            position += size;
        }
        if hasher.finalize() != entry.crc32 {
            return Err(Problem::Checksum(part));
        }
        sections.insert(entry.name.clone(), entry);
    }
    if position != end {
        return Err(Problem::Malformed("its index leaves out part of it".into()));
    }
    Ok(sections)
}

/// Gives a section's content a chunk at a time.
pub struct SectionReader<'a> {
    reader: &'a Reader,
    entry: &'a Entry,
    stored_position: u64,
    position: u64,
    stored: Vec<u8>,
    content: Vec<u8>,
}

/// [`CHUNK_SIZE`] bytes of a section, or what is left of it.
pub struct Chunk<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
    /// Lets a reader leave lazily backed memory untouched.
    pub is_zero: bool,
}

impl SectionReader<'_> {
    pub fn next_chunk(&mut self) -> Result<Option<Chunk<'_>>, Error> {
        let offset = self.position;
        let size = (self.entry.size - offset).min(CHUNK_SIZE as u64) as usize;
        if size == 0 {
            return Ok(None);
        }
        self.position += size as u64;
        self.fetch(LENGTH_SIZE)?;
        let length = u32::from_le_bytes(std::array::from_fn(|i| self.stored[i])) as usize;
        if length == 0 {
            return Ok(Some(Chunk { offset, bytes: &ZEROS[..size], is_zero: true }));
        }
        self.fetch(length)?;
        self.content.resize(size, 0);
        if !chunk::decode(&self.stored, &mut self.content) {
            return Err(self.undecodable());
        }
        Ok(Some(Chunk { offset, bytes: &self.content, is_zero: false }))
    }

    fn fetch(&mut self, count: usize) -> Result<(), Error> {
        if count > CHUNK_SIZE || count as u64 > self.entry.stored_size - self.stored_position {
            return Err(self.undecodable());
        }
        self.stored.resize(count, 0);
        let read = self.reader.file.read_exact_at(&mut self.stored, self.entry.offset + self.stored_position);
        self.stored_position += count as u64;
        read.map_err(|error| self.reader.error(Problem::Unreadable(error)))
    }

    fn undecodable(&self) -> Error {
        self.reader.malformed(format!("its section {:?} cannot be decompressed", self.entry.name))
    }
}
