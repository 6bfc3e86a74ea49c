//! Suppression files: any text as rules, and the rules that are written for a finding whose names are that text.

#![no_main]

use report::suppressions::{Suppressions, rules_for};
use report::text::{Sources, TextRenderer};
use report::{Finding, Frame, Kind, Site};

warpglass_fuzz::target!(|input| {
    let text = report::input::text(input);
    let mut names = text.split('#').map(|name| Some(name.to_owned()).filter(|name| !name.is_empty()));
    let mut name = || names.next().flatten();
    let frame = Frame { function: name(), file: name(), line: Some(7), ..Frame::default() };
    let finding = Finding {
        kernel: name(),
        sites: vec![Site::device([0; 3], [0; 3], vec![frame])],
        ..Finding::error(Kind::Race, name().unwrap_or("a write races".into()))
    };
    match Suppressions::parse(input) {
        Ok(rules) => _ = rules.covers(&finding),
        Err((_, failure)) => {
            let text = TextRenderer::new(Sources::default(), false).failure(&failure);
            warpglass_fuzz::assert_inert("a refusal", &text);
        }
    }
    let written = rules_for(std::slice::from_ref(&finding));
    assert!(Suppressions::parse(written.as_bytes()).is_ok_and(|rules| rules.covers(&finding)), "{written}");
});
