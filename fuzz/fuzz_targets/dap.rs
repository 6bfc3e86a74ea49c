//! The Debug Adapter Protocol: its framing, and its requests about a core file.
//!
//! An input that does not start with a header has a request on each line: its command, a space and its arguments.

#![no_main]

use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc;

use dap::{Configuration, Editor, Host, Launched, Request, read_request};
use debug::Target;
use report::text::Sources;

/// These come first, so that the numbers of threads, frames and variables mean something.
const OPENING: &str = r#"initialize {}
launch {}
configurationDone {}
threads {}
stackTrace {"threadId":2}
scopes {"frameId":1}
variables {"variablesReference":1}"#;

/// Opens the same core file, whatever it is asked to launch.
struct OneCore;

impl Host for OneCore {
    fn launch(&mut self, _: &Configuration) -> Result<Launched, String> {
        Ok(Launched { sources: Sources::default(), core: Some(warpglass_fuzz::fixture("version-1.wgcore")) })
    }

    fn start(&mut self, _: Option<&str>) -> Result<Box<dyn Target>, String> {
        Err("There is no program.".into())
    }

    fn kill(&mut self) {}

    fn take_interrupt(&mut self) -> bool {
        false
    }

    fn process_id(&self) -> Option<u32> {
        None
    }

    fn own_code(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

fn framed(lines: &str) -> String {
    let frame = |(command, arguments): (&str, &str)| {
        let body = format!(r#"{{"seq":1,"command":"{command}","arguments":{arguments}}}"#);
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    lines.lines().filter_map(|line| line.split_once(' ')).map(frame).collect()
}

/// The console takes commands, of which some write files or start a shell. The `expression` target has the others.
fn is_for_the_console(request: &Request) -> bool {
    request.command == "evaluate" && (request.arguments.is_array() || request.arguments["context"] == "repl")
}

const WORDS: &str = r#""" null true [] {} -1 index span $pc 0xffffffffffffffff 0xc00000000110"#;

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    warpglass_fuzz::words::mutate(buffer, size, most, seed, WORDS)
});

warpglass_fuzz::target!(|input| {
    let stream = match input {
        [b'C', ..] => input.to_vec(),
        _ => framed(&format!("{OPENING}\n{}", report::input::text(input))).into(),
    };
    let (mut stream, (sender, requests)) = (&stream[..], mpsc::channel());
    while let Ok(Some(request)) = read_request(&mut stream) {
        if !is_for_the_console(&request) {
            sender.send(Ok(request)).unwrap();
        }
    }
    drop(sender);
    dap::serve(Box::new(OneCore), requests, Editor::writing_to(File::create("/dev/null").unwrap())).unwrap();
});
