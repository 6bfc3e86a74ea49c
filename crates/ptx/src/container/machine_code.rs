//! What a cubin's symbols and attributes say of its kernels and variables.

use object::elf::{ET_EXEC, STT_FUNC, STT_SECTION};
use object::read::elf::{FileHeader, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::ContainerError;
use super::cubin::{self, ATTRIBUTE_REGISTER_COUNT};

/// The bit of `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;
const ATTRIBUTE_MAX_THREADS: u8 = 0x05;
const ATTRIBUTE_FRAME_SIZE: u8 = 0x11;
const ATTRIBUTE_PARAMETER: u8 = 0x17;
/// The toolkit's release, as 124 for 12.4.
const ATTRIBUTE_API_VERSION: u8 = 0x37;
/// Takes the place of [`ATTRIBUTE_PARAMETER`] in kernels with more than 4 KiB of them.
const ATTRIBUTE_WIDE_PARAMETER: u8 = 0x45;
const PARAMETER_SIZE_SHIFT: u32 = 18;
/// From this architecture on, a linked kernel's shared section starts with what the system reserves.
const FIRST_WITH_RESERVED_SHARED: u32 = 90;
const RESERVED_SHARED: u64 = 1024;

#[derive(Debug, Default)]
pub struct MachineCode {
    pub kernels: Vec<MachineKernel>,
    pub variables: Vec<MachineVariable>,
    /// The major and minor release of the toolkit that built it.
    pub toolkit: Option<(u32, u32)>,
}

#[derive(Debug, Default)]
pub struct MachineKernel {
    pub symbol: String,
    /// The offset and size of each.
    pub parameters: Vec<(u64, u64)>,
    pub shared_bytes: u64,
    pub local_bytes: u64,
    pub registers: Option<u32>,
    pub max_threads: Option<u32>,
}

#[derive(Debug)]
pub struct MachineVariable {
    pub symbol: String,
    pub is_constant: bool,
    pub size: u64,
}

impl MachineCode {
    pub fn read(bytes: &[u8]) -> Result<Self, ContainerError> {
        let corrupt = |error| ContainerError::corrupt("cubin", error);
        let file = cubin::open(bytes)?;
        let sections: FxHashMap<_, _> =
            file.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();
        let data =
            |name: &str| sections.get(name).and_then(|section| section.data().ok()).unwrap_or_default();
        let by_symbol: FxHashMap<(u8, usize), u32> = cubin::records(data(".nv.info"))
            .filter_map(|(attribute, data)| {
                words(data).map(|[symbol, value]| ((attribute, symbol as usize), value))
            })
            .collect();
        let has_reserved = file.elf_header().e_type(LittleEndian) == ET_EXEC
            && cubin::architecture(bytes)
                .is_some_and(|architecture| architecture.sm >= FIRST_WITH_RESERVED_SHARED);
        let reserved = if has_reserved { RESERVED_SHARED } else { 0 };

        let mut code = Self::default();
        for symbol in file.symbols() {
            let Some(section) = symbol.section_index() else { continue };
            let (name, entry) = (symbol.name().map_err(corrupt)?, symbol.elf_symbol());
            let home = file.section_by_index(section).and_then(|section| section.name()).map_err(corrupt)?;
            let is_constant = home == ".nv.constant3";
            if entry.st_type() == STT_FUNC && entry.st_other() & ENTRY != 0 {
                let value = |attribute| by_symbol.get(&(attribute, symbol.index().0)).copied();
                let shared = sections.get(&*format!(".nv.shared.{name}")).map_or(0, ObjectSection::size);
                let kernel = MachineKernel {
                    symbol: name.into(),
                    shared_bytes: shared.saturating_sub(reserved),
                    local_bytes: value(ATTRIBUTE_FRAME_SIZE).unwrap_or(0).into(),
                    registers: value(ATTRIBUTE_REGISTER_COUNT),
                    ..MachineKernel::default()
                };
                code.add_kernel(kernel, data(&format!(".nv.info.{name}")));
            } else if entry.st_type() != STT_SECTION && (is_constant || home.starts_with(".nv.global")) {
                code.variables.push(MachineVariable {
                    symbol: name.into(),
                    is_constant,
                    size: symbol.size(),
                });
            }
        }
        Ok(code)
    }

    /// Adds a kernel, with what its own section of attributes says.
    fn add_kernel(&mut self, mut kernel: MachineKernel, attributes: &[u8]) {
        for (attribute, data) in cubin::records(attributes) {
            match (attribute, words(data), words(data)) {
                (ATTRIBUTE_PARAMETER | ATTRIBUTE_WIDE_PARAMETER, Some([_, place, flags]), _) => {
                    let size = match attribute {
                        ATTRIBUTE_PARAMETER => flags >> PARAMETER_SIZE_SHIFT,
                        _ => flags & 0xffff,
                    };
                    // The lower half of `place` is the ordinal.
                    kernel.parameters.push(((place >> 16).into(), size.into()));
                }
                (ATTRIBUTE_MAX_THREADS, Some([x, y, z]), _) => {
                    kernel.max_threads = Some(x.saturating_mul(y).saturating_mul(z));
                }
                (ATTRIBUTE_API_VERSION, _, Some([release])) => {
                    self.toolkit = Some((release / 10, release % 10))
                }
                _ => {}
            }
        }
        kernel.parameters.sort_unstable();
        self.kernels.push(kernel);
    }
}

fn words<const N: usize>(data: &[u8]) -> Option<[u32; N]> {
    bytemuck::try_pod_read_unaligned(data).ok()
}
