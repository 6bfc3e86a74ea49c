//! Places in device and host code.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where something happened. A host site has no block or thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<[u32; 3]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<[u32; 3]>,
    /// The call chain, innermost first, inlined calls included.
    pub frames: Vec<Frame>,
    /// A few words for the excerpt's underline. By default the first site shows the allocation's element.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// What the site did to memory, which tells a line's loads from its store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// The memory that it touched, such as `global` or `shared`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub space: Option<String>,
    /// How many bytes it touched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Shown when the frames have no source line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction: Option<Instruction>,
}

impl Site {
    pub fn device(block: [u32; 3], thread: [u32; 3], frames: Vec<Frame>) -> Self {
        Self { block: Some(block), thread: Some(thread), frames, ..Self::default() }
    }

    pub fn host(frames: Vec<Frame>) -> Self {
        Self { frames, ..Self::default() }
    }

    #[must_use]
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Read,
    Write,
    Atomic,
}

/// A line of a module's PTX, or one of AMD's instructions, whose `line` is its address in the code object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Instruction {
    pub line: u32,
    pub text: String,
}

/// One call in a chain. What is not known is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The function's base name.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// Where a host frame returns to. The command line fills in the other fields from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<CodeAddress>,
}

/// A return address in host code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CodeAddress {
    /// The executable or library, or `None` while `offset` is still an address in the running process.
    pub object: Option<PathBuf>,
    /// The address as the object's own symbols count it.
    pub offset: u64,
}

/// Frames for return addresses in the running process. Their objects are looked up when they are reported.
pub fn host_frames(return_addresses: &[usize]) -> Vec<Frame> {
    let frame = |&address: &usize| Frame {
        address: Some(CodeAddress { object: None, offset: address as u64 }),
        ..Frame::default()
    };
    return_addresses.iter().map(frame).collect()
}

/// The frame that a person looks at first: the innermost with a line in their own code, or else with any line.
pub fn user_frame(frames: &[Frame]) -> Option<&Frame> {
    let mut located = frames.iter().filter(|frame| frame.location().is_some());
    located.clone().find(|frame| !frame.is_in_toolkit()).or_else(|| located.next())
}

impl Frame {
    /// The file and line. Compilers give line 0 to code that belongs to none.
    pub fn location(&self) -> Option<(&str, u32)> {
        self.file.as_deref().zip(self.line.filter(|&line| line > 0))
    }

    /// Whether the frame is in a header of the toolkit or the system, or in code that nvcc generated.
    pub fn is_in_toolkit(&self) -> bool {
        self.file.as_deref().is_some_and(crate::toolkit::owns)
    }
}
