//! Errors as status codes, and the runtime's last error.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use report::Finding;

use super::caller;
use crate::api::{Call, Out, Plain, Type, entry_points, shown};
use crate::gpu::graph::CaptureError;
use crate::gpu::{Error, Failure, Gpu, Reason, Result};
use crate::{debugger, watch};

const UNRECOGNIZED: &CStr = c"unrecognized error code";

thread_local! {
    static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

impl Call {
    /// Concludes a call that has failed, and gives its status code.
    pub fn fail(&self, error: &Error) -> u32 {
        debugger::call_failed(|| self.failure(error).map(watch::at_this_place));
        if let Some(finding) = self.finding(error) {
            watch::report_here(finding);
        }
        let code = self.code(error);
        if !matches!(error, Error::NotReady) {
            super::logs::record(&format!("{} failed with error {code}", self.source_name()));
            if self.is_runtime() {
                LAST_ERROR.set(code);
            }
        }
        code
    }

    /// Errors that are Warpglass's own doing are reported, since the program may ignore the code.
    fn finding(&self, error: &Error) -> Option<Finding> {
        let name = self.source_name();
        let coverage = "docs/coverage.md lists the calls that work";
        Some(match error {
            Error::Unimplemented { topic } => Finding::unsupported(
                format!("`{}` is not implemented", self.name),
                format!("avoid this call, or run this part of the program on a GPU; {coverage}"),
            )
            .with_note(format!("it belongs to a group that Warpglass lacks: {topic}")),
            Error::Unsupported(feature) => Finding::unsupported(
                format!("`{name}` does not support {feature}"),
                "do without it, or run this part of the program on a GPU",
            ),
            Error::Internal => Finding::unsupported(
                format!("Warpglass failed inside `{name}`"),
                "this is a bug in Warpglass; please report it with the message above",
            ),
            Error::Unloadable(problem) => problem.finding(),
            _ => return self.mistake(error),
        })
    }

    pub fn code(&self, error: &Error) -> u32 {
        self.library.platform().number(self.code_in_cuda(error))
    }

    fn code_in_cuda(&self, error: &Error) -> u32 {
        let either = |runtime, driver| if self.is_runtime() { runtime } else { driver };
        match error {
            Error::InvalidValue => 1,
            Error::OutOfMemory => 2,
            Error::NotInitialized => 3,
            Error::ShuttingDown => 4,
            Error::InvalidConfiguration => either(9, 1),
            Error::InvalidPitch => either(12, 1),
            Error::InvalidSymbol => either(13, 500),
            Error::InvalidChannels => either(20, 1),
            Error::InvalidFilter => either(26, 1),
            Error::InvalidDirection => either(21, 1),
            Error::MissingConfiguration => 52,
            Error::InvalidFunction => either(98, 400),
            Error::NoDevice => 100,
            Error::InvalidDevice => 101,
            Error::InvalidContext => 201,
            Error::Unloadable(problem) => match problem.reason {
                Reason::Image => 200,
                Reason::NoCode => 209,
                Reason::Code => 218,
            },
            Error::UnsupportedLimit => 215,
            Error::PeerAccessUnsupported => 217,
            Error::FileNotFound => 301,
            Error::OperatingSystem => 304,
            Error::InvalidHandle => 400,
            Error::IllegalState => 401,
            Error::LossyQuery => 402,
            Error::NotFound => 500,
            Error::NotReady => 600,
            Error::OutOfResources => 701,
            Error::PeerAccessAlreadyEnabled => 704,
            Error::PeerAccessNotEnabled => 705,
            Error::ContextDestroyed => 709,
            Error::AlreadyRegistered => 712,
            Error::NotRegistered => 713,
            Error::CooperativeLaunchTooLarge => 720,
            Error::InvalidClusterSize => 912,
            Error::NotPermitted => 800,
            Error::NotSupported | Error::Unimplemented { .. } | Error::Unsupported(_) => 801,
            Error::Capture(error) => match error {
                CaptureError::Forbidden => 900,
                CaptureError::Invalidated => 901,
                CaptureError::Merge => 902,
                CaptureError::Unmatched => 903,
                CaptureError::Unjoined => 904,
                CaptureError::Isolation => 905,
                CaptureError::Implicit => 906,
                CaptureError::CapturedEvent => 907,
                CaptureError::WrongThread => 908,
            },
            Error::GraphUpdateFailed => 910,
            Error::Failed(Failure { code }) => *code,
            Error::Explained(error, _) => self.code_in_cuda(error),
            Error::Internal => 999,
        }
    }

    /// The sticky error of the current context, which reading does not clear.
    fn sticky_code(&self) -> u32 {
        let context = Gpu::running().ok().zip(caller::current_handle());
        let failure = context.and_then(|(gpu, handle)| gpu.context(handle).ok()?.known_failure());
        failure.map_or(0, |failure| self.code(&Error::Failed(failure)))
    }
}

pub fn forget_last_error() {
    LAST_ERROR.set(0);
}

/// A string that the caller gets in place of a status code.
#[repr(transparent)]
pub struct StaticText(*const c_char);

shown!(StaticText = Type::Text);

impl StaticText {
    /// A name that lasts as long as the handle that the caller asked about.
    pub fn lent(text: &CStr) -> Self {
        Self(text.as_ptr())
    }
}

impl Default for StaticText {
    fn default() -> Self {
        Self(UNRECOGNIZED.as_ptr())
    }
}

impl From<&'static CStr> for StaticText {
    fn from(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }
}

