//! The two families of APIs and devices, and the words in which a program of each is told things.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::codes::{self, Code, hip};
use crate::{Finding, GpuError, Kind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    #[default]
    Cuda,
    Hip,
}

/// The names of the CUDA runtime that HIP does not merely give its own prefix.
const RENAMED: [(&str, &str); 2] = [("cudaFreeHost", "hipHostFree"), ("cudaHostAlloc", "hipHostMalloc")];

impl Platform {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
        }
    }

    pub fn is_cuda(&self) -> bool {
        *self == Self::Cuda
    }

    /// The platform of a device's name, such as `sm_80` or `gfx90a`.
    pub fn of_gpu(name: &str) -> Self {
        if name.starts_with("gfx") { Self::Hip } else { Self::Cuda }
    }

    /// One of the runtime's status codes.
    pub fn code(self, number: u32) -> Option<Code> {
        if self.is_cuda() { codes::runtime(number) } else { hip::code(number) }
    }

    /// The runtime's number for a condition that the CUDA runtime gives this one.
    pub fn number(self, in_cuda: u32) -> u32 {
        if self.is_cuda() { in_cuda } else { hip::nearest(in_cuda) }
    }

    /// Warpglass's own text, with the CUDA runtime's names in it spelt as this platform spells them.
    pub fn spell(self, text: &str) -> Cow<'_, str> {
        if self.is_cuda() {
            return text.into();
        }
        let text = RENAMED.iter().fold(text.to_owned(), |text, (cuda, hip)| text.replace(cuda, hip));
        let respell = |word: &str| match word.strip_prefix("cuda") {
            Some(rest) if rest.starts_with(char::is_uppercase) => format!("hip{rest}"),
            _ => word.to_owned(),
        };
        text.split_inclusive(|character: char| !character.is_alphanumeric() && character != '_')
            .map(respell)
            .collect()
    }
}

const UNSUPPORTED_AMD_CODE: &str = "do without it, or run this kernel on a GPU; it may go away with another of --offload-arch=gfx90a, --offload-arch=gfx942 and --offload-arch=gfx1100. docs/amd.md lists what is implemented";

impl Finding {
    /// The remedy for something in a kernel that cannot be run.
    pub const UNSUPPORTED_CODE: &str = "do without it, or run this kernel on a GPU; a feature of sm_100 or later may go away with -arch=sm_90. docs/coverage.md lists what is implemented";

    /// Checks word their advice for CUDA. This gives it, and the error, as a program of the platform knows them.
    #[must_use]
    pub fn on(mut self, platform: Platform) -> Self {
        self.platform = platform;
        let for_platform = |remedy: String| match platform {
            Platform::Hip if remedy == Finding::UNSUPPORTED_CODE => UNSUPPORTED_AMD_CODE.into(),
            _ => platform.spell(&remedy).into_owned(),
        };
        self.remedy = self.remedy.map(for_platform);
        if platform == Platform::Hip && self.kind == Kind::Race {
            self.call_nothing_volatile();
        }
        if let Some(GpuError { code, name, .. }) = &mut self.gpu_error
            && let Some(known) = platform.code(platform.number(*code))
        {
            (*code, *name) = (platform.number(*code), known.name.to_string_lossy().into_owned());
        }
        self
    }

    /// An access in AMD's machine code that is judged as a volatile one may be plain or atomic in the source.
    fn call_nothing_volatile(&mut self) {
        let labels = self.sites.iter_mut().filter_map(|site| site.label.as_mut());
        for text in labels.chain([&mut self.message]) {
            *text = text.replace("volatile write", "write").replace("volatile read", "read");
        }
        self.notes.retain(|note| !note.starts_with("volatile"));
    }
}

#[cfg(test)]
mod tests {
    use super::Platform;

    #[test]
    fn only_the_runtimes_own_names_are_respelt() {
        let advice = "cudaFreeHost, or cudaDeviceSetLimit(cudaLimitStackSize) for my_cudaKernel in cuda.h";
        let expected = "hipHostFree, or hipDeviceSetLimit(hipLimitStackSize) for my_cudaKernel in cuda.h";
        assert_eq!(Platform::Hip.spell(advice), expected);
        assert_eq!(Platform::Cuda.spell(advice), advice);
    }
}
