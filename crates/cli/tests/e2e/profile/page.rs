//! The `--html` page, in Chromium with no network.

use std::path::PathBuf;

use serde_json::Value;
use testkit::{Browser, Build, Outcome, Run};

const SOURCE: &str = "tests/programs/profile/page.cu";
const NAMES: &str = "#table tbody .name";

fn page_of(run: Run) -> (Outcome, Browser) {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("profile.html");
    let outcome = run.options(["--html".into(), page.clone()]).finish();
    assert!(page.exists(), "{outcome}");
    (outcome, Browser::open(&page, "light"))
}

fn program() -> PathBuf {
    Build::nvcc(SOURCE).flag("-lineinfo").compile()
}

fn profile() -> Run {
    Run::tool("profile", program())
}

#[track_caller]
fn assert_shows(browser: &mut Browser, selector: &str, text: &str) {
    let shown = browser.texts(selector).join("\n");
    assert!(shown.contains(text), "{selector} does not show {text:?}, but\n{shown}");
}

fn numbers(browser: &mut Browser, expression: &str) -> Vec<f64> {
    serde_json::from_value(browser.evaluate(expression)).unwrap()
}

/// The mean of red, green and blue, for the page's background and its text.
fn brightness(browser: &mut Browser) -> [f64; 2] {
    ["backgroundColor", "color"].map(|property| {
        let channels = format!("getComputedStyle(document.body).{property}.match(/\\d+/g).map(Number)");
        numbers(browser, &channels).iter().sum::<f64>() / 3.0
    })
}

#[test]
fn kernels_sort_and_lines_show_their_banks_and_sectors() {
    let (outcome, mut browser) = page_of(profile());
    outcome.assert_ok();
    browser.click("#table th button", "Kernel");
    assert_eq!(browser.texts(NAMES), ["move_points", "scale", "transpose"]);
    browser.click("#table th button", "Kernel");
    assert_eq!(browser.texts(NAMES), ["transpose", "scale", "move_points"]);
    browser.click("#table th button", "Global sectors");
    assert_eq!(browser.texts(NAMES)[0], "move_points");

    // 512² elements make 8,192 requests each way, and each read of a column takes 32 wavefronts.
    browser.click(NAMES, "transpose");
    assert_shows(&mut browser, "#heading", "Shared wavefronts270,33616.5× the ideal 16,384");
    assert_shows(&mut browser, "#stalls tr:first-child", "mio_throttle");
    assert_shows(&mut browser, "#advice", "to 33");
    // One multiplication for each 4 bytes read and 4 written.
    assert_shows(&mut browser, "#roofline .chosen", "transpose: 0.125 FLOP/byte");
    assert_shows(&mut browser, "#source .chosen", "0.5f * tile[threadIdx.x]");
    assert_shows(&mut browser, "#instructions .chosen", "ld.shared.f32");
    assert_eq!(browser.texts(".lanes .conflict title"), ["bank 0: 32 words"]);
    assert_eq!(browser.texts(".lanes .wire").len(), 32);

    browser.click("#source tr", "= in[(y + j) * n + x]");
    browser.click(".accesses button", "st.shared");
    assert_shows(&mut browser, ".lanes figcaption", "1 wavefront, ideally 1");
    assert_eq!((browser.texts(".lanes .word").len(), browser.texts(".lanes .conflict").len()), (32, 0));
    browser.click("#source tr", "= in[(y + j) * n + x]");
    browser.press("ArrowDown");
    assert_shows(&mut browser, "#source .chosen", "__syncthreads");

    browser.click("#stalls tr", "barrier");
    let widths = "[...document.querySelectorAll('#source .bar i')].map(part => parseFloat(part.style.width))";
    assert_eq!(numbers(&mut browser, widths), [100.0], "only the barrier's line has that stall");

    // Lanes that are 24 bytes apart span 24 sectors, and lanes 0 and 1 share the first.
    browser.click(NAMES, "move_points");
    browser.click("#source tr", "double3 point = in[i]");
    let sectors = browser.texts(".lanes .sector");
    assert_eq!((sectors.len(), sectors[0].as_str()), (24, "sector 0: lanes 0, 1"));
    assert_eq!(browser.texts(".lanes .bytes").len(), 32);

    browser.resize(420, 800);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.assert_quiet();
}

