//! The first sights of mistakes in running launches, kept in case their process dies before it reports them in full.

use report::{Finding, Frame, Instruction, Kind};

#[derive(Default)]
pub struct Glimpses(Vec<Finding>);

impl Glimpses {
    pub fn keep(&mut self, glimpse: Finding) {
        self.0.push(glimpse);
    }

    /// Forgets those for which this report stands. It describes the lowest thread and a glimpse the earliest, so
    /// their call chains and their other sites may differ.
    pub fn supersede(&mut self, report: &Finding) {
        self.0.retain(|glimpse| !places(glimpse).any(|place| places(report).any(|other| other == place)));
    }

    /// Those that no report has followed.
    pub fn take(&mut self) -> Vec<Finding> {
        let note = "the process ended before the launch did, so more threads may have made this mistake";
        self.0.drain(..).map(|glimpse| glimpse.with_note(note)).collect()
    }
}

#[derive(PartialEq)]
enum Place<'a> {
    Line(&'a str, u32),
    Instruction(Option<&'a Instruction>),
}

fn places(finding: &Finding) -> impl Iterator<Item = (Kind, Place<'_>)> {
    let sites = finding.sites.iter().map(|site| match site.frames.first().and_then(Frame::location) {
        Some((file, line)) => Place::Line(file, line),
        None => Place::Instruction(site.instruction.as_ref()),
    });
    let nowhere = finding.sites.is_empty().then_some(Place::Instruction(None));
    sites.chain(nowhere).map(|place| (finding.kind, place))
}
