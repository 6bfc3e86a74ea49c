//! The driver's first way to launch: a function is given its block and its arguments piece by piece, and keeps them.

use std::collections::BTreeMap;

use machine::Dim3;
use parking_lot::Mutex;

use super::require;
use crate::api::{Call, In, entry_points};
use crate::gpu::{Error, Function, Handle, Result, Shape, Stream};

/// The room for a kernel's arguments.
const MOST_BYTES: usize = 32_764;

static PREPARED: Mutex<BTreeMap<Handle<Function>, Prepared>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Default)]
struct Prepared {
    block: Dim3,
    dynamic_shared: u32,
    arguments: Vec<u8>,
    /// How many bytes of arguments the program says that there are.
    size: usize,
}

fn prepare(call: &Call, function: Handle<Function>, change: impl FnOnce(&mut Prepared)) -> Result<()> {
    call.gpu()?.functions.get(function)?;
    change(PREPARED.lock().entry(function).or_default());
    Ok(())
}

fn set_argument(call: &Call, function: Handle<Function>, offset: u32, bytes: &[u8]) -> Result<()> {
    let place = offset as usize..offset as usize + bytes.len();
    require(place.end <= MOST_BYTES)?;
    prepare(call, function, |Prepared { arguments, .. }| {
        arguments.resize(arguments.len().max(place.end), 0);
        arguments[place].copy_from_slice(bytes);
    })
}

entry_points!(
    const TOPIC: &str = "Launches that are prepared step by step";

    #[names(cuda(cuFuncSetBlockShape))]
    fn set_block(call: &Call, function: Handle<Function>, x: i32, y: i32, z: i32) -> Result<()> {
        require(x > 0 && y > 0 && z > 0)?;
        prepare(call, function, |prepared| prepared.block = Dim3::new(x as u32, y as u32, z as u32))
    }

    #[names(cuda(cuFuncSetSharedSize))]
    fn set_shared(call: &Call, function: Handle<Function>, size: u32) -> Result<()> {
        prepare(call, function, |prepared| prepared.dynamic_shared = size)
    }

    #[names(cuda(cuParamSetSize))]
    fn set_size(call: &Call, function: Handle<Function>, size: u32) -> Result<()> {
        require(size as usize <= MOST_BYTES)?;
        prepare(call, function, |prepared| prepared.size = size as usize)
    }

    #[names(cuda(cuParamSeti))]
    fn set_integer(call: &Call, function: Handle<Function>, offset: u32, value: u32) -> Result<()> {
        set_argument(call, function, offset, &value.to_ne_bytes())
    }

    #[names(cuda(cuParamSetf))]
    fn set_float(call: &Call, function: Handle<Function>, offset: u32, value: f32) -> Result<()> {
        set_argument(call, function, offset, &value.to_ne_bytes())
    }

    #[names(cuda(cuParamSetv))]
    fn set_bytes(
        call: &Call,
        function: Handle<Function>,
        offset: u32,
        data: In<u8>,
        size: u32,
    ) -> Result<()> {
        set_argument(call, function, offset, if size == 0 { &[] } else { data.bytes(size as usize)? })
    }

    #[names(cuda(cuLaunch))]
    fn launch_block(call: &Call, function: Handle<Function>) -> Result<()> {
        launch_grid(call, function, 1, 1)
    }

    #[names(cuda(cuLaunchGrid))]
    fn launch_grid(call: &Call, function: Handle<Function>, width: u32, height: u32) -> Result<()> {
        launch_in_stream(call, function, width, height, Handle::NULL)
    }

    #[names(cuda(cuLaunchGridAsync))]
    fn launch_in_stream(
        call: &Call,
        function: Handle<Function>,
        width: u32,
        height: u32,
        stream: Handle<Stream>,
    ) -> Result<()> {
        let (function, stream) = (call.gpu()?.functions.get(function)?, call.stream(stream)?);
        let Prepared { block, dynamic_shared, mut arguments, size } =
            PREPARED.lock().get(&function.handle).cloned().unwrap_or_default();
        let needed = function.kernel.parameters().storage() as usize;
        if size < needed {
            let reason =
                format!("the kernel takes {needed} bytes of arguments, and cuParamSetSize gave {size}");
            return Err(Error::InvalidValue.because(reason));
        }
        arguments.resize(needed, 0);
        let shape = Shape::plain(Dim3::new(width, height, 1), block, dynamic_shared);
        super::launch::enqueue(&stream, &function, shape, arguments)
    }
);
