//! What the program has said about where managed memory should live.
//!
//! Host and device share the same bytes, so nothing moves; the advice is kept, by page, to be read back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Error, Gpu, Kind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Device(i32),
    Host,
    /// A NUMA node of the host.
    HostNode(i32),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    pub read_mostly: bool,
    pub coarse_grained: bool,
    pub preferred: Option<Place>,
    pub accessed_by: BTreeSet<Place>,
    pub last_prefetch: Option<Place>,
}

impl Advice {
    /// What holds for both.
    fn common(self, other: &Advice) -> Advice {
        Advice {
            read_mostly: self.read_mostly && other.read_mostly,
            coarse_grained: self.coarse_grained && other.coarse_grained,
            preferred: self.preferred.filter(|_| self.preferred == other.preferred),
            accessed_by: &self.accessed_by & &other.accessed_by,
            last_prefetch: self.last_prefetch.filter(|_| self.last_prefetch == other.last_prefetch),
        }
    }
}

/// Each entry holds from its page up to the next entry's.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<u64, Advice>);

impl Ranges {
    fn at(&self, page: u64) -> Advice {
        self.0.range(..=page).next_back().map(|(_, advice)| advice.clone()).unwrap_or_default()
    }

    fn change(&mut self, pages: Range<u64>, change: impl Fn(&mut Advice)) {
        for edge in [pages.end, pages.start] {
            self.0.insert(edge, self.at(edge));
        }
        self.0.range_mut(pages).for_each(|(_, advice)| change(advice));
    }

    fn common(&self, pages: Range<u64>) -> Advice {
        let first = self.at(pages.start);
        self.0.range(pages).fold(first, |common, (_, advice)| common.common(advice))
    }
}

impl Gpu {
    pub fn advise(&self, address: u64, size: u64, change: impl Fn(&mut Advice)) -> Result<()> {
        let (id, pages) = self.managed_pages(address, size)?;
        self.advice.lock().entry(id).or_default().change(pages, change);
        Ok(())
    }

    /// The advice that holds for every page of the range.
    pub fn advice(&self, address: u64, size: u64) -> Result<Advice> {
        let (id, pages) = self.managed_pages(address, size)?;
        Ok(self.advice.lock().entry(id).or_default().common(pages))
    }

    /// The identifier of the managed allocation that holds the range, and the pages that the range touches.
    fn managed_pages(&self, address: u64, size: u64) -> Result<(u64, Range<u64>)> {
        let (allocation, offset) = self.locate(address).ok_or(Error::InvalidValue)?;
        if allocation.kind != Kind::Managed || size == 0 || size > allocation.size - offset {
            return Err(Error::InvalidValue);
        }
        let page = linux::memory::page_size() as u64;
        Ok((allocation.id, address / page..(address + size).div_ceil(page)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_holds_for_a_range_only_if_it_holds_for_every_page() {
        let mut ranges = Ranges::default();
        ranges.change(2..8, |advice| advice.read_mostly = true);
        ranges.change(4..5, |advice| advice.read_mostly = false);
        let holds = |pages| ranges.common(pages).read_mostly;
        assert!(holds(2..4) && holds(5..8));
        assert!(!holds(1..3) && !holds(3..6) && !holds(7..9));
    }
}
