//! Clang's offload bundles, plain and compressed, which hold a code object for each processor.

use std::borrow::Cow;
use std::ops::Range;

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::object::{self, CodeObject};
use crate::{Error, Target};

const MAGIC: &str = "__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// Each bundle of a section starts on a multiple of this.
const ALIGNMENT: usize = 4096;
/// What comes before the processor's name, in a bundle and in a code object's metadata.
const TRIPLE: &str = "amdgcn-amd-amdhsa-";
/// No real bundle has more entries, or a longer name for one.
const MOST: usize = 4096;
/// The most that a compressed bundle may expand to.
const LARGEST: usize = 4 << 30;

/// The code of one source file, or of one link, for one or more processors.
#[derive(Clone)]
pub struct Bundle<'a> {
    bytes: Cow<'a, [u8]>,
    entries: Vec<(String, Range<usize>)>,
    is_compressed: bool,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// With its features, as in `gfx90a:xnack-`.
    pub processor: &'a str,
    /// A code object, or LLVM bitcode that is still to be linked.
    pub code: &'a [u8],
}

pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC.as_bytes()) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// The bundles of a `.hip_fatbin` section, each with the padding after it.
pub fn split_section(section: &[u8]) -> Vec<&[u8]> {
    let mut starts: Vec<usize> =
        (0..section.len()).step_by(ALIGNMENT).filter(|&start| is_bundle(&section[start..])).collect();
    starts.push(section.len());
    starts.windows(2).map(|pair| &section[pair[0]..pair[1]]).collect()
}

/// Under `-fgpu-rdc`, a host object has a section for each processor, which this gives from the section's name.
pub fn processor_of_section(name: &str) -> Option<&str> {
    processor(name.strip_prefix(MAGIC)?)
}

pub(crate) fn processor(target: &str) -> Option<&str> {
    Some(target.split_once(TRIPLE)?.1.trim_start_matches('-'))
}

/// Gives the bytes in a range of something whose length may not be known, or `None` beyond its end.
pub(crate) type Peek<'p, 'a> = &'p dyn Fn(Range<usize>) -> Option<&'a [u8]>;

