//! One piece of code for one architecture, which is decompressed only when it is wanted.

use std::borrow::Cow;

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::{Architecture, ContainerError};
use crate::syntax::MAX_SIZE;

/// No LZ4 block expands by more than this factor.
const MAX_LZ4_RATIO: u64 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    Cubin,
    Lto,
}

#[derive(Clone, Copy, Debug)]
pub enum Compression {
    None,
    Lz4 { size: u64 },
    Zstd { size: u64 },
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub kind: Kind,
    pub architecture: Architecture,
    pub compression: Compression,
    pub payload: Cow<'a, [u8]>,
}

impl<'a> Entry<'a> {
    pub fn plain(kind: Kind, architecture: Architecture, bytes: &'a [u8]) -> Self {
        Self { kind, architecture, compression: Compression::None, payload: bytes.into() }
    }

    pub fn into_owned(self) -> Entry<'static> {
        let Self { kind, architecture, compression, payload } = self;
        Entry { kind, architecture, compression, payload: payload.into_owned().into() }
    }

    /// The size that its header gives for it once expanded, if it is compressed.
    pub fn expanded_size(&self) -> Option<u64> {
        match self.compression {
            Compression::None => None,
            Compression::Lz4 { size } | Compression::Zstd { size } => Some(size),
        }
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>, ContainerError> {
        let expanded = match self.compression {
            Compression::None => return Ok(Cow::Borrowed(&self.payload)),
            Compression::Lz4 { size } | Compression::Zstd { size } if size > MAX_SIZE as u64 => {
                return Err(ContainerError::TooLarge("fat binary"));
            }
            Compression::Lz4 { size } => expand_lz4(&self.payload, size),
            Compression::Zstd { size } => expand_zstd(&self.payload, size),
        };
        expanded.map(Cow::Owned).map_err(|reason| ContainerError::corrupt("fat binary", reason))
    }
}

fn expand_lz4(payload: &[u8], size: u64) -> Result<Vec<u8>, String> {
    let capacity = size.min(payload.len() as u64 * MAX_LZ4_RATIO) as usize;
    exactly(lz4_flex::block::decompress(payload, capacity).map_err(|error| error.to_string())?, size)
}

/// A streaming decoder would first fill its window, whose size the frame chooses.
fn expand_zstd(mut payload: &[u8], size: u64) -> Result<Vec<u8>, String> {
    let (mut decoder, extent) = (FrameDecoder::new(), BlockDecodingStrategy::UptoBytes(size as usize + 1));
    decoder.init(&mut payload).map_err(|error| error.to_string())?;
    let is_whole = decoder.decode_blocks(payload, extent).map_err(|error| error.to_string())?;
    exactly(decoder.collect().filter(|_| is_whole).unwrap_or_default(), size)
}

fn exactly(bytes: Vec<u8>, size: u64) -> Result<Vec<u8>, String> {
    if bytes.len() as u64 == size {
        Ok(bytes)
    } else {
        Err(format!("an entry does not expand to the {size} bytes that its header gives"))
    }
}
