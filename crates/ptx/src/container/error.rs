//! Why a container gives no PTX, and what to do about it.

use super::Architecture;
use crate::syntax::SyntaxError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContainerError {
    #[error("the image is not PTX, a cubin or a fat binary")]
    Unrecognised,
    #[error("the image is a host ELF file without relocatable device code")]
    HostCode,
    #[error("the {container} is damaged: {reason}")]
    Corrupt { container: &'static str, reason: String },
    #[error("the {0} expands to more than the limit of 2 GiB")]
    TooLarge(&'static str),
    /// Text whose first directives are wrong.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("there is no PTX, only machine code for {}", list(available))]
    MachineCodeOnly { available: Vec<Architecture> },
    #[error("the PTX is for {}, which the sm_{device} device cannot run", list(available))]
    OtherArchitecture { device: u32, available: Vec<Architecture> },
    #[error("there is no PTX, only intermediate code for link-time optimisation")]
    LtoOnly,
}

impl ContainerError {
    pub(super) fn corrupt(container: &'static str, reason: impl ToString) -> Self {
        Self::Corrupt { container, reason: reason.to_string() }
    }

    /// Whether the container itself is at fault, whatever the device.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Corrupt { .. } | Self::TooLarge(_))
    }

    /// What the user can do.
    pub fn remedy(&self) -> String {
        let lowest = |available: &[Architecture]| available.first().map_or(80, |first| first.sm);
        match self {
            Self::Unrecognised | Self::Syntax(_) => {
                "pass what `nvcc -ptx`, `nvcc -fatbin` or NVRTC writes; PTX in memory must end with a NUL"
                    .to_owned()
            }
            Self::HostCode => "compile the object with `-rdc=true`, or pass its PTX instead".to_owned(),
            Self::Corrupt { .. } => "build it again, and check that the whole of it is passed".to_owned(),
            Self::TooLarge(_) => {
                "split the code into smaller modules, or build it again if it is not so large".to_owned()
            }
            Self::MachineCodeOnly { available } => {
                let sm = lowest(available);
                format!(
                    "build with `-arch=sm_{sm}`, or add `-gencode arch=compute_{sm},code=compute_{sm}`; \
                     `-lineinfo` also keeps PTX inside machine code. If the code is not yours to build, save your own \
                     launches on a GPU with `warpglass capture --driver system --out DIR`"
                )
            }
            Self::OtherArchitecture { device, available } => {
                format!("run with `--gpu sm_{}`, or build with `-arch=sm_{device}`", lowest(available))
            }
            Self::LtoOnly => {
                "build without `-dlto`, or add `-gencode arch=compute_80,code=compute_80`".to_owned()
            }
        }
    }
}

fn list(architectures: &[Architecture]) -> String {
    architectures.iter().map(Architecture::to_string).collect::<Vec<_>>().join(", ")
}
