//! Findings as a person reads them.

mod excerpt;
mod expression;
mod notes;
mod profile;
mod replay;
mod sanitizer;
mod signature;
mod sources;
mod summary;
mod tokens;
mod words;

use annotate_snippets::{Element, Group, Level, Renderer};

use excerpt::Label;
pub use profile::{Details, Grouping};
pub use replay::verdict;
pub use sanitizer::SanitizerStyle;
pub use sources::Sources;
pub use summary::summary;
pub use words::{counted, launch_shape, printable, printable_layout, thousands};

use crate::{Failure, Finding, LaunchStatus, Severity};

/// Ctrl-C lists this many of a launch's most crowded places.
const PLACES_SHOWN: usize = 5;

pub struct TextRenderer {
    renderer: Renderer,
    sources: Sources,
}

impl TextRenderer {
    pub fn new(sources: Sources, colour: bool) -> Self {
        Self { renderer: if colour { Renderer::styled() } else { Renderer::plain() }, sources }
    }

    pub fn drop_colour(&mut self) {
        self.renderer = Renderer::plain();
    }

    /// What a report says under its excerpts, a line each.
    pub(crate) fn details(&self, finding: &Finding) -> Vec<String> {
        let variable = notes::variable(finding, &self.sources);
        let mut lines = notes::facts(finding, variable.as_deref(), &self.sources);
        lines.extend(finding.remedy.clone());
        lines
    }

    pub fn finding(&self, finding: &Finding) -> String {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let variable = notes::variable(finding, &self.sources);
        let excerpts = finding.sites.iter().enumerate().filter_map(|(index, site)| {
            let element = finding.allocation.as_ref().and_then(|allocation| allocation.element);
            let label =
                site.label.clone().map(Label::Text).or(element.filter(|_| index == 0).map(Label::Element));
            excerpt::of_site(site, finding.platform, label, variable.as_deref(), &self.sources)
        });
        let facts = notes::facts(finding, variable.as_deref(), &self.sources);
        let advice = finding.remedy.iter().cloned().chain(notes::missing_line_info(finding));
        self.render(
            Group::with_title(level.primary_title(printable(&finding.message)).id(finding.kind.name()))
                .elements(excerpts)
                .elements(facts.iter().map(|fact| note(fact)))
                .elements(advice.map(|advice| help(&advice))),
        )
    }

    pub fn failure(&self, failure: &Failure) -> String {
        self.render(Level::ERROR.primary_title(printable(&failure.cause)).element(help(&failure.remedy)))
    }

    /// Where the warps of an interrupted launch were.
    pub fn positions(&self, status: &LaunchStatus) -> String {
        let mut groups: Vec<_> = status.warps.iter().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        let (shown, others) = groups.split_at(groups.len().min(PLACES_SHOWN));

        let title = Level::NOTE.with_name("interrupted").primary_title(progress(status));
        let mut report = Group::with_title(title);
        for group in shown {
            let state = group.site.label.as_ref().map(|label| format!(" {label}")).unwrap_or_default();
            let warps = format!("{}{state}", counted(group.count, "warp"));
            let place = notes::place(&group.site.frames, &self.sources).unwrap_or_default();
            let first =
                words::thread(&group.site).map(|thread| format!(", first {thread}")).unwrap_or_default();
            report = report
                .elements(excerpt::of_site(
                    &group.site,
                    status.platform,
                    Some(Label::Text(warps.clone())),
                    None,
                    &self.sources,
                ))
                .element(note(&format!("{warps} {place}{first}")));
        }
        let elsewhere: u64 = others.iter().map(|group| group.count).sum();
        let rest = (elsewhere > 0).then(|| note(&format!("{} elsewhere", counted(elsewhere, "warp"))));
        self.render(report.elements(rest))
    }

    fn render(&self, group: Group<'_>) -> String {
        self.renderer.render(&[group]) + "\n"
    }
}

/// One line on how far a launch has come.
pub fn progress(status: &LaunchStatus) -> String {
    printable(&format!(
        "{}{}: {} of {} done after {:.1} s",
        status.kernel,
        words::launch_shape(status.grid, status.block, 0),
        thousands(status.blocks_done),
        counted(status.blocks(), "block"),
        status.elapsed.as_secs_f64(),
    ))
}

fn note(text: &str) -> Element<'static> {
    Level::NOTE.no_name().message(words::printable_lines(text)).into()
}

fn help(text: &str) -> Element<'static> {
    Level::HELP.message(words::printable_lines(text)).into()
}

#[cfg(test)]
mod tests;
