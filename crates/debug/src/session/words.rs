//! What CUDA and HIP call the same things.

use report::Platform;

#[derive(Clone, Copy)]
pub struct Words {
    pub platform: &'static str,
    pub warp: &'static str,
    pub warp_title: &'static str,
    /// The compiler's flags for variables, and for at least lines.
    pub for_variables: &'static str,
    pub for_lines: &'static str,
}

impl Words {
    pub fn of(platform: Platform) -> Words {
        let (warp, warp_title, for_variables, for_lines) = match platform.is_cuda() {
            true => ("warp", "Warp", "-G", "-G or -lineinfo"),
            false => ("wave", "Wave", "-O0 -g", "-g"),
        };
        Words { platform: platform.name(), warp, warp_title, for_variables, for_lines }
    }
}

impl super::Session {
    /// That of the latest target, once one has had a GPU.
    pub fn known_platform(&mut self) -> Option<Platform> {
        let current = self.target.as_mut().and_then(|target| target.device().ok());
        self.platform = current.map(|device| device.platform()).or(self.platform);
        self.platform
    }

    pub fn platform(&mut self) -> Platform {
        self.known_platform().unwrap_or_default()
    }

    pub fn words(&mut self) -> Words {
        Words::of(self.platform())
    }
}
