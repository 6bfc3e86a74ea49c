//! The PTX that a device would run, with what is needed to show it beside its source.

use std::ops::RangeInclusive;

use ptx::syntax::Module;
use report::Failure;
use report::protocol::{Focus, Listing};

use super::{device, failure, is_chosen};
use crate::gpu::Image;

pub fn of(image: &Image, focus: &Focus) -> Result<Vec<Listing>, Failure> {
    let model = device(focus, std::iter::once(image))?;
    let mut listings = Vec::new();
    for container in image.containers() {
        for text in container.code(model.architecture).map_err(failure)?.modules {
            listings.push(listing(&text, focus));
        }
    }
    Ok(listings)
}

/// PTX that does not parse is shown whole, since its reader most likely wants to see why.
fn listing(text: &[u8], focus: &Focus) -> Listing {
    let text = report::input::text(text);
    let Ok(module) = Module::parse(text.as_str()) else {
        return Listing { text: text.trim_end_matches('\0').into(), ..Listing::default() };
    };
    Listing {
        text: module.text().into(),
        files: module.files.iter().map(|(&index, path)| (index, path.clone())).collect(),
        chosen: (!focus.kernels.is_empty()).then(|| chosen_lines(&module, focus)),
    }
}

/// The lines of the chosen kernels, and of the functions that their bodies name at any depth.
fn chosen_lines(module: &Module, focus: &Focus) -> Vec<RangeInclusive<u32>> {
    let function = |index: usize| &module.functions[index];
    let (mut chosen, mut others): (Vec<usize>, Vec<usize>) = (0..module.functions.len())
        .filter(|&index| function(index).is_defined())
        .partition(|&index| function(index).is_kernel && is_chosen(focus, &function(index).name));
    let mut next = 0;
    while let Some(&caller) = chosen.get(next) {
        let is_separator = |character: char| !character.is_alphanumeric() && !"_$".contains(character);
        let words: std::collections::HashSet<&str> = module.body_text(caller).split(is_separator).collect();
        chosen.extend(others.extract_if(.., |&mut index| words.contains(&*function(index).name)));
        next += 1;
    }
    let mut lines: Vec<_> = chosen.into_iter().map(|index| module.lines_of(index)).collect();
    lines.sort_by_key(|lines| *lines.start());
    lines
}
