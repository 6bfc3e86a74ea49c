//! Stream memory operations: writing a word, and waiting for one.

use super::constants::WAIT_CONDITION;
use super::require;
use crate::api::{Call, In, entry_points, shown};
use crate::gpu::{Comparison, Error, Handle, Kind, Operation, Result, Stream, Word};

const FLUSH: u32 = 1 << 30;

/// `CUstreamBatchMemOpParams`, as its members for waits and writes see it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BatchEntry {
    kind: u32,
    address: u64,
    value: u64,
    flags: u32,
    padding: [u64; 2],
}

shown!(BatchEntry { kind, address, value, flags });

impl BatchEntry {
    pub fn operation(&self, call: &Call) -> Result<Operation> {
        let narrow = u64::from(self.value as u32);
        match self.kind {
            1 => wait(call, self.address, 4, narrow, self.flags),
            2 => write(call, self.address, 4, narrow, self.flags),
            3 => Err(Error::unsupported("flushing remote writes")),
            4 => wait(call, self.address, 8, self.value, self.flags),
            5 => write(call, self.address, 8, self.value, self.flags),
            // A barrier: every operation of a stream is already visible to the next.
            6 => Ok(Operation::Nothing),
            8 => Err(Error::unsupported("atomic reductions")),
            _ => Err(Error::InvalidValue),
        }
    }
}

fn word(call: &Call, address: u64, size: u64, value: u64) -> Result<Word> {
    let gpu = call.gpu()?;
    if call.is_cuda() && gpu.locate(address).is_some_and(|(allocation, _)| allocation.kind == Kind::Managed) {
        return Err(
            Error::InvalidValue.because("a stream cannot write or await a word of managed memory".into())
        );
    }
    Word::new(gpu, address, size, value)
}

fn wait(call: &Call, address: u64, size: u64, value: u64, flags: u32) -> Result<Operation> {
    let comparison = match flags {
        0 => Comparison::CyclicAtLeast,
        1 => Comparison::Equal,
        2 => Comparison::AnyBitInCommon,
        3 => Comparison::AnyBitClearInBoth,
        _ if flags & FLUSH != 0 => return Err(Error::unsupported("flushing remote writes")),
        _ => return Err(Error::InvalidValue),
    };
    Ok(Operation::WaitForWord(word(call, address, size, value)?, comparison))
}

/// The one flag allows the write to pass earlier ones, which it need not do.
fn write(call: &Call, address: u64, size: u64, value: u64, flags: u32) -> Result<Operation> {
    require(flags <= 1)?;
    Ok(Operation::WriteWord(word(call, address, size, value)?))
}

entry_points!(
    const TOPIC: &str = "Stream memory operations";

    #[names(cuda(cuStreamWaitValue32(ptsz), cuStreamWaitValue32_v2(ptsz)))]
    fn wait_32(
        call: &Call,
        stream: Handle<Stream>,
        address: u64,
        value: u32,
        #[shown(of(&WAIT_CONDITION))] flags: u32,
    ) -> Result<()> {
        call.stream(stream)?.enqueue(wait(call, address, 4, value.into(), flags)?)
    }

    #[names(cuda(cuStreamWaitValue64(ptsz), cuStreamWaitValue64_v2(ptsz)))]
    fn wait_64(
        call: &Call,
        stream: Handle<Stream>,
        address: u64,
        value: u64,
        #[shown(of(&WAIT_CONDITION))] flags: u32,
    ) -> Result<()> {
        call.stream(stream)?.enqueue(wait(call, address, 8, value, flags)?)
    }

    #[names(cuda(cuStreamWriteValue32(ptsz), cuStreamWriteValue32_v2(ptsz)), hip(hipStreamWriteValue32))]
    fn write_32(call: &Call, stream: Handle<Stream>, address: u64, value: u32, flags: u32) -> Result<()> {
        call.stream(stream)?.enqueue(write(call, address, 4, value.into(), flags)?)
    }

    #[names(cuda(cuStreamWriteValue64(ptsz), cuStreamWriteValue64_v2(ptsz)), hip(hipStreamWriteValue64))]
    fn write_64(call: &Call, stream: Handle<Stream>, address: u64, value: u64, flags: u32) -> Result<()> {
        call.stream(stream)?.enqueue(write(call, address, 8, value, flags)?)
    }

    #[names(cuda(cuStreamBatchMemOp(ptsz), cuStreamBatchMemOp_v2(ptsz)), hip(hipStreamBatchMemOp))]
    fn batch(
        call: &Call,
        stream: Handle<Stream>,
        count: u32,
        #[shown(count("count"))] entries: In<BatchEntry>,
        flags: u32,
    ) -> Result<()> {
        require(flags == 0 && count < 256)?;
        let stream = call.stream(stream)?;
        let entries = entries.to_vec(count as usize)?;
        let operations = entries.iter().map(|entry| entry.operation(call)).collect::<Result<Vec<_>>>()?;
        operations.into_iter().try_for_each(|operation| stream.enqueue(operation))
    }
);