#[test]
fn the_page_follows_the_systems_theme_until_it_is_switched() {
    let (_, mut browser) = page_of(profile().options(["--section", "instructions"]));
    let is_dark = |browser: &mut Browser| {
        let [background, text] = brightness(browser);
        assert!((background - text).abs() > 150.0, "too little contrast");
        background < text
    };
    assert!(!is_dark(&mut browser));
    browser.prefer("dark");
    assert!(is_dark(&mut browser));
    browser.click("#theme", "");
    assert!(!is_dark(&mut browser));

    assert_shows(&mut browser, "#stalls", "not modelled");
    assert_shows(&mut browser, "#line", "not counted");
    browser.assert_quiet();
}

#[test]
fn each_of_over_a_thousand_different_launches_can_be_reached() {
    let (_, mut browser) = page_of(profile().arg("many"));
    assert_shows(&mut browser, "#heading", "sum of 1,001 launches");
    browser.click("#views button", "Launches (1,001)");
    browser.click("#table tfoot button", "Show more");
    assert_eq!(browser.texts(NAMES).len(), 1001);
    // The last reads and writes 1,001 floats.
    browser.click("#table tbody tr:last-child", "");
    assert_shows(&mut browser, "#heading", "<<<8, 128>>> · launch 1000");
    assert_shows(&mut browser, "#heading", "8.01 kB4 kB distinct");

    browser.click("#filter", "");
    browser.type_text("no such kernel");
    assert_shows(&mut browser, "#table", "Nothing matches");
    browser.assert_quiet();
}

#[test]
fn a_fault_comes_first_and_marks_its_launch_partial() {
    let (outcome, mut browser) = page_of(profile().arg("fault"));
    outcome.assert_code(66);
    assert_shows(&mut browser, "#alerts", "error[out-of-bounds]");
    assert_eq!(browser.texts("#heading .tag"), ["partial"]);
    browser.assert_quiet();
}

#[test]
fn a_run_with_no_launch_says_so() {
    let (_, mut browser) = page_of(profile().arg("idle"));
    assert_shows(&mut browser, "#overview", "No launch was profiled");
    browser.assert_quiet();
}

#[test]
fn hostile_source_and_names_stay_text() {
    const LINES: [&str; 3] = [
        "</script><script>alert(1)</script><!-- <script> {data} {script} &amp; ${alert(2)}",
        "<img src=x onerror=alert(3)> \"'\\ \u{2028}",
        "\u{1b}[31m \u{202e}desrever",
    ];
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("<img src=x onerror=alert(4)>.cu");
    std::fs::write(&source, LINES.join("\n")).unwrap();
    // The kernel is `run<script>(float*)`. One instruction has no line, and one a file that is gone.
    let module = folder.path().join("<svg onload=alert(5)>.ptx");
    let text = format!(
        r#".version 8.0
        .target sm_80
        .address_size 64
        .file 1 "{}"
        .file 2 "<b>gone.cu"
        .visible .entry _Z3runI6scriptEvPf(.param .u64 out) {{
            .reg .b64 %rd<2>;
            ld.param.u64 %rd0, [out];
            .loc 1 2 1
            st.global.f32 [%rd0], 0f3F800000;
            .loc 2 7 1
            ret;
        }}"#,
        source.display()
    );
    std::fs::write(&module, text).unwrap();
    let launch = ["--grid", "1", "--block", "32", "--arg", "f32[1]"];
    let (outcome, mut browser) = page_of(Run::tool("profile", module).options(launch));
    outcome.assert_code(0);

    let shown = browser.texts("#source .text");
    let separated = LINES[1].replace('\u{2028}', r"\u{2028}");
    for line in [LINES[0], &separated, r"\u{1b}[31m \u{202e}desrever", "ld.param.u64 %rd0, [out];"] {
        assert!(shown.iter().any(|text| text == line), "{line:?} is not among {shown:?}");
    }
    assert_shows(&mut browser, "#source .file", "<img src=x onerror=alert(4)>.cu");
    assert_shows(&mut browser, "#source .file", "<b>gone.cu was not found");
    assert_shows(&mut browser, "#run", "<svg onload=alert(5)>.ptx");
    assert_eq!(browser.texts(NAMES), ["run<script>"]);
    let elements = browser.evaluate("['script', 'img'].map(tag => document.querySelectorAll(tag).length)");
    assert_eq!(elements, Value::from([2, 0]));
    browser.assert_quiet();
}