pub(crate) fn number_at(peek: Peek<'_, '_>, offset: usize, size: usize) -> Result<usize, Error> {
    let bytes = offset.checked_add(size).and_then(|end| peek(offset..end)).ok_or_else(cut_short)?;
    Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

pub(crate) fn cut_short() -> Error {
    Error::damaged("it ends too soon")
}

/// The table of a plain bundle, the host's entry included.
fn table(peek: Peek<'_, '_>) -> Result<Vec<(String, Range<usize>)>, Error> {
    let (count, mut at) = (number_at(peek, MAGIC.len(), 8)?, MAGIC.len() + 8);
    let mut entries = Vec::new();
    for _ in 0..count {
        let (offset, size) = (number_at(peek, at, 8)?, number_at(peek, at + 8, 8)?);
        let length = number_at(peek, at + 16, 8)?;
        if count > MOST || length > MOST {
            return Err(Error::damaged("the bundle's table makes no sense"));
        }
        let name = peek(at + 24..at + 24 + length).ok_or_else(cut_short)?;
        let end = offset.checked_add(size).ok_or_else(cut_short)?;
        entries.push((String::from_utf8_lossy(name).into_owned(), offset..end));
        at += 24 + length;
    }
    Ok(entries)
}

/// The header of a compressed bundle.
struct Packing {
    is_zstd: bool,
    /// Where the compressed bytes start, and where they end if the header says.
    start: usize,
    end: Option<usize>,
    expanded: usize,
}

impl Packing {
    fn read(peek: Peek<'_, '_>) -> Result<Packing, Error> {
        let is_zstd = match number_at(peek, 6, 2)? {
            method @ (0 | 1) => method == 1,
            other => return Err(Error::damaged(format!("compression method {other} is unknown"))),
        };
        // Each version's sizes are followed by an eight-byte hash.
        let (end, expanded, start) = match number_at(peek, 4, 2)? {
            1 => (None, number_at(peek, 8, 4)?, 20),
            2 => (Some(number_at(peek, 8, 4)?), number_at(peek, 12, 4)?, 24),
            3 => (Some(number_at(peek, 8, 8)?), number_at(peek, 16, 8)?, 32),
            other => return Err(Error::damaged(format!("version {other} of compressed bundles is unknown"))),
        };
        if expanded > LARGEST { Err(Error::TooLarge) } else { Ok(Packing { is_zstd, start, end, expanded }) }
    }

    fn expand(&self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        let mut payload = bytes.get(self.start..self.end.unwrap_or(bytes.len())).ok_or_else(cut_short)?;
        let expanded = if self.is_zstd {
            // A streaming decoder would first fill its window, whose size the frame chooses.
            let (mut decoder, extent) =
                (FrameDecoder::new(), BlockDecodingStrategy::UptoBytes(self.expanded + 1));
            decoder.init(&mut payload).map_err(Error::damaged)?;
            let is_whole = decoder.decode_blocks(payload, extent).map_err(Error::damaged)?;
            decoder.collect().filter(|_| is_whole).unwrap_or_default()
        } else {
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(payload, self.expanded)
                .map_err(Error::damaged)?
        };
        if expanded.len() != self.expanded {
            return Err(Error::damaged("the bundle does not expand to the size that its header gives"));
        }
        Ok(expanded)
    }

    /// The first version does not say where it ends, so the blocks of its zstd frame are walked.
    fn extent(&self, peek: Peek<'_, '_>) -> Result<usize, Error> {
        if let Some(end) = self.end {
            return Ok(end);
        } else if !self.is_zstd {
            return Err(Error::damaged("a bundle of version 1 that zlib compressed does not give its size"));
        }
        let flags = number_at(peek, self.start + 4, 1)?;
        let (is_one_segment, checksum) = (flags >> 5 & 1, flags & 4);
        let content_size = [is_one_segment, 2, 4, 8][flags >> 6];
        let mut at = self.start + 5 + (1 - is_one_segment) + [0, 1, 2, 4][flags & 3] + content_size;
        loop {
            let header = number_at(peek, at, 3)?;
            let is_run = header >> 1 & 3 == 1;
            at += 3 + if is_run { 1 } else { header >> 3 };
            if header & 1 != 0 {
                return Ok(at + checksum);
            } else if at > self.expanded.saturating_mul(2) + MOST {
                return Err(cut_short());
            }
        }
    }
}

/// The bytes of the bundle or bare code object at `start`, as its own headers delimit it.
///
/// # Safety
/// `start` must point to at least four bytes. If they begin a bundle or an ELF file, all of that must be there, and
/// stay unchanged for `'a`.
pub unsafe fn bytes_at<'a>(start: *const u8) -> Result<&'a [u8], Error> {
    // SAFETY: the caller promises every byte that the headers describe, and no others are asked for.
    let peek = |range: Range<usize>| unsafe {
        Some(std::slice::from_raw_parts(start.wrapping_add(range.start), range.len()))
    };
    let length = match peek(0..4) {
        Some(COMPRESSED_MAGIC) => Packing::read(&peek)?.extent(&peek)?,
        Some(object::ELF_MAGIC) => object::extent(&peek)?,
        Some(b"__CL") => table(&peek)?.iter().map(|(_, bytes)| bytes.end).fold(MAGIC.len() + 8, usize::max),
        _ => return Err(Error::Unrecognised),
    };
    (length <= isize::MAX as usize).then(|| peek(0..length)).flatten().ok_or_else(cut_short)
}

impl<'a> Bundle<'a> {
    /// Reads a bundle, or a bare code object as a bundle of one.
    pub fn parse(bytes: &'a [u8]) -> Result<Bundle<'a>, Error> {
        if object::is_code_object(bytes) {
            let entries = vec![(object::processor_of(bytes), 0..bytes.len())];
            return Ok(Bundle { bytes: bytes.into(), entries, is_compressed: false });
        }
        let is_compressed = bytes.starts_with(COMPRESSED_MAGIC);
        let bytes: Cow<'a, [u8]> = match is_compressed {
            true => Packing::read(&|range| bytes.get(range))?.expand(bytes)?.into(),
            false => bytes.into(),
        };
        if !bytes.starts_with(MAGIC.as_bytes()) {
            return Err(Error::Unrecognised);
        }
        let mut entries = Vec::new();
        for (name, range) in table(&|range| bytes.get(range))? {
            if let Some(processor) = processor(&name) {
                bytes.get(range.clone()).ok_or_else(cut_short)?;
                entries.push((processor.to_owned(), range));
            }
        }
        Ok(Bundle { bytes, entries, is_compressed })
    }

    pub fn into_owned(self) -> Bundle<'static> {
        Bundle { bytes: self.bytes.into_owned().into(), ..self }
    }

    /// The bundle once it is expanded, or the bare code object, as [`Bundle::parse`] reads it.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// The code for AMD's processors, supported or not.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.entries.iter().map(|(processor, range)| Entry { processor, code: &self.bytes[range.clone()] })
    }

    /// The supported targets that it has code for, in its own order.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.entries().filter_map(|entry| Target::running(entry.processor))
    }

    /// The code for `target`, or failing that for the first target that is supported.
    pub fn code_object(&self, target: Option<Target>) -> Result<CodeObject, Error> {
        let supported = self.entries().filter(|entry| Target::running(entry.processor).is_some());
        let entry = supported.min_by_key(|entry| Target::running(entry.processor) != target);
        let unsupported =
            || Error::UnsupportedTarget(self.entries().map(|entry| entry.processor.to_owned()).collect());
        CodeObject::parse(entry.ok_or_else(unsupported)?.code)
    }
}
