//! Reads a capture.

use std::path::Path;

use crate::container::{Reader, SectionReader};
use crate::launch::{Launch, Outcome, State};
use crate::{Error, Kind, section, xor_into};

/// An open capture, whose checksums hold and whose parts agree.
pub struct Capture {
    reader: Reader,
    pub launch: Launch,
    /// `None` if the program ended before the launch did.
    pub outcome: Option<Outcome>,
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let reader = Reader::open(path, Kind::Capture)?;
        let launch: Launch = reader.json(section::LAUNCH)?;
        if let Some(flaw) = launch.flaw() {
            return Err(reader.malformed(flaw));
        }
        for (index, allocation) in launch.allocations.iter().enumerate() {
            let expected = (allocation.state == State::Saved).then_some(allocation.size);
            let change = reader.size_of(&section::change(index));
            if reader.size_of(&section::before(index)) != expected || (change.is_some() && change != expected)
            {
                return Err(
                    reader.malformed(format!("the contents of its allocation {index} have another size"))
                );
            }
        }
        let outcome = reader.size_of(section::OUTCOME).map(|_| reader.json(section::OUTCOME)).transpose()?;
        Ok(Self { reader, launch, outcome })
    }

    /// The text of each module that is linked into the kernel's program.
    pub fn modules(&self) -> Result<Vec<Vec<u8>>, Error> {
        let sizes = (0..self.launch.modules).map_while(|index| self.reader.size_of(&section::module(index)));
        self.reader.check_size("its code", sizes.fold(0, u64::saturating_add))?;
        (0..self.launch.modules).map(|index| self.reader.bytes(&section::module(index))).collect()
    }

    /// What a saved allocation held before the launch.
    pub fn before(&self, allocation: usize) -> Result<SectionReader<'_>, Error> {
        self.reader.section(&section::before(allocation))
    }

    /// Whether the capture says what an allocation held afterwards. It does not if the launch failed or freed it.
    pub fn has_after(&self, allocation: usize) -> bool {
        self.reader.size_of(&section::change(allocation)).is_some()
    }

    /// Gives `visit` what an allocation held afterwards, a chunk and its offset at a time.
    pub fn after(&self, allocation: usize, mut visit: impl FnMut(u64, &[u8])) -> Result<(), Error> {
        let (mut before, mut change) =
            (self.before(allocation)?, self.reader.section(&section::change(allocation))?);
        while let (Some(before), Some(change)) = (before.next_chunk()?, change.next_chunk()?) {
            if change.is_zero {
                visit(before.offset, before.bytes);
            } else {
                let mut after = before.bytes.to_vec();
                xor_into(&mut after, change.bytes);
                visit(before.offset, &after);
            }
        }
        Ok(())
    }

    /// The error for contents that turn out to break a rule.
    pub fn malformed(&self, why: impl Into<String>) -> Error {
        self.reader.malformed(why)
    }
}
