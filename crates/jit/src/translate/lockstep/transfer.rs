//! The loads and stores of lockstep code. Each row is an access of its own, and no register changes until all are made.

use machine::memory::Shortcuts;
use smallvec::SmallVec;

use super::Lockstep;
use crate::graph::{Node, Save, Scattered, Step, VECTOR};
use crate::lockstep::{Address, SPARE_VECTORS};
use crate::pattern::Pattern;
use crate::session::{Leave, POINTERS};
use crate::translate::Row;
use crate::translate::transfer::{Elements, Reader, arrangements};
use crate::{Access, Register, Value};

impl Lockstep<'_> {
    fn address(&mut self, Address { terms, ignored }: Address, row: u8, group: usize) -> Value {
        let terms = terms.map(|term| self.operand(term, row, group));
        self.terms(terms, |[a, b]| {
            (a + if a.is_wide() { b.extended() } else { b.low() }).without(ignored).value
        })
    }

    fn addresses(&mut self, address: Address, row: u8) -> Row {
        self.each_group(row, |this, group| this.address(address, row, group))
    }

    fn shortcut(&self) -> u16 {
        let own = self.shared.experience.own_shortcut(self.shared.pc);
        own.map_or(self.shared.plan.shortcuts[self.shared.pc as usize], |it| {
            Shortcuts::COUNT as u16 + u16::from(it)
        })
    }

    fn guard(&mut self, addresses: Row, access: &Access, pattern: Pattern) -> Node {
        if let Some((guard, _)) = self.shared.share_guard(addresses, access, pattern) {
            return guard;
        }
        let (exit, found) = (self.retreat(Leave::Surprised), self.locate(addresses, pattern));
        let shortcut = self.shortcut();
        self.shared.add_guard((addresses, access, pattern), found, shortcut, exit).0
    }

    /// The guard of each running row.
    fn guards(&mut self, address: Address, access: &Access, pattern: Pattern) -> Vec<(u8, Node)> {
        // The second row's guard must not take the pointer of the first's.
        if self.shared.guards.len() + self.running.len() > POINTERS {
            self.shared.guards.clear();
        }
        self.find_idle_lanes();
        let rows = self.running.clone();
        let guard = |row| {
            let addresses = self.addresses(address, row);
            self.shared.row = row;
            (row, self.guard(addresses, access, pattern))
        };
        rows.into_iter().map(guard).collect()
    }

    pub(super) fn load_scalars(&mut self, access: &Access, address: Address, first: u16) {
        let (address, pattern) = (self.address(address, 0, 0), Pattern::strided(0));
        let mut reader = Reader::new(self.guard([address; 4], access, pattern));
        let (places, how) = arrangements(&pattern, access).expect("lanes may all read the same")[0];
        let words = self.shared.load_group(&mut reader, access, &places, how);
        (first..).zip(words).for_each(|(index, word)| self.set_scalar(index, word));
    }

    pub(super) fn load(&mut self, access: &Access, address: Address, first: u16) {
        let loaded = self.load_by_pattern(access, address).unwrap_or_else(|| {
            let rows = self.running.clone().into_iter();
            rows.map(|row| (row, self.scatter(access, address, row, &[]))).collect()
        });
        for (row, words) in loaded {
            (first..).zip(words).for_each(|(register, values)| self.set_vector(register, row, values));
        }
    }

    /// For each running row, its words.
    fn load_by_pattern(&mut self, access: &Access, address: Address) -> Option<Vec<(u8, Vec<Row>)>> {
        let pattern = self.shared.pattern(access)?;
        // Where lanes overlap, or no shuffle suits them, each word is an access of its own.
        let is_whole = pattern.stride() != Some(4) && arrangements(&pattern, access).is_some();
        let word = |index| Access { offset: access.offset + 4 * i64::from(index), count: 1, ..*access };
        let pieces = if is_whole { vec![*access] } else { (0..access.count).map(word).collect() };
        let groups: Vec<_> =
            pieces.iter().map(|piece| arrangements(&pattern, piece)).collect::<Option<_>>()?;
        let mut loaded = Vec::new();
        for (row, guard) in self.guards(address, access, pattern) {
            let mut reader = Reader::new(guard);
            let words: [Elements; 4] = self.each_group(row, |this, group| {
                // To load a vector again costs less than to keep it for another group, unless all can share their work.
                if pattern.stride() != Some(0) {
                    reader = Reader::new(guard);
                }
                let places = pieces.iter().zip(groups.iter().map(|groups| groups[group]));
                places
                    .flat_map(|(piece, (at, how))| this.shared.load_group(&mut reader, piece, &at, how))
                    .collect()
            });
            let rows = (0..access.count as usize).map(|word| words.each_ref().map(|group| group[word]));
            loaded.push((row, rows.collect()));
        }
        Some(loaded)
    }

    pub(super) fn store(&mut self, access: &Access, address: Address, data: u16) {
        let is_spaced = |pattern: &Pattern| pattern.0.iter().all(|offset| offset % access.size() as i32 == 0);
        let pattern = self.shared.pattern(access).filter(is_spaced);
        match pattern.and_then(|pattern| Some((pattern, self.shared.storable(&pattern, access)?))) {
            Some((pattern, groups)) => {
                for (row, guard) in self.guards(address, access, pattern) {
                    let elements = self.elements(access, data, row);
                    self.shared.row = row;
                    self.shared.store_rows(guard, access, &groups, &elements);
                    self.checkpoint = None;
                }
            }
            None => {
                for row in self.running.clone() {
                    let elements = self.elements(access, data, row);
                    self.scatter(access, address, row, &elements);
                }
            }
        }
    }

    fn elements(&mut self, access: &Access, data: u16, row: u8) -> Vec<Row> {
        let element = |index: u16| {
            if access.element < 8 {
                return self.vector(data + index, row);
            }
            let words = [0, 1].map(|word| self.vector(data + 2 * index + word, row));
            self.each_group(row, |this, group| this.shared.group().pair(words.map(|word| word[group])))
        };
        (0..access.count as u16).map(element).collect()
    }

    /// Makes a row's access lane by lane, by way of the spare registers. Gives the words that it loads.
    fn scatter(&mut self, access: &Access, address: Address, row: u8, stored: &[Row]) -> Vec<Row> {
        let (addresses, wide) = (self.addresses(address, row), access.element == 8);
        let first = u32::from(row) * u32::from(SPARE_VECTORS);
        let address = Register { line: first, wide: addresses[0].wide };
        let element = |index: u32| Register { line: first + 2 + (index << u32::from(wide)), wide };
        let elements: SmallVec<[Register; 4]> = (0..access.count).map(element).collect();
        for (register, values) in elements.iter().zip(stored).chain([(&address, &addresses)]) {
            self.each_group(row, |this, group| {
                let vectors = values[group].vectors();
                let offsets = register.bytes().step_by(VECTOR as usize).skip(group * vectors.len());
                for (&value, offset) in vectors.iter().zip(offsets) {
                    let save = Save { value, offset, idle: None, loose: false, is_own: false, needed: true };
                    this.shared.graph.push(Step::Save(save));
                }
            });
        }
        let (shortcut, exit) = (self.shortcut(), self.exit(Leave::Surprised));
        let step = Scattered { access: *access, address, elements: elements.clone(), row, shortcut, exit };
        self.checkpoint = None;
        let graph = &mut self.shared.graph;
        graph.push(Step::Scattered(Box::new(step)));
        let in_frame = |register: &Register| {
            let offset = |group: usize| register.bytes().start + group as u32 * VECTOR;
            std::array::from_fn(|group| Value::narrow(graph.push(Step::InFrame(offset(group))), false))
        };
        elements.iter().filter(|_| stored.is_empty()).map(in_frame).collect()
    }
}
