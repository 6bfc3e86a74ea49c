//! Whole reports, against the layout that users are promised.

use super::*;
use crate::{Access, Allocation, Element, Frame, GpuError, Instruction, Kind, Launch, Site};

const SOURCE: &str = "__global__ void blur(const float* in, float* out, int width) {
  out[i] = 0.5f * in[i + width];
  atomicAdd(&out[i], 1); /* \x1b[2J */
  height = points[i].y;
}";

fn frame(function: &str, file: &str, line: u32) -> Frame {
    let (function, file) = (Some(function.into()), Some(file.into()));
    Frame { function, file, line: Some(line), column: Some(3), address: None }
}

fn render(finding: &Finding) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("blur.cu"), SOURCE).unwrap();
    let sources = Sources { current_folder: folder.path().into(), ..Sources::default() };
    TextRenderer::new(sources, false).finding(finding)
}

fn fault(frames: Vec<Frame>) -> Finding {
    let site = Site { access: Some(Access::Read), ..Site::device([3, 0, 0], [217, 0, 0], frames) };
    Finding {
        kernel: Some("blur".into()),
        ..Finding::error(Kind::OutOfBounds, "4-byte read").with_site(site)
    }
}

#[test]
fn an_overrun_names_the_expression_the_argument_and_the_launch() {
    let host = |line| vec![frame("main", "blur.cu", line)];
    let finding = Finding {
        count: 64,
        launch: Some(Launch { grid: [4, 1, 1], block: [256, 1, 1], shared: 0, frames: host(36) }),
        allocation: Some(Allocation {
            api: Some("cudaMalloc".into()),
            argument: Some(1),
            element: Some(Element { index: 1049, count: 1000 }),
            allocated_at: host(31),
            ..Allocation::default()
        }),
        gpu_error: Some(GpuError { code: 700, name: "cudaErrorIllegalAddress".into(), may_be_silent: true }),
        ..fault(vec![frame("blur", "blur.cu", 2)])
    };
    let expected = "\
error[out-of-bounds]: 4-byte read
 --> blur.cu:2:19
  |
2 |   out[i] = 0.5f * in[i + width];
  |                   ^^^^^^^^^^^^^ element 1049 of 1000
  |
  = in blur<<<4, 256>>>, block (3,0,0) thread (217,0,0), and 63 more threads
  = `in` is argument 1, from cudaMalloc at blur.cu:31; launched at blur.cu:36
  = on a GPU this is error 700 (cudaErrorIllegalAddress), or silent corruption
";
    assert_eq!(render(&finding), expected);
}

#[test]
fn a_fault_in_a_toolkit_header_is_shown_at_the_users_call() {
    let header = frame("atomicAdd", "/usr/local/cuda/include/sm_20_atomic_functions.hpp", 82);
    let report = render(&fault(vec![header, frame("blur", "blur.cu", 3)]));
    assert!(
        report.contains("--> blur.cu:3:3")
            && report.contains("= inside atomicAdd at <sm_20_atomic_functions.hpp>:82"),
        "{report}"
    );
}

#[test]
fn without_line_info_the_ptx_line_and_the_flag_are_shown() {
    let mut finding = fault(vec![Frame { function: Some("blur".into()), ..Frame::default() }]);
    finding.sites[0].instruction =
        Some(Instruction { line: 50, text: "\tld.global.f32 \t%f1, [%rd5];".into() });
    let report = render(&finding);
    assert!(report.contains("50 | ld.global.f32 %f1, [%rd5];") && report.contains("-lineinfo"), "{report}");
}

#[test]
fn a_missing_file_or_line_is_still_named() {
    assert!(render(&fault(vec![frame("blur", "gone.cu", 7)])).contains("--> gone.cu:7"));
    assert!(render(&fault(vec![frame("blur", "blur.cu", 700)])).contains("--> blur.cu:700"));
    assert!(render(&fault(vec![frame("blur", "/dev/zero", 1)])).contains("--> /dev/zero:1"));
}

#[test]
fn a_file_that_lacks_the_line_is_said_to_have_changed() {
    assert!(render(&fault(vec![frame("blur", "blur.cu", 6)])).contains("= blur.cu has no line 6"));
    assert!(!render(&fault(vec![frame("blur", "blur.cu", 5)])).contains("has no line"));
}

#[test]
fn recursion_is_folded() {
    let mut frames = vec![frame("walk", "blur.cu", 2); 1500];
    frames.push(frame("blur", "blur.cu", 3));
    assert!(
        render(&fault(frames)).contains("= inside walk at blur.cu:2 (1,500 times)\n  = called from blur")
    );
}

#[test]
fn control_characters_are_never_printed() {
    let nasty = "\x1b]0;title\x07\r\u{9b}";
    let mut finding = fault(vec![frame(nasty, "blur.cu", 3), frame(nasty, nasty, 1)]).with_note(nasty);
    (finding.message, finding.kernel) = (nasty.into(), Some(nasty.into()));
    finding.sites[0].label = Some(nasty.into());
    let report = render(&finding.with_remedy(nasty));
    assert!(report.chars().all(|character| character == '\n' || !character.is_control()), "{report:?}");
}

#[test]
fn a_member_of_a_structure_is_given_no_element_number() {
    let element = Some(Element { index: 31, count: 30 });
    let allocation = Some(Allocation { element, ..Allocation::default() });
    let report = render(&Finding { allocation, ..fault(vec![frame("blur", "blur.cu", 4)]) });
    assert!(report.contains("points[i].y") && !report.contains("element"), "{report}");
}
