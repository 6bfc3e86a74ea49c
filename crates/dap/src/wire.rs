//! The protocol's streams: requests in, and responses and events out.
//!
//! They move to private descriptors. Standard output and error become pipes, so that whatever the program, a compiler or
//! this process prints reaches the editor as an event.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use serde::Deserialize;
use serde_json::{Value, json};

/// Room for a `writeMemory` of as much as one `readMemory` gives, and to spare.
const LARGEST_MESSAGE: u64 = 32 << 20;
const LONGEST_HEADER: u64 = 4 << 10;

#[derive(Deserialize)]
pub struct Request {
    pub seq: i64,
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

pub struct Wire {
    /// It ends with the input, after an error if that was not the protocol.
    pub requests: Receiver<io::Result<Request>>,
    pub editor: Editor,
    /// Standard error as it was.
    pub log: File,
}

/// Where responses and events go.
#[derive(Clone)]
pub struct Editor(Arc<Mutex<Outlet>>);

struct Outlet {
    stream: File,
    sent: u64,
    taps: Vec<Tap>,
}

struct Tap {
    category: &'static str,
    pipe: PipeReader,
    /// The start of a character whose end has not been read yet.
    partial: Vec<u8>,
}

impl Wire {
    pub fn take_standard_streams() -> io::Result<Self> {
        let own = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let (input, stream, log) =
            (own(io::stdin().as_fd())?, own(io::stdout().as_fd())?, own(io::stderr().as_fd())?);
        replace(libc::STDIN_FILENO, File::open("/dev/null")?.as_fd())?;
        let taps = [Tap::new("stdout", libc::STDOUT_FILENO)?, Tap::new("stderr", libc::STDERR_FILENO)?];
        let pipes = taps.each_ref().map(|tap| tap.pipe.as_raw_fd());
        let editor = Editor(Arc::new(Mutex::new(Outlet { stream, sent: 0, taps: taps.into() })));

        let forwarder = editor.clone();
        thread::Builder::new().name("output".into()).spawn(move || {
            loop {
                await_any(pipes);
                forwarder.outlet().forward_output();
            }
        })?;
        let (sender, requests) = mpsc::channel();
        thread::Builder::new().name("requests".into()).spawn(move || {
            let mut input = BufReader::new(input);
            while let Some(request) = read_request(&mut input).transpose() {
                let is_last = request.is_err();
                if sender.send(request).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Self { requests, editor, log })
    }
}

/// `None` at the end of the input.
pub fn read_request(input: &mut impl BufRead) -> io::Result<Option<Request>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        match input.by_ref().take(LONGEST_HEADER).read_line(&mut line)? as u64 {
            0 => return Ok(None),
            LONGEST_HEADER => return Err(io::Error::other("a header is longer than the limit of 4 KiB")),
            _ => {}
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok()
            }
            Some(_) => {}
            None => break,
        }
    }
    let length = length.ok_or_else(|| io::Error::other("a message has no valid Content-Length"))?;
    if length > LARGEST_MESSAGE {
        return Err(io::Error::other(format!(
            "a message of {length} bytes is larger than the limit of 32 MiB"
        )));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    // The next message can still be found, so this one is only refused.
    let unreadable =
        |error| Request { seq: 0, command: format!("a malformed message ({error})"), arguments: Value::Null };
    Ok(Some(serde_json::from_slice(&body).unwrap_or_else(unreadable)))
}

fn replace(standard: RawFd, with: BorrowedFd) -> io::Result<()> {
    // SAFETY: the standard descriptor stays open, and nothing owns it.
    if unsafe { libc::dup2(with.as_raw_fd(), standard) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

fn await_any(pipes: [RawFd; 2]) {
    let mut events = pipes.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the pointer and count are those of a live array.
    unsafe { libc::poll(events.as_mut_ptr(), events.len() as _, -1) };
}

impl Tap {
    /// A pipe holds no more, so one read takes all that was written before it.
    const CAPACITY: usize = 64 << 10;

    fn new(category: &'static str, standard: RawFd) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        replace(standard, writer.as_fd())?;
        // SAFETY: the request takes no pointer.
        unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
        Ok(Self { category, pipe, partial: Vec::new() })
    }

    /// The body of an event for what is in the pipe.
    fn take(&mut self) -> Option<Value> {
        let mut bytes = vec![0; Self::CAPACITY];
        let length = self.pipe.read(&mut bytes).ok()?;
        self.partial.extend(&bytes[..length]);
        let unfinished = self.partial.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let whole: Vec<u8> = self.partial.drain(..self.partial.len() - unfinished).collect();
        (!whole.is_empty())
            .then(|| json!({"category": self.category, "output": String::from_utf8_lossy(&whole)}))
    }
}

impl Outlet {
    fn forward_output(&mut self) {
        for body in Vec::from_iter(self.taps.iter_mut().filter_map(Tap::take)) {
            self.write(json!({"type": "event", "event": "output", "body": body}));
        }
    }

    fn write(&mut self, mut message: Value) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        drop_nulls(&mut message);
        let text = message.to_string();
        // An editor that has gone has closed the input too, which ends the session.
        let _ = self.stream.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }
}

/// The protocol leaves out what has no value, but for a data breakpoint's identifier.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(elements) => elements.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

impl Editor {
    /// One that is sent only the adapter's own messages.
    pub fn writing_to(stream: File) -> Self {
        Self(Arc::new(Mutex::new(Outlet { stream, sent: 0, taps: Vec::new() })))
    }

    fn outlet(&self) -> MutexGuard<'_, Outlet> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whatever has been printed so far goes first.
    fn send(&self, message: Value) {
        let mut outlet = self.outlet();
        outlet.forward_output();
        outlet.write(message);
    }

    pub(crate) fn respond(&self, request: &Request, outcome: Result<Value, String>) {
        let (success, message, body) = match outcome {
            Ok(body) => (true, None, body),
            Err(message) => (false, Some(message), json!({})),
        };
        self.send(json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": success,
            "message": message,
            "body": body,
        }));
    }

    pub(crate) fn event(&self, name: &str, body: Value) {
        self.send(json!({"type": "event", "event": name, "body": body}));
    }

    /// Writes in the debug console.
    pub(crate) fn say(&self, text: &str) {
        if !text.is_empty() {
            self.event("output", json!({"category": "console", "output": text}));
        }
    }
}
