//! The code that the program has handed to the driver, and its kernels' parameters.

use std::collections::HashMap;
use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ptx::container::{Container, ContainerError, Entry, Kind, MachineCode};
use ptx::syntax::{Function, Module};
use report::protocol::ParameterKind;

use super::{Values, function, ledger, peek};
use crate::api::{In, Library};
use crate::cuda::jit;
use crate::gpu::{Error, Image};

/// Enough of what is not recognised to keep it whole, if it is text.
const LONGEST_UNRECOGNISED: usize = 1 << 30;

pub struct Code {
    /// Counted from 1 in each process.
    pub number: u32,
    pub image: Result<Image, Unreadable>,
    /// The address of the wrapper, if a compiler's start-up code has registered this.
    wrapper: Option<u64>,
    /// By the kernel's mangled name.
    layouts: OnceLock<HashMap<String, Vec<Parameter>>>,
}

pub struct Unreadable {
    pub reason: String,
    /// As much as is known to belong to it.
    pub bytes: Vec<u8>,
}

/// The code of one source file for one architecture.
pub struct Piece {
    /// The file extension and the bytes of what is not PTX.
    pub binary: Option<(&'static str, Vec<u8>)>,
    /// A cubin may hold the PTX of each source file that was linked into it.
    pub ptx: Vec<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub offset: usize,
    pub size: usize,
    pub kind: ParameterKind,
}

impl Code {
    /// Copies the code that a loading call is given. The call may yet fail.
    pub(super) fn read(arguments: Values) -> Option<Arc<Self>> {
        let wrapper = arguments.word("wrapper");
        let image = if let Some(path) = arguments.get("path") {
            image_of(
                report::input::read(OsStr::from_bytes(&path.text()?).as_ref(), report::input::LARGEST_FILE)
                    .ok()?,
            )
        } else if let Some(data) = arguments.word("data") {
            image_of(peek::bytes(data, arguments.word("size")? as usize)?)
        } else {
            let address = wrapper
                .or_else(|| arguments.word("image"))
                .filter(|&address| peek::number(address, 1).is_some())?;
            // A real runtime hands the driver what has been registered with it.
            if let Some(registered) = ledger().loaded_code().find(|code| code.wrapper == Some(address)) {
                return Some(Arc::clone(registered));
            }
            let text = || peek::text(address, LONGEST_UNRECOGNISED).unwrap_or_default();
            jit::image_at(In::lent(address)).map_err(|error| Unreadable::new(&error, text()))
        };
        Some(Self::new(image, wrapper))
    }

    fn new(image: Result<Image, Unreadable>, wrapper: Option<u64>) -> Arc<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Arc::new(Self { number: COUNT.fetch_add(1, Relaxed) + 1, image, wrapper, layouts: OnceLock::new() })
    }

    pub fn pieces(&self) -> impl Iterator<Item = Result<Piece, ContainerError>> {
        let for_amd = self.amd_entries().map(|entry| {
            let extension = if amdgpu::object::is_code_object(entry.code) { "hsaco" } else { "bc" };
            Ok(Piece { binary: Some((extension, entry.code.to_vec())), ptx: Vec::new() })
        });
        self.image
            .iter()
            .flat_map(Image::containers)
            .flat_map(Container::entries)
            .map(Piece::expand)
            .chain(for_amd)
    }

    fn amd_entries(&self) -> impl Iterator<Item = amdgpu::bundle::Entry<'_>> {
        self.image.iter().filter_map(Image::amd).flat_map(|code| code.bundle.entries())
    }

    /// Whether a compiler's start-up code has registered this.
    pub fn is_registered(&self) -> bool {
        self.wrapper.is_some()
    }

    /// PTX says more of a parameter than machine code does.
    fn layouts(&self) -> &HashMap<String, Vec<Parameter>> {
        self.layouts.get_or_init(|| {
            let mut layouts = HashMap::new();
            for piece in self.pieces().flatten() {
                let machine_code = piece.binary.and_then(|(_, bytes)| MachineCode::read(&bytes).ok());
                for kernel in machine_code.unwrap_or_default().kernels {
                    layouts
                        .entry(kernel.symbol)
                        .or_insert_with(|| kernel.parameters.iter().map(placed).collect());
                }
                for module in piece.ptx.into_iter().filter_map(|text| Module::parse(text).ok()) {
                    let kernels = module.functions.iter().filter(|function| function.is_kernel);
                    layouts.extend(kernels.map(|kernel| (kernel.name.to_string(), layout(kernel))));
                }
            }
            for entry in self.amd_entries() {
                for kernel in amdgpu::object::metadata(entry.code).unwrap_or_default().kernels {
                    let places =
                        kernel.parameters().map(|argument| (argument.offset.into(), argument.size.into()));
                    let parameters = places.map(|place| placed(&place)).collect();
                    layouts.entry(kernel.name).or_insert(parameters);
                }
            }
            layouts
        })
    }
}