fn runtime_text(text: Option<&'static CStr>) -> Result<Plain<StaticText>> {
    Ok(Plain(text.unwrap_or(UNRECOGNIZED).into()))
}

fn driver_text(text: Option<&'static CStr>, out: Out<*const c_char>) -> Result<()> {
    out.set(text.map_or(std::ptr::null(), CStr::as_ptr))?;
    super::require(text.is_some())
}

entry_points!(
    const TOPIC: &str = "Errors";

    #[names(cudart(cudaGetLastError), hip(hipGetLastError, hipExtGetLastError))]
    #[shown(status())]
    fn take_last_error(call: &Call) -> Result<Plain<u32>> {
        let code = peek_at_last_error(call);
        forget_last_error();
        code
    }

    #[names(cudart(cudaPeekAtLastError), hip(hipPeekAtLastError))]
    #[shown(status())]
    fn peek_at_last_error(call: &Call) -> Result<Plain<u32>> {
        let last = LAST_ERROR.get();
        Ok(Plain(if last == 0 { call.sticky_code() } else { last }))
    }

    #[names(cudart(cudaGetErrorName), hip(hipGetErrorName))]
    fn runtime_name(call: &Call, code: u32) -> Result<Plain<StaticText>> {
        runtime_text(call.library.code(code).map(|code| code.name))
    }

    #[names(cudart(cudaGetErrorString), hip(hipGetErrorString))]
    fn runtime_description(call: &Call, code: u32) -> Result<Plain<StaticText>> {
        runtime_text(call.library.code(code).map(|code| code.description))
    }

    #[names(cuda(cuGetErrorName), hip(hipDrvGetErrorName))]
    fn driver_name(
        call: &Call,
        code: u32,
        #[shown(like(&Type::Out(&Type::Text)))] name: Out<*const c_char>,
    ) -> Result<()> {
        driver_text(call.library.code(code).map(|code| code.name), name)
    }

    #[names(cuda(cuGetErrorString), hip(hipDrvGetErrorString))]
    fn driver_description(
        call: &Call,
        code: u32,
        #[shown(like(&Type::Out(&Type::Text)))] description: Out<*const c_char>,
    ) -> Result<()> {
        driver_text(call.library.code(code).map(|code| code.description), description)
    }
);
