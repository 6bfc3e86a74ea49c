//! `warpglass trace`: the tools that write each call down, and that wait for each launch.

mod arguments;
mod kernel_arguments;
mod modules;
mod sync;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};

use report::protocol::{SharedPage, Tracing};
use trace::{Call, Event, Folder, Pen, Tally};

pub use self::sync::await_launch;
use crate::api::{Effect, Library};
use crate::interpose::{Code, Intercepted, Kernel, NOT_READY, hold_across_forks, ledger};
use crate::launcher::{self, HostStack};

const NOT_FOUND: u32 = 500;
const HIGHEST_STATUS: u32 = 999;

static STATE: Mutex<State> = Mutex::new(State::Unopened);

thread_local! {
    static THREAD: Cell<u32> = const { Cell::new(0) };
}

enum State {
    Unopened,
    Open(Box<Log>),
    /// Writing has failed, and the command has been told.
    Broken,
}

/// This process's trace.
struct Log {
    folder: Folder,
    pen: Pen,
    calls: u64,
    /// How many calls may have changed the ledger.
    era: u64,
    /// The name of the latest result, with whether it is a runtime's, and its code.
    result: Option<((Library, u32), String)>,
    /// The functions and codes of the failures that the summary has been given.
    failures: BTreeSet<(&'static str, u32)>,
    saved_modules: BTreeSet<u32>,
}

pub fn log_call(call: &mut Intercepted) {
    let Some(tracing) = &launcher::settings().trace else { return };
    let (tally, thread) = (tally(), thread());
    let progress = tally.map(|tally| tally.begin(thread, &call.entry.name));
    let start = trace::now();
    call.proceed();
    let duration = trace::now() - start;
    let has_failed = has_failed(call);
    let kernel = call.effect().filter(|&effect| effect == Effect::Launch).and_then(|_| call.kernel());
    let timing = Timing { thread, start: start.saturating_sub(tracing.start), duration };
    let first_failure = with_log(|log| log.write(tracing, call, timing, kernel.as_deref(), has_failed));
    if let Some(tally) = tally {
        tally.calls.fetch_add(1, Relaxed);
        if has_failed {
            tally.failures.fetch_add(1, Relaxed);
        }
    }
    progress.inspect(|progress| progress.end());
    // The unwinder takes the loader's lock, which a thread that waits for the log may hold.
    if let Some(Some(mut event)) = first_failure {
        if let Event::Failed { frames, .. } = &mut event {
            *frames = HostStack::capture().frames();
            launcher::resolve_objects(frames);
        }
        post(&event);
    }
}

/// Saves code that the program is about to load.
pub fn save_module(code: &Code) {
    if launcher::settings().trace.is_some() {
        with_log(|log| log.save(code));
    }
}

/// Work that is not ready and a name that is not there are answers, which programs ask for.
fn has_failed(call: &Intercepted) -> bool {
    match call.status() {
        0 | NOT_READY => false,
        NOT_FOUND => call.effect() != Some(Effect::Lookup),
        // A function that is not known may return something other than a status.
        code => call.entry.signature.is_some() || code <= HIGHEST_STATUS,
    }
}

fn result_name(call: &Intercepted) -> String {
    let code = call.status();
    let known = call.entry.library.code(code);
    known.map_or_else(|| format!("error {code}"), |known| known.name.to_string_lossy().into_owned())
}

struct Timing {
    thread: u32,
    start: u64,
    duration: u64,
}

impl Log {
    fn open(tracing: &Tracing) -> io::Result<Self> {
        let program = launcher::executable().unwrap_or_default();
        let folder =
            Folder::create(&tracing.out, &program.file_name().unwrap_or_default().to_string_lossy())?;
        post(&Event::Opened(folder.path().into()));
        let (pen, calls, era, result, failures, saved_modules) = Default::default();
        let mut log = Self { folder, pen, calls, era, result, failures, saved_modules };
        // A forked child has its parent's code.
        let inherited: Vec<_> = ledger().loaded_code().cloned().collect();
        inherited.iter().try_for_each(|code| log.save(code))?;
        Ok(log)
    }

    fn save(&mut self, code: &Code) -> io::Result<()> {
        if self.saved_modules.insert(code.number) {
            post(&Event::ModuleSaved { has_note: modules::save(code, self.folder.path())? });
        }
        Ok(())
    }

    /// Gives the summary's entry for a failure that is the first of its kind.
    fn write(
        &mut self,
        tracing: &Tracing,
        call: &Intercepted,
        Timing { thread, start, duration }: Timing,
        kernel: Option<&Kernel>,
        has_failed: bool,
    ) -> io::Result<Option<Event>> {
        self.calls += 1;
        self.era += u64::from(!matches!(call.effect(), None | Some(Effect::Launch | Effect::LaunchGraph)));
        let (function, code) = (call.entry.name.as_str(), call.status());
        let is_written = call.entry.is_traced && (has_failed || !tracing.errors_only);
        let is_news = has_failed && self.failures.insert((function, code));
        if !is_written && !is_news {
            return Ok(None);
        }
        self.pen.clear();
        arguments::write(&mut self.pen, call, kernel, self.era);
        let key = (call.entry.library, code);
        self.result.take_if(|(latest, _)| *latest != key);
        let (_, result) = &*self.result.get_or_insert_with(|| (key, result_name(call)));
        let record = Call {
            number: self.calls,
            function: &call.entry.traced_name,
            arguments: &self.pen,
            result,
            code,
            failed_later: call.failed_later,
            kernel: kernel.map(Kernel::traced_name),
            thread,
            start,
            duration,
        };
        let failure = is_news.then(|| Event::Failed {
            folder: self.folder.path().into(),
            number: self.calls,
            result: result.clone(),
            description: record.describe(),
            frames: Vec::new(),
        });
        if is_written {
            self.folder.write(&record)?;
        }
        Ok(failure)
    }
}

fn with_log<T>(action: impl FnOnce(&mut Log) -> io::Result<T>) -> Option<T> {
    let tracing = launcher::settings().trace.as_ref()?;
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    let act = || {
        if let State::Unopened = *state {
            *state = State::Open(Box::new(Log::open(tracing)?));
        }
        let State::Open(log) = &mut *state else { return Ok(None) };
        action(log).map(Some)
    };
    act().unwrap_or_else(|error: io::Error| {
        note_write_error(&error);
        *state = State::Broken;
        None
    })
}

fn tally() -> Option<&'static Tally> {
    static TALLY: OnceLock<Option<&'static Tally>> = OnceLock::new();
    *TALLY.get_or_init(|| {
        hold_across_forks!(STATE: State, |state| {
            // The child has none of the mappings, and their addresses may be another's by now.
            std::mem::forget(std::mem::replace(state, State::Unopened));
            THREAD.set(0);
        });
        Tally::open(launcher::settings().session.as_deref()?).ok()
    })
}

fn post(event: &Event) {
    if let Some(Err(error)) = launcher::settings().session.as_deref().map(|session| event.post(session)) {
        note_write_error(&error);
    }
}

fn note_write_error(error: &io::Error) {
    tally().into_iter().for_each(|tally| tally.note_write_error(error));
}

fn thread() -> u32 {
    if THREAD.get() == 0 {
        // SAFETY: the call takes no arguments.
        THREAD.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
    }
    THREAD.get()
}
