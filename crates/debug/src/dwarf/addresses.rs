//! The attributes that linked DWARF gives by address, or by an index into a table of its unit.

use gimli::{
    AttributeValue, DebugAddr, DebugAddrBase, DebugAddrIndex, DebugLocListsBase, DebugRngListsBase,
    DebugStrOffsets, DebugStrOffsetsBase, DwAt, LocationLists, RangeLists, RangeListsOffset,
};

use super::entry::{Entry, Slice, section};

/// No table is longer, and gimli multiplies an index without a check.
const MAX_INDEX: usize = 1 << 28;

impl Entry {
    fn section(&self, name: &str) -> Slice<'_> {
        section(self.tree.dwarf(), name)
    }

    /// Where its unit's part of a table starts.
    fn table(&self, name: DwAt) -> usize {
        match self.unit().attribute(name) {
            Some(
                AttributeValue::DebugAddrBase(DebugAddrBase(start))
                | AttributeValue::DebugLocListsBase(DebugLocListsBase(start))
                | AttributeValue::DebugRngListsBase(DebugRngListsBase(start))
                | AttributeValue::DebugStrOffsetsBase(DebugStrOffsetsBase(start)),
            ) => start,
            _ => 0,
        }
    }

    /// The bytes of one of its own attributes that is a string.
    pub(super) fn string(&self, name: DwAt) -> Option<Slice<'_>> {
        let strings = gimli::DebugStr::from(self.section(".debug_str"));
        match self.attribute(name)? {
            AttributeValue::DebugStrOffsetsIndex(index) if index.0 < MAX_INDEX => {
                let offsets = DebugStrOffsets::from(self.section(".debug_str_offsets"));
                let base = DebugStrOffsetsBase(self.table(gimli::DW_AT_str_offsets_base));
                strings.get_str(offsets.get_str_offset(self.header()?.format(), base, index).ok()?).ok()
            }
            AttributeValue::DebugLineStrRef(offset) => {
                gimli::DebugLineStr::from(self.section(".debug_line_str")).get_str(offset).ok()
            }
            other => other.string_value(&strings),
        }
    }

    /// The major version of the clang that wrote it.
    pub fn clang_release(&self) -> Option<u32> {
        let unit = self.unit();
        let producer = unit.string(gimli::DW_AT_producer)?.to_string_lossy();
        producer.split_once("clang version ")?.1.split('.').next()?.parse().ok()
    }

    fn addresses(&self) -> (DebugAddr<Slice<'_>>, DebugAddrBase) {
        (self.section(".debug_addr").into(), DebugAddrBase(self.table(gimli::DW_AT_addr_base)))
    }

    pub fn indexed_address(&self, index: DebugAddrIndex) -> Option<u64> {
        let (addresses, base) = Some(self.addresses()).filter(|_| index.0 < MAX_INDEX)?;
        addresses.get_address(self.header()?.address_size(), base, index).ok()
    }

    pub(super) fn address(&self, name: DwAt) -> Option<u64> {
        match self.attribute(name)? {
            AttributeValue::Addr(address) => Some(address),
            AttributeValue::DebugAddrIndex(index) => self.indexed_address(index),
            _ => None,
        }
    }

    /// What the addresses in its lists are counted from.
    fn list_base(&self) -> u64 {
        self.unit().address(gimli::DW_AT_low_pc).unwrap_or(0)
    }

    /// Whether the code of a block or an inlined call takes in an address.
    pub(super) fn covers(&self, address: u64) -> bool {
        let Some(start) = self.address(gimli::DW_AT_low_pc) else {
            return self.any_range_covers(address).unwrap_or(false);
        };
        let end = self
            .address(gimli::DW_AT_high_pc)
            .or_else(|| start.checked_add(self.number(gimli::DW_AT_high_pc)?));
        end.is_some_and(|end| (start..end).contains(&address))
    }

    fn any_range_covers(&self, address: u64) -> Option<bool> {
        let lists =
            RangeLists::new(self.section(".debug_ranges").into(), self.section(".debug_rnglists").into());
        let (encoding, (addresses, base)) = (self.header()?.encoding(), self.addresses());
        let offset = match self.attribute(gimli::DW_AT_ranges)? {
            AttributeValue::RangeListsRef(offset) => RangeListsOffset(offset.0),
            AttributeValue::DebugRngListsIndex(index) if index.0 < MAX_INDEX => {
                let table = DebugRngListsBase(self.table(gimli::DW_AT_rnglists_base));
                lists.get_offset(encoding, table, index).ok()?
            }
            _ => return None,
        };
        let mut ranges = lists.ranges(offset, encoding, self.list_base(), &addresses, base).ok()?;
        Some(
            std::iter::from_fn(|| ranges.next().ok()?)
                .any(|range| (range.begin..range.end).contains(&address)),
        )
    }

    /// The expression for a variable's place at an address of the code.
    pub fn location_at(&self, address: u64) -> Option<Slice<'_>> {
        let lists =
            LocationLists::new(self.section(".debug_loc").into(), self.section(".debug_loclists").into());
        let (encoding, (addresses, base)) = (self.header()?.encoding(), self.addresses());
        let offset = match self.attribute(gimli::DW_AT_location)? {
            AttributeValue::LocationListsRef(offset) => offset,
            AttributeValue::DebugLocListsIndex(index) if index.0 < MAX_INDEX => {
                let table = DebugLocListsBase(self.table(gimli::DW_AT_loclists_base));
                lists.get_offset(encoding, table, index).ok()?
            }
            other => return Some(other.exprloc_value()?.0),
        };
        let mut entries = lists.locations(offset, encoding, self.list_base(), &addresses, base).ok()?;
        let mut entries = std::iter::from_fn(|| entries.next().ok()?);
        entries
            .find(|entry| (entry.range.begin..entry.range.end).contains(&address))
            .map(|entry| entry.data.0)
    }
}
