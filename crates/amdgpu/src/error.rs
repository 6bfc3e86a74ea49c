//! Why code cannot be read or loaded.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("this is neither an offload bundle nor a code object for an AMD GPU")]
    Unrecognised,
    #[error("the HIP code is damaged: {0}")]
    Damaged(String),
    #[error("the HIP code expands to more than the limit of 4 GiB")]
    TooLarge,
    /// The processors that there is code for, none of which is supported.
    #[error("the HIP code is for {}, which Warpglass cannot run", listed(.0))]
    UnsupportedTarget(Vec<String>),
    #[error("the code object has version {0}, and versions 4 to 6 are supported")]
    Version(u32),
    #[error("the HIP code has not been linked")]
    NotLinked,
    #[error("the code object has a relocation of type {0}, which is not supported")]
    Relocation(u32),
    #[error("the code object refers to `{0}`, which it does not define")]
    Undefined(String),
    #[error("there is no room for the {size} bytes of `{name}`")]
    OutOfMemory { name: String, size: u64 },
    #[error("`{0}` has another size or place than the variable of that name that exists already")]
    Mismatch(String),
}

fn listed(processors: &[String]) -> String {
    if processors.is_empty() { "no AMD GPU".into() } else { processors.join(", ") }
}

impl Error {
    pub fn remedy(&self) -> &'static str {
        match self {
            Error::Unrecognised => "pass what `hipcc --genco` writes, or a code object from it",
            Error::Damaged(_) => "build or copy the file again",
            Error::TooLarge => "build it for fewer targets, or build it again if it is not so large",
            Error::UnsupportedTarget(_) => {
                "build it with --offload-arch=gfx90a, --offload-arch=gfx942 or --offload-arch=gfx1100"
            }
            Error::Version(_) => "build it with -mcode-object-version=5",
            Error::NotLinked | Error::Undefined(_) | Error::Relocation(_) => {
                "link it, with everything that it needs, into a program or a code object"
            }
            Error::OutOfMemory { .. } => "make the variable smaller, or free some device memory",
            Error::Mismatch(_) => "keep the variables of the original code as they are",
        }
    }

    pub(crate) fn damaged(what: impl ToString) -> Error {
        Error::Damaged(what.to_string())
    }
}
