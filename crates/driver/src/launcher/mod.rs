//! The library's side of the conversation with the `warpglass` command.
//!
//! Nothing here runs until it is first called. See [`report::protocol`] for how messages travel.

mod describe;
mod python;
mod service;
mod stack;
mod unwind;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::sync::{Arc, OnceLock};

use check::select::Selector;
use machine::Launch;
use parking_lot::Mutex;
use report::profile::Record;
use report::protocol::{Board, Message, Outbox, Reply, Settings, SharedPage, Unchecked};
use report::{Finding, Frame};

pub(crate) use describe::{opaque_parameter, parameter};
pub use service::{on_status_request, retire_progress};
pub use stack::{HostStack, executable, locate, resolve_objects};

pub fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        Settings::from_environment().unwrap_or_else(|error| {
            print_plainly(&format!("ignoring {}, which is malformed: {error}", Settings::VARIABLE));
            Settings::default()
        })
    })
}

pub(crate) fn board() -> Option<&'static Board> {
    static BOARD: OnceLock<Option<&'static Board>> = OnceLock::new();
    *BOARD.get_or_init(|| Board::open(settings().session.as_deref()?).ok())
}

fn outbox() -> Option<&'static Outbox> {
    static OUTBOX: OnceLock<Option<&'static Outbox>> = OnceLock::new();
    *OUTBOX.get_or_init(|| Outbox::open(settings().session.as_deref()?).ok())
}

/// Records that the program has made a GPU call.
pub fn gpu_used() {
    // By the time that it is needed, it can no longer be opened.
    outbox();
    if let Some(board) = board() {
        board.note_gpu_use();
    }
}

pub fn selector() -> &'static Selector {
    static SELECTOR: OnceLock<Selector> = OnceLock::new();
    SELECTOR.get_or_init(|| Selector::new(&settings().selection))
}

/// Counts one kernel launch, and marks it if it is filtered out. Streams may start launches in another order.
pub fn launch_submitted(launch: &mut Arc<Launch>) {
    // When this GPU is the driver that a capture forwards to, the capture has counted the launch.
    let is_counted = settings().capture.is_some() && settings().driver.is_some();
    if !is_counted && !count_launch(launch.kernel.name(), launch.grid.volume()) {
        Arc::make_mut(launch).filtered_out = true;
    }
    board().into_iter().for_each(service::ensure_started);
}

/// Counts one launch of the kernel with this symbol, and says whether the filters choose it.
pub fn count_launch(kernel: &str, blocks: u64) -> bool {
    let is_chosen = selector().admits(kernel);
    let unchecked =
        if is_chosen { selector().sample(blocks).unchecked() } else { Unchecked { launches: 1, blocks: 0 } };
    if let Some(board) = board() {
        board.count_launch();
        board.count_unchecked(unchecked);
    }
    is_chosen
}

/// Hands a finding to the command, and returns once that has shown it.
pub fn report(finding: Finding) {
    let finding = finding.on(crate::gpu::Gpu::platform());
    crate::debugger::found(&finding);
    report_without_stopping(finding);
}

/// The same for a finding at which no debugger should stop.
pub fn report_without_stopping(finding: Finding) {
    let finding = made_portable(finding);
    let plain = plain_line(&finding);
    let message = Message::Finding(finding);
    if !send(&message) {
        outbox().into_iter().for_each(|outbox| outbox.leave(&message));
        print_plainly(&plain);
    }
}

/// Tells the command at once of a mistake that a running launch will report later, if the process lives that long.
pub fn report_glimpse(finding: &Finding, launch: &Launch) {
    static TOLD: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    let places = Vec::from_iter(finding.sites.iter().map(|site| (&site.frames, &site.instruction)));
    let mistake =
        BuildHasherDefault::<DefaultHasher>::new().hash_one((finding.kind, launch.kernel.name(), places));
    if TOLD.lock().insert(mistake) {
        let finding = check::in_launch(finding.clone(), launch).on(crate::gpu::Gpu::platform());
        send(&Message::Glimpse(made_portable(finding)));
    }
}

/// Adds what only this process knows.
fn made_portable(mut finding: Finding) -> Box<Finding> {
    finding.stacks_mut().for_each(stack::resolve_objects);
    crate::attach::attribute_to_vendor(&mut finding);
    crate::replay::qualify(&mut finding);
    Box::new(finding)
}

/// Hands the command a part of the profile.
pub fn report_profile(record: Record) {
    if !send(&Message::Profile { process: std::process::id(), record: Box::new(record) }) {
        print_plainly("a launch's counts were lost, since the command no longer listens");
    }
}

/// A host call chain with its functions and lines, which only the command can look up.
pub fn symbolise(mut frames: Vec<Frame>) -> Vec<Frame> {
    stack::resolve_objects(&mut frames);
    match settings().session.as_deref().map(|session| Message::Symbolise(frames).send(session)) {
        Some(Ok(Reply::Frames(frames))) => frames,
        _ => Vec::new(),
    }
}

/// Says whether the command has had the message.
pub fn send(message: &Message) -> bool {
    settings().session.as_deref().is_some_and(|session| message.send(session).is_ok())
}

fn plain_line(finding: &Finding) -> String {
    let mut line = format!("{}[{}]: {}", finding.severity.name(), finding.kind.name(), finding.message);
    let innermost = finding.sites.first().and_then(|site| site.frames.first());
    if let Some((file, number)) = innermost.and_then(|frame| frame.file.as_ref().zip(frame.line)) {
        line += &format!(" at {file}:{number}");
    }
    if let Some(remedy) = &finding.remedy {
        line += &format!("; {remedy}");
    }
    line
}

pub(crate) fn print_plainly(text: &str) {
    let line = format!("warpglass: {}\n", text.replace(char::is_control, " "));
    // With standard error closed there is nobody left to tell.
    _ = linux::signals::without_write_signals(|| std::io::stderr().write_all(line.as_bytes()));
}