fn image_of(bytes: Vec<u8>) -> Result<Image, Unreadable> {
    Image::from_bytes(&bytes).map_err(|error| Unreadable::new(&error, bytes))
}

impl Unreadable {
    fn new(error: &Error, bytes: Vec<u8>) -> Self {
        let reason =
            if let Error::Unloadable(problem) = error { problem.cause.clone() } else { String::new() };
        Self { reason, bytes }
    }
}

fn placed(&(offset, size): &(u64, u64)) -> Parameter {
    let kind = crate::launcher::opaque_parameter(size).kind;
    Parameter { offset: offset as usize, size: size as usize, kind }
}

impl Piece {
    fn expand(entry: &Entry) -> Result<Self, ContainerError> {
        let bytes = entry.bytes()?.into_owned();
        Ok(match entry.kind {
            Kind::Ptx => Self { binary: None, ptx: vec![bytes] },
            Kind::Lto => Self { binary: Some(("ltoir", bytes)), ptx: Vec::new() },
            Kind::Cubin => {
                let inner = Container::from_bytes(&bytes).and_then(|cubin| cubin.code(entry.architecture.sm));
                Self { ptx: inner.unwrap_or_default().modules, binary: Some(("cubin", bytes)) }
            }
        })
    }
}

fn layout(kernel: &Function) -> Vec<Parameter> {
    let mut end = 0usize;
    let place = |variable: &ptx::syntax::Variable| {
        // On a pointer, `.align` describes what it points to.
        let alignment = if variable.pointer { variable.element_size() } else { variable.alignment() };
        let (offset, size) = (end.next_multiple_of(alignment as usize), variable.size() as usize);
        end = offset.saturating_add(size);
        Parameter { offset, size, kind: crate::launcher::parameter(variable).kind }
    };
    kernel.signature.parameters.iter().map(place).collect()
}

pub struct Kernel {
    /// As its module spells it.
    pub name: String,
    /// The handle of the module, library or binary in which the program looked it up.
    pub owner: Option<u64>,
    pub code: Option<Arc<Code>>,
    parameters: OnceLock<Option<Vec<Parameter>>>,
    source: OnceLock<(String, Vec<String>)>,
    traced_name: OnceLock<::trace::Name>,
}

impl Kernel {
    pub(super) fn new(name: String, owner: Option<u64>, code: Option<Arc<Code>>) -> Self {
        let (parameters, source, traced_name) = Default::default();
        Self { name, owner, code, parameters, source, traced_name }
    }

    /// Enters in the ledger a kernel that a tool has loaded, for the later tools to find.
    pub fn adopt(handle: u64, module: u64, name: String, image: Image) {
        let kernel = Self::new(name, Some(module), Some(Code::new(Ok(image), None)));
        ledger().kernels.insert(handle, Arc::new(kernel));
    }

    /// Asks the driver about a handle that the program has got in some other way than by name.
    pub fn of_handle(handle: u64) -> Option<Arc<Self>> {
        if let Some(known) = ledger().kernel(handle) {
            return Some(Arc::clone(known));
        }
        let name =
            ["cuFuncGetName", "cuKernelGetName"].into_iter().find_map(|call| ask_name(call, handle))?;
        let mut loaded: Vec<_> = ledger().loaded_code().cloned().collect();
        loaded.sort_by_key(|code| code.number);
        loaded.dedup_by_key(|code| code.number);
        loaded.retain(|code| code.layouts().contains_key(&name));
        // Namesakes in several modules cannot be told apart.
        let kernel = Arc::new(Self::new(name, None, loaded.pop().filter(|_| loaded.is_empty())));
        ledger().kernels.insert(handle, Arc::clone(&kernel));
        Some(kernel)
    }

    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parameters.get_or_init(|| self.code.as_ref()?.layouts().get(&self.name).cloned()).as_deref()
    }

    /// The name with its scopes and template arguments.
    pub fn source_name(&self) -> &str {
        &self.source().0
    }

    pub fn traced_name(&self) -> &::trace::Name {
        self.traced_name.get_or_init(|| ::trace::Name::new(self.source_name()))
    }

    /// The C++ types of the parameters, if the name is mangled.
    pub fn source_types(&self) -> &[String] {
        &self.source().1
    }

    fn source(&self) -> &(String, Vec<String>) {
        self.source.get_or_init(|| {
            let name = symbols::demangle(&self.name);
            let types = name.parameter_types().into_iter().map(Into::into).collect();
            (name.qualified, types)
        })
    }
}

fn ask_name(call: &str, handle: u64) -> Option<String> {
    const LONGEST_NAME: usize = 1 << 20;
    // SAFETY: both calls have this type.
    let ask: extern "C" fn(&mut *const c_char, u64) -> u32 = unsafe { function(Library::Cuda, call) }?;
    let mut name = std::ptr::null();
    (handle != 0 && ask(&mut name, handle) == 0).then_some(())?;
    String::from_utf8(peek::text(name.expose_provenance() as u64, LONGEST_NAME)?).ok()
}
