//! Raw memory and disassembly. A reference to either is an address in hexadecimal.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use debug::session::Position;
use debug::target::Pc;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, Result, refuse};

/// The protocol lets a response hold less than was asked for.
const MOST_BYTES: usize = 16 << 20;
const MOST_INSTRUCTIONS: u64 = 100_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
}

#[derive(Deserialize)]
pub struct Reading {
    #[serde(flatten)]
    place: Place,
    count: usize,
}

#[derive(Deserialize)]
pub struct Writing {
    #[serde(flatten)]
    place: Place,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[serde(flatten)]
    place: Place,
    #[serde(default)]
    instruction_offset: i64,
    instruction_count: u64,
}

pub fn address(reference: &str, offset: i64) -> Result<u64> {
    let number = reference
        .strip_prefix("0x")
        .map_or_else(|| reference.parse(), |digits| u64::from_str_radix(digits, 16));
    number
        .map(|number| number.wrapping_add_signed(offset))
        .or_else(|_| refuse(format!("`{reference}` is not an address.")))
}

impl Place {
    fn address(&self) -> Result<u64> {
        address(&self.memory_reference, self.offset)
    }
}

impl Adapter {
    pub(super) fn read_memory(&mut self, reading: Reading) -> Result<Value> {
        let (address, wanted) = (reading.place.address()?, reading.count.min(MOST_BYTES));
        self.debugger.session.target()?;
        let mut inspector = self.debugger.session.inspector();
        // Bisects for the end of the object, which is as far as a read can go.
        let (mut bytes, mut too_many, mut length) = (Vec::new(), wanted + 1, wanted);
        while length > bytes.len() {
            match inspector.read(address, length) {
                Ok(read) => bytes = read,
                Err(_) => too_many = length,
            }
            length = bytes.len().midpoint(too_many);
        }
        let unreadable = wanted - bytes.len();
        Ok(
            json!({"address": format!("{address:#x}"), "data": BASE64_STANDARD.encode(bytes), "unreadableBytes": unreadable}),
        )
    }

    pub(super) fn write_memory(&mut self, writing: Writing) -> Result<Value> {
        let bytes = BASE64_STANDARD.decode(&writing.data)?;
        let written = bytes.len();
        self.debugger.session.write_memory(writing.place.address()?, bytes)?;
        self.invalidate();
        Ok(json!({"bytesWritten": written}))
    }

    pub(super) fn disassemble(&mut self, listing: Listing) -> Result<Value> {
        if listing.instruction_count > MOST_INSTRUCTIONS {
            return refuse(format!("At most {MOST_INSTRUCTIONS} instructions are disassembled at once."));
        }
        let anchor = listing.place.address()?;
        let Some(pc) = Pc::at(anchor) else { return refuse(format!("No instruction is at {anchor:#x}.")) };
        let function = self.debugger.session.target()?.function(pc.function())?;
        let name = symbols::demangle(&function.symbol).qualified;
        let first = anchor.wrapping_add_signed(listing.instruction_offset.wrapping_mul(Pc::STRIDE as i64));
        let instructions = (0..listing.instruction_count).map(|index| {
            let address = first.wrapping_add(index * Pc::STRIDE);
            let pc = Pc::at(address).filter(|pc| pc.function() == function.id);
            // The protocol wants as many as were asked for, even beyond the function's ends.
            let Some((pc, instruction)) = pc.and_then(|pc| Some((pc, function.instructions.get(pc.index())?))) else {
                return json!({"address": format!("{address:#x}"), "instruction": "", "presentationHint": "invalid"});
            };
            let position = instruction.frames.iter().find_map(Position::of);
            json!({
                "address": format!("{address:#x}"),
                "instruction": instruction.text,
                "symbol": if pc.index() == 0 { Some(&name) } else { instruction.labels.first() },
                "location": position.as_ref().map(|position| self.describe_source(&position.file)),
                "line": position.map(|position| self.desk.line(position.line)),
            })
        });
        Ok(json!({"instructions": instructions.collect::<Vec<_>>()}))
    }
}
